"""Prepare the data of figures that cover a range of steps."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from anabranch.methods.validation import check_range
from anabranch.plotting import timeline as charts
from anabranch.plotting.alluvial import AlluvialData, draw_alluvial
from anabranch.plotting.axis import TimeAxis
from anabranch.plotting.markers import EventMarker
from anabranch.plotting.streams import OTHER_COMMUNITIES, build_streams, sample_columns
from anabranch.plotting.svg import get_color
from anabranch.service.catalog import load_operations
from anabranch.service.descriptions import describe_event, get_participant_labels
from anabranch.service.figures.registry import Renderer, create_blank_renderer, figure
from anabranch.service.queries.overview import TIMELINE_COLUMNS, build_timeline_rows
from anabranch.service.view import Period, View
from anabranch.snapshots.windows import TICKS_PER_SECOND, WindowLength, format_time_value
from anabranch.storage.queries import events
from anabranch.storage.queries.scope import list_result_ids, list_step_metrics
from anabranch.tracking.events import Event

DEFAULT_STREAM_COUNT, MAX_STREAM_COUNT = 20, 60
NO_COMMUNITIES_MESSAGE = "No communities were found in these steps."


@figure("story")
def prepare_story(
    view: View,
    *,
    period: Period,
    top: Annotated[int, "The most communities to show side by side."] = DEFAULT_STREAM_COUNT,
    community: Annotated[str | None, "A community to pick out, with its relatives."] = None,
    node: Annotated[str | None, "A node whose path to trace."] = None,
) -> Renderer:
    """The alluvial diagram: the largest communities as streams, with their events."""
    focus, path = set(), {}
    if community is not None:
        focus = {view.resolve_community(community)}
        relatives = query_records(view, "lineage", community=community, limit=top // 2 + 1)
        focus |= {row["community"] for row in relatives}
    if node is not None:
        trail = query_records(view, "trail", period, node=node)
        path = {row["step"]: row["community"] for row in sorted(trail, key=lambda row: row["strength"] or 0)}
        focus |= set(filter(None, path.values()))
    story = build_story(view, period, top, focus, path)
    return partial(draw_alluvial, story) if story else create_blank_renderer(NO_COMMUNITIES_MESSAGE)


@figure("timeline")
def prepare_timeline(view: View, *, period: Period) -> Renderer:
    """Activity, the number of communities, and turnover, at each step."""
    rows = [
        dict(zip(TIMELINE_COLUMNS, row, strict=True))
        for step, row in build_timeline_rows(view).items()
        if period.contains_step(step)
    ]
    if not rows:
        return create_blank_renderer("These steps hold no interactions.")
    upheavals = [bool(row["upheaval"]) for row in rows]
    series = [
        charts.Series("Interactions", _get_column(rows, "interactions")),
        charts.Series("Communities", _get_column(rows, "communities")),
        charts.Series("Turnover", _get_column(rows, "turnover"), "{:.0%}", flagged=upheavals),
    ]
    return partial(charts.draw_timeline, _build_axis(view, [row["step"] for row in rows]), series)


@figure("size")
def prepare_size_chart(
    view: View, community: Annotated[str, "The community's id or name."], *, period: Period
) -> Renderer:
    """A community's size, arrivals and departures at each step."""
    history = query_records(view, "community", period, community=community)
    rows_by_step = {row["step"]: row for row in history if row["size"]}
    if not rows_by_step:
        return create_blank_renderer("The community was not seen in these steps.")
    if 0 in rows_by_step:
        rows_by_step[0]["joined"] = 0  # Members at the first step are not arrivals.
    # Include the community's inactive steps, so that the axis matches that of the alluvial diagram.
    steps = [view.get_step_number(row.step) for row in list_result_ids(view.scope, period.first, period.last)]
    rows = [rows_by_step.get(step, {}) for step in steps]
    color, peak_size = get_color(view.resolve_community(community)), max(_get_column(rows, "size"))
    series = [
        charts.Series(name.title(), _get_column(rows, name), color=color, min_axis_max=peak_size)
        for name in ("size", "joined", "left")
    ]
    return partial(charts.draw_timeline, _build_axis(view, steps), series)


def build_story(
    view: View,
    period: Period,
    top: int = DEFAULT_STREAM_COUNT,
    focus: Collection[int] = (),
    path: Mapping[int, int] | None = None,
) -> AlluvialData | None:
    """Return the data of the alluvial diagram, or None if no sampled step in `period` has a community.

    `top` limits the streams in a column, `focus` holds the communities to highlight, and `path` maps step
    numbers to the community of a traced node.
    """
    check_range("top", top, 1, MAX_STREAM_COUNT)
    results, path = list_step_metrics(view.scope, period.first, period.last), path or {}
    columns = sample_columns([result.assigned for result in results])
    if not any(results[index].assigned for index in columns):
        return None
    sampled_steps = [results[index].step for index in columns]
    ranked_events = _rank_events(view, period)
    participants = (
        community
        for event in ranked_events
        if event.kind in ("merge", "split")
        for community in (*event.before, *event.after)
    )
    # With sparse sampling, most merges and splits fall between two columns and cannot be drawn.
    event_communities = [] if focus or len(results) > 2 * len(columns) else list(dict.fromkeys(participants))
    path_counts = Counter(path.get(view.get_step_number(step)) for step in sampled_steps)
    preferred = [community for community, _ in path_counts.most_common() if community] if path else focus
    streams = build_streams(map(view.read_memberships, sampled_steps), top, preferred, event_communities)
    labels = view.get_community_labels(
        community for community in streams.sizes if community != OTHER_COMMUNITIES
    )
    markers = _build_markers(view, [event for event in ranked_events if event.community in streams.sizes])
    axis = _build_axis(view, [view.get_step_number(result.step) for result in results])
    return AlluvialData(axis, columns, streams, labels, markers, path, frozenset(focus))


def select_main_events(
    view: View, period: Period, limit: int, community: int | None = None, visible_ids: Collection[int] = ()
) -> tuple[list[EventMarker], int]:
    """Return markers for the `limit` highest-weight events in step order, and the total event count.

    Events of the communities in `visible_ids` take priority, so that the list matches the diagram.
    """
    ranked = sorted(
        _rank_events(view, period, community), key=lambda event: event.community not in visible_ids
    )
    return _build_markers(view, sorted(ranked[:limit], key=lambda event: event.step)), len(ranked)


def query_records(
    view: View, name: str, period: Period | None = None, **arguments: Any
) -> list[dict[str, Any]]:
    """Execute the query `name` in `view`, restricted to `period`, and return its rows as dicts."""
    if period is not None:
        if period.last < period.first:
            return []
        arguments["from_step"] = view.get_step_number(period.first)
        arguments["to_step"] = view.get_step_number(period.last)
    return load_operations()[name].execute_in_view(view, **arguments).to_records()


def format_step_label(view: View, step_number: int) -> str:
    """Format the start time of the step with `step_number`, at the precision of the window stride."""
    start = view.get_start_time(view.first_step + step_number)
    if start is None:
        return ""
    stride = WindowLength.parse(view.windowing.every or view.windowing.width)
    if not isinstance(start, datetime):
        # A stride with a unit implies times in seconds: show them in the largest unit that divides it.
        units = () if stride.unitless else (("d", 86_400), ("h", 3_600), ("min", 60))
        labels = (
            f"{start // size:,.0f} {unit}"
            for unit, size in units
            if stride.ticks % (size * TICKS_PER_SECOND) == 0
        )
        return next(labels, format_time_value(start))
    timestamp = start.replace(tzinfo=None).isoformat(" ")
    if stride.months and start.day == 1:
        return timestamp[: 4 if stride.months % 12 == 0 and start.month == 1 else 7]
    if stride.ticks % WindowLength.parse("1d").ticks == 0 and timestamp.endswith("00:00:00"):
        return timestamp[:10]
    return timestamp if stride.ticks % WindowLength.parse("1m").ticks else timestamp[:16]


def _build_axis(view: View, steps: Sequence[int]) -> TimeAxis:
    return TimeAxis(steps, [format_step_label(view, step) for step in steps])


def _get_column(rows: list[dict[str, Any]], name: str) -> list[float]:
    return [row.get(name) or 0 for row in rows]


def _rank_events(view: View, period: Period, community: int | None = None) -> list[Event]:
    events_by_id = events.list_events(view.scope, period.first, period.last, community=community)
    return sorted(events_by_id.values(), key=_compute_event_weight, reverse=True)


def _compute_event_weight(event: Event) -> float:
    """Return the number of nodes that `event` affects, divided by 4 for growth and shrinkage."""
    sizes = event.before | event.after
    if event.kind in ("growth", "shrinkage"):
        return abs(sum(event.after.values()) - sum(event.before.values())) / 4
    return sum(sizes.values()) - sizes[event.community] * (len(sizes) > 1)


def _build_markers(view: View, event_list: Sequence[Event]) -> list[EventMarker]:
    labels = get_participant_labels(view, event_list)
    return [
        EventMarker(
            view.get_step_number(event.step),
            event.kind,
            event.community,
            event.confirmed,
            describe_event(event, labels),
            _compute_event_weight(event),
            [(source, target) for source in event.before for target in event.after if source != target],
        )
        for event in event_list
    ]
