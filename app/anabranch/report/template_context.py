"""The templates' access to a view. The explorer and the report differ only in their link resolvers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from anabranch.errors import AnabranchError
from anabranch.methods import registry
from anabranch.plotting.alluvial import AlluvialData, draw_alluvial
from anabranch.plotting.markers import EventMarker
from anabranch.plotting.svg import Figure, LinkResolver, draw_placeholder
from anabranch.service.answers import Answer
from anabranch.service.catalog import load_operations
from anabranch.service.figures import draw_figure_in_view
from anabranch.service.figures.history import NO_COMMUNITIES_MESSAGE, format_step_label, select_main_events
from anabranch.service.summary import build_verdict
from anabranch.service.view import Period, View
from anabranch.storage.queries.scope import compute_step_totals

_DENDROGRAM_FIGURES = {"dendrogram": "Dendrogram", "curve": "The score of each cut"}
_FIGURES_BY_FAMILY = {"overlapping": {"overlaps": "Overlaps"}, "roles": {"blockmodel": "Blockmodel"}}


def run_query_or_describe_error(execute: Callable[[], Answer]) -> Answer:
    """Return the result of `execute`, or its error as a note, so that the rest of the page still renders."""
    try:
        return execute()
    except AnabranchError as error:
        return Answer((), (), [str(error)])


@dataclass(frozen=True)
class TemplateContext:
    view: View
    resolve_link: LinkResolver

    def run_query(self, name: str, /, **arguments: Any) -> Answer:
        return run_query_or_describe_error(
            partial(load_operations()[name].execute_in_view, self.view, **arguments)
        )

    def draw_figure(self, name: str, /, **arguments: Any) -> Figure:
        try:
            return draw_figure_in_view(self.view, name, self.resolve_link, **arguments)
        except AnabranchError as error:
            return draw_placeholder(str(error))

    def draw_alluvial(self, story: AlluvialData | None) -> Figure:
        return draw_alluvial(story, self.resolve_link) if story else draw_placeholder(NO_COMMUNITIES_MESSAGE)

    def select_events(
        self,
        limit: int,
        from_step: int | None = None,
        to_step: int | None = None,
        community: int | None = None,
        story: AlluvialData | None = None,
    ) -> tuple[list[EventMarker], int]:
        """Return up to `limit` main events of the step range, and the total event count."""
        period = Period.from_arguments(self.view, from_step, to_step, None, None)
        return select_main_events(self.view, period, limit, community, story.labels if story else ())

    def list_method_figures(self, step: int) -> dict[str, str]:
        """Return the titles, by name, of the method-specific figures of a non-empty `step`."""
        family = registry.MODULES[self.view.analysis.settings.method].partition(".")[0]
        has_dendrogram = "merges" in self.view.read_details(self.view.first_step + step)
        return (_DENDROGRAM_FIGURES if has_dendrogram else {}) | _FIGURES_BY_FAMILY.get(family, {})

    def build_verdict(self) -> str:
        totals = compute_step_totals(self.view.scope)
        return build_verdict(totals) if totals.steps > 1 and totals.max_community_count else ""

    def format_step(self, step: int) -> str:
        return format_step_label(self.view, step) or "no time"

    @property
    def last_step(self) -> int:
        return self.view.get_step_number(self.view.last_step)
