"""Event markers. Kinds are distinguished by shape, not by color."""

from collections.abc import Collection
from typing import NamedTuple

from anabranch.plotting import svg

MARKER_PATHS = {
    "birth": "M-3.5 0h7M0-3.5v7",
    "death": "M-2.8-2.8l5.6 5.6M-2.8 2.8l5.6-5.6",
    "merge": "M-3.6-3L0 0l-3.6 3M0 0h4",
    "split": "M3.6-3L0 0l3.6 3M0 0h-4",
    "resurgence": "M2.6-1.8A3.1 3.1 0 1 0 2.7 1.6M3.1-4v2.6h-2.6",
    "growth": "M0 3.5v-7M-2.8-.8L0-3.5l2.8 2.7",
    "shrinkage": "M0-3.5v7M-2.8.8L0 3.5l2.8-2.7",
}


class EventMarker(NamedTuple):
    step: int
    kind: str
    community: int
    confirmed: bool
    description: str
    weight: float
    """The number of affected nodes."""
    moves: Collection[tuple[int, int]] = ()
    """The (source, target) communities of a merge or split."""


def render_marker(kind: str, x: float, y: float, confirmed: bool = True, tooltip: str | None = None) -> str:
    ring = svg.render_element("circle", r=7, fill="white", stroke_dasharray=None if confirmed else "2 2")
    icon = svg.render_path(MARKER_PATHS.get(kind), fill="none", stroke_width=1.4, stroke_linecap="round")
    offset = f"translate({x:.1f} {y:.1f})"
    return svg.render_group(
        ring, icon, stroke=svg.TEXT_COLOR, transform=offset, tooltip=tooltip, data_event=kind
    )


def render_legend(markers: Collection[EventMarker], x: float, y: float) -> tuple[list[str], float]:
    """Return the legend's elements for the kinds in `markers`, and the x of its right edge."""
    kinds = {marker.kind for marker in markers}
    entries = [(kind, kind, True) for kind in MARKER_PATHS if kind in kinds]
    if not all(marker.confirmed for marker in markers):
        entries.append(("", "tentative", False))
    elements = []
    for kind, label, confirmed in entries:
        elements += [render_marker(kind, x + 7, y, confirmed), svg.render_caption(x + 19, y, label)]
        x += 32 + svg.estimate_text_width(label)
    return elements, x
