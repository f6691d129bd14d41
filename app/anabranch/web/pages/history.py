"""The pages of one analysis: overview, community, node, step, query and versions.

Route names are public metrics labels.
"""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import RedirectResponse, Response

from anabranch.errors import NotFoundError
from anabranch.methods import registry
from anabranch.options import MAX_NUMBER
from anabranch.plotting.streams import MAX_COLUMNS
from anabranch.report.template_context import TemplateContext, run_query_or_describe_error
from anabranch.service.catalog import load_operations
from anabranch.service.erasure.deletion import measure_extent
from anabranch.service.figures.history import DEFAULT_STREAM_COUNT, build_story
from anabranch.service.isolation import execute_isolated
from anabranch.service.options import VIEW_OPTIONS
from anabranch.service.registry import Cost
from anabranch.service.view import Period, StepSelection, View, load_view
from anabranch.storage import analyses, networks
from anabranch.storage.interactions import attributes
from anabranch.storage.queries.scope import list_result_ids
from anabranch.web.admission import Lane, require_slot
from anabranch.web.pages.page_request import OptionalInteger, PageContext, PageRequestDependency, render_page
from anabranch.web.settings import DEFAULT_PAGE_SIZE


def _select_lane(request: Request) -> Lane:
    operation = load_operations().get(request.path_params.get("name", ""))
    return operation.get_cost(request.query_params) if operation else Cost.SCAN


router = APIRouter(
    prefix="/networks/{network}", include_in_schema=False, dependencies=[require_slot(_select_lane)]
)

COMPARISON_FIGURE_WIDTH = 760
MAX_ATTRIBUTES = 6
LIFESPAN_MARGIN_STEPS = 3


@router.get("", name="story_page")
def show_overview(
    page_request: PageRequestDependency,
    from_step: OptionalInteger = None,
    to_step: OptionalInteger = None,
    top: int = DEFAULT_STREAM_COUNT,
) -> Response:
    with page_request.database.read() as connection:
        network_analyses = analyses.list_analyses(
            connection, networks.get_network(connection, page_request.network).id
        )
    if not any(analysis.version for analysis in network_analyses):
        return render_page(
            page_request.request,
            "unanalysed.html",
            network=page_request.network,
            has_analysis=bool(network_analyses),
            methods=registry.MODULES,
        )
    with page_request.open_context() as page:
        view = page.view
        period = Period.from_arguments(view, from_step, to_step, None, None)
        story = build_story(view, period, top)
        return page.render_page(
            "overview.html", story=story, methods=registry.MODULES, **_build_zoom_context(view, period, top)
        )


@router.get("/communities/{community}", name="community_page")
def show_community(
    page_request: PageRequestDependency,
    community: str,
    from_step: OptionalInteger = None,
    to_step: OptionalInteger = None,
    top: int = 8,
) -> Response:
    with page_request.open_context() as page:
        community_id = page.view.resolve_community(community)
        attribute_names = attributes.list_names(page.view.attributes)[:MAX_ATTRIBUTES]
        label = page.view.get_community_labels([community_id])[community_id]
        facts = (
            load_operations()["community"].execute_in_view(page.view, community=community_id, limit=1).facts
        )
        # In a long history, zoom to the community's lifespan, which might otherwise be too narrow to see.
        is_long_history = page.view.get_step_number(page.view.last_step) >= MAX_COLUMNS
        if from_step is None and to_step is None and is_long_history:
            from_step = max(0, facts["first_step"] - LIFESPAN_MARGIN_STEPS)
            to_step = facts["last_step"] + LIFESPAN_MARGIN_STEPS
        zoom = _build_zoom_context(
            page.view, Period.from_arguments(page.view, from_step, to_step, None, None), top
        )
        return page.render_page(
            "community.html",
            community=community_id,
            label=label,
            facts=facts,
            attributes=attribute_names,
            **zoom,
        )


@router.get("/node", name="node_page")
def show_node(
    page_request: PageRequestDependency,
    node: str,
    step: OptionalInteger = None,
    from_step: OptionalInteger = None,
    to_step: OptionalInteger = None,
    top: int = 14,
) -> Response:
    with page_request.open_context() as page:
        page.view.resolve_node(node)
        zoom = _build_zoom_context(
            page.view, Period.from_arguments(page.view, from_step, to_step, None, None), top
        )
        return page.render_page("node.html", node=node, step=step, **zoom)


@router.get("/search", name="search_page")
def show_search_results(page_request: PageRequestDependency, text: str = "") -> Response:
    with page_request.open_context() as page:
        matches = load_operations()["nodes"].execute_in_view(
            page.view, search=text.strip(), limit=DEFAULT_PAGE_SIZE
        )
        if len(matches.rows) == 1:
            return RedirectResponse(page.resolve_link("node", matches.rows[0][0]), 303)
        return page.render_page("search.html", text=text, matches=matches)


@router.get("/steps/{step}", name="step_page")
def show_step(
    page_request: PageRequestDependency, step: Annotated[int, Path(ge=-MAX_NUMBER, le=MAX_NUMBER)]
) -> Response:
    with page_request.open_context() as page:
        view = page.view
        absolute_step = StepSelection.from_arguments(view, step, None).step
        step, result = view.get_step_number(absolute_step), view.find_result(absolute_step)
        nonempty_steps = [
            view.get_step_number(row.step)
            for row in list_result_ids(view.scope, view.first_step, view.last_step)
        ]
        return page.render_page(
            "step.html",
            step=step,
            is_empty=result is None,
            previous_step=max((number for number in nonempty_steps if number < step), default=None),
            next_step=min((number for number in nonempty_steps if number > step), default=None),
        )


@router.get("/ask/{name}", name="question_page")
def show_query(page_request: PageRequestDependency, name: str) -> Response:
    operation = load_operations().get(name)
    if not operation or operation.writes or not set(VIEW_OPTIONS) <= set(operation.arguments):
        raise NotFoundError(f"There is no page for a question called {name!r}.")
    options = [
        option
        for option in operation.arguments
        if option not in VIEW_OPTIONS and option.name not in ("limit", "offset")
    ]
    query_params = page_request.request.query_params
    arguments = {
        name: query_params[name]
        for name in ("offset", *(option.name for option in options))
        if query_params.get(name)
    }
    with page_request.open_context() as page:
        if operation.get_cost(arguments) == Cost.COMPUTATION:
            all_arguments = (
                arguments
                | page.view_parameters
                | {"network": page_request.network, "limit": DEFAULT_PAGE_SIZE}
            )
            execute = partial(execute_isolated, operation, page_request.database, all_arguments)
        else:
            execute = partial(operation.execute_in_view, page.view, limit=DEFAULT_PAGE_SIZE, **arguments)
        answer = run_query_or_describe_error(execute)
        return page.render_page(
            "query.html", operation=operation, options=options, arguments=arguments, answer=answer
        )


@router.get("/manage", name="manage_page")
def show_management_forms(page_request: PageRequestDependency) -> Response:
    rows = (
        load_operations()["analyses"]
        .execute(page_request.database, network=page_request.network)
        .to_records()
    )
    extent = measure_extent(page_request.database, page_request.network, None)
    return render_page(
        page_request.request, "manage.html", network=page_request.network, analyses=rows, extent=extent
    )


@router.get("/versions", name="versions_page")
def show_versions(page_request: PageRequestDependency, offset: OptionalInteger = 0) -> Response:
    with replace(page_request, version=None).open_context() as page:
        return page.render_page("versions.html", offset=offset, limit=DEFAULT_PAGE_SIZE)


@router.get("/compare", name="compare_page")
def show_comparison(
    page_request: PageRequestDependency, other: Annotated[int, Query(ge=1, le=MAX_NUMBER)]
) -> Response:
    with page_request.open_context() as page:
        other_view = load_view(page.view.connection, page_request.network, page.view.analysis.name, other)
        views = sorted((page.view, other_view), key=lambda view: view.version.number)
        sides = [
            _build_comparison_side(PageContext(page_request.request, view, view.version.number))
            for view in views
        ]
        old, new = (view.version.number for view in views)
        arguments = {
            "network": page_request.network,
            "analysis": other_view.analysis.name,
            "limit": DEFAULT_PAGE_SIZE,
        }
        changes = load_operations()["diff"].execute(page_request.database, old=old, new=new, **arguments)
        return page.render_page("compare.html", sides=sides, changes=changes)


def _build_comparison_side(page: PageContext) -> dict[str, Any]:
    view = page.view
    story = build_story(view, Period(view.first_step, view.last_step))
    story = story and replace(story, axis=replace(story.axis, width=COMPARISON_FIGURE_WIDTH))
    return {"version": view.version, "figure": TemplateContext(view, page.resolve_link).draw_alluvial(story)}


def _build_zoom_context(view: View, period: Period, top: int) -> dict[str, Any]:
    first, last = view.get_step_number(period.first), view.get_step_number(period.last)
    return {
        "first": first,
        "last": last,
        "top": top,
        "zoom_ranges": _compute_zoom_ranges(first, last, view.get_step_number(view.last_step)),
    }


def _compute_zoom_ranges(first: int, last: int, max_step: int) -> dict[str, tuple[int, int] | None]:
    """Return the step range of each zoom button, or None where it is invalid or equals (`first`, `last`)."""
    span = last - first
    shift = max(1, span // 2)
    quarter = max(1, span // 4)
    ranges = {
        "Earlier": (max(0, first - shift), max(0, first - shift) + span),
        "Zoom in": (first + quarter, last - quarter) if span > 2 else (first, last),
        "Zoom out": (max(0, first - shift), min(max_step, last + shift)),
        "Later": (min(max_step, last + shift) - span, min(max_step, last + shift)),
        "All steps": (0, max_step),
    }
    return {
        label: step_range if step_range != (first, last) and 0 <= step_range[0] <= step_range[1] else None
        for label, step_range in ranges.items()
    }
