"""The alluvial diagram: one stream per community, with thickness proportional to its size."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from anabranch.formatting import format_count
from anabranch.plotting import svg
from anabranch.plotting.alluvial_layout import TOP_MARGIN, AlluvialLayout
from anabranch.plotting.axis import AXIS_HEIGHT, MARGIN, TimeAxis
from anabranch.plotting.markers import EventMarker, render_legend, render_marker
from anabranch.plotting.streams import OTHER_COMMUNITIES, Streams, Transfer
from anabranch.plotting.svg import MUTED_COLOR, TEXT_COLOR, Figure, LinkResolver

MAX_MARKERS = 30
STREAM_OPACITY = 0.62

type _Obstacles = list[tuple[float, float, float]]
"""The (left, right, center y) of each element that a label must not overlap."""


@dataclass(frozen=True)
class AlluvialData:
    axis: TimeAxis
    columns: Sequence[int]
    """The indices in `axis.steps` that are drawn."""
    streams: Streams
    labels: Mapping[int, str]
    markers: Sequence[EventMarker] = ()
    path: Mapping[int, int] = field(default_factory=dict)
    """The community of one highlighted node, by step."""
    focus: frozenset[int] = frozenset()
    """If not empty, all other communities are dimmed."""

    @cached_property
    def steps(self) -> list[int]:
        return [self.axis.steps[index] for index in self.columns]

    def get_label(self, community: int) -> str:
        return f"{self.streams.hidden:,} more" if community == OTHER_COMMUNITIES else self.labels[community]

    def get_opacity(self, *communities: int) -> float | None:
        return 0.3 if self.focus and self.focus.isdisjoint(communities) else None


def draw_alluvial(data: AlluvialData, links: LinkResolver = svg.resolve_no_link) -> Figure:
    event_transfers = {
        (bisect_left(data.steps, marker.step), *move) for marker in data.markers for move in marker.moves
    }
    layout = AlluvialLayout(data.streams, data.axis.x[list(data.columns)], event_transfers)
    markers, axis_y = _place_markers(data, layout), TOP_MARGIN + layout.height + 6
    legend_y = axis_y + AXIS_HEIGHT + 14
    legend, legend_right = render_legend([marker for marker, _, _ in markers], MARGIN + 4, legend_y)
    elements = [
        *(_render_ribbon(data, layout, transfer) for transfer in layout.ribbons),
        *(_render_stream(data, layout, community, links) for community in layout.ids),
        *_render_node_path(data, layout),
        *_render_labels(data, layout, [(x - 8, x + 8, y) for _, x, y in markers]),
        *(_render_event(data, *placement) for placement in markers),
        *data.axis.render_elements(axis_y, links),
        *legend,
        *_render_scale_bar(data, layout, legend_right + 4, legend_y),
    ]
    description = f"Alluvial diagram of {len(data.labels)} communities over {len(data.axis.steps)} steps"
    return svg.build_figure(description, data.axis.width, legend_y + 18, elements)


def _render_ribbon(data: AlluvialData, layout: AlluvialLayout, transfer: Transfer) -> str:
    column, source, target, node_count = transfer
    # The neutral color would be invisible behind other streams.
    color = svg.get_color(target if source == OTHER_COMMUNITIES else source)
    route = f"from {data.get_label(source)} to {data.get_label(target)}"
    return svg.render_path(
        layout.build_ribbon_path(transfer),
        fill=color,
        fill_opacity=0.45,
        stroke=color,
        stroke_opacity=0.45,
        stroke_width=0.5,
        opacity=data.get_opacity(source, target),
        data_communities=f"{source} {target}",
        tooltip=f"{node_count:,} {route}, by step {data.steps[column]}",
    )


def _render_stream(data: AlluvialData, layout: AlluvialLayout, community: int, links: LinkResolver) -> str:
    row, label, color = layout.row[community], data.get_label(community), svg.get_color(community)
    columns = np.flatnonzero(layout.sizes[row]).tolist()
    segments, gaps, blocks = "", "", []
    for previous, column in pairwise(columns):
        if column == previous + 1:
            segments += layout.build_segment_path(row, column)
        else:
            gaps += layout.build_center_path([(row, index) for index in range(previous, column + 1)])
    for column in columns:
        x, y = layout.x[column] - layout.half_block_width, layout.get_block_span(row, column)[0]
        width, height, step = 2 * layout.half_block_width, layout.thickness[row, column], data.steps[column]
        tooltip = f"{label}: {layout.sizes[row, column]:,} at step {step}"
        blocks.append(svg.render_rect(x, y, width, height, tooltip=tooltip, data_at=step))
    dotted: dict[str, Any] = {"stroke_width": 1.6, "stroke_dasharray": "1 4", "stroke_linecap": "round"}
    return svg.render_group(
        svg.render_path(segments, fill_opacity=STREAM_OPACITY) if segments else "",
        svg.render_path(gaps, fill="none", stroke=color, **dotted) if gaps else "",
        *blocks,
        href=None if community == OTHER_COMMUNITIES else links("community", community),
        tooltip=label,
        fill=color,
        opacity=data.get_opacity(community),
        data_communities=community,
    )


def _render_labels(data: AlluvialData, layout: AlluvialLayout, obstacles: _Obstacles) -> list[str]:
    """Label streams in the margins that they reach, and otherwise at a free position near the stream."""
    elements = []
    for column, left, right in ((0, 0, layout.x[0] - 10), (-1, layout.x[-1] + 10, data.axis.width)):
        obstacles += [(left, right, y) for y in layout.y[layout.sizes[:, column] > 0, column]]
    for community in sorted(layout.ids, key=lambda community: -layout.sizes[layout.row[community]].sum()):
        row, label = layout.row[community], data.get_label(community)
        if community == OTHER_COMMUNITIES and layout.is_other_compressed:
            label += " (not to scale)"
        columns = np.flatnonzero(layout.sizes[row])
        style: dict[str, Any] = {
            "community": community,
            "fill": MUTED_COLOR if community == OTHER_COMMUNITIES or data.get_opacity(community) else None,
            "font_weight": 600 if community in data.focus else None,
            "data_communities": community,
        }
        # Focused labels are bold, and therefore wider.
        padding = svg.estimate_id_width(community) + 14 * (community in data.focus)
        if columns[0] == 0:
            text = svg.truncate_text(label, MARGIN - 4 - padding)
            elements.append(svg.render_text(layout.x[0] - 14, layout.y[row, 0], text, "end", **style))
        if columns[-1] == len(layout.x) - 1 > 0:
            text = svg.truncate_text(label, data.axis.width - layout.x[-1] - 16 - padding)
            elements.append(svg.render_text(layout.x[-1] + 14, layout.y[row, -1], text, **style))
        elif columns[0] > 0 and (inline := _place_label(layout, row, label, obstacles)):
            elements.append(svg.render_text(*inline, halo=True, font_size=11, pointer_events="none", **style))
    return elements


def _place_label(
    layout: AlluvialLayout, row: int, label: str, obstacles: _Obstacles
) -> tuple[float, float, str] | None:
    """Return (x, y, truncated text) and add the label to `obstacles`, or None if no position is free."""
    columns = np.flatnonzero(layout.sizes[row])
    first, last = columns[0], columns[-1]
    start_x, end_x = layout.x[first], layout.x[last]
    text = svg.truncate_text(label, max(110, min(160, end_x - start_x)))
    width = 0.92 * svg.estimate_text_width(text) + svg.estimate_id_width(layout.ids[row])

    def overlaps_stream(x: float, y: float) -> bool:
        nearby = (layout.x > x - 9) & (layout.x < x + width + 9)
        return ((np.abs(layout.y - y) < layout.thickness / 2 + 5) & (layout.sizes > 0))[:, nearby].any()

    top, bottom = layout.get_block_span(row, first)
    outside = [(start_x - 12 - width, layout.y[row, first]), (end_x + 12, layout.y[row, last])]
    outside += [(x, y) for y in (bottom + 8, top - 8) for x in (start_x, end_x - width)]
    inside = [(layout.x[column] + 10, layout.y[row, column]) for column in columns]
    for x, y in [*(point for point in outside if not overlaps_stream(*point)), *inside]:
        is_free = all(x > right or x + width < left or abs(y - mid) > 12 for left, right, mid in obstacles)
        if is_free and 0 <= x <= 2 * MARGIN + layout.x[-1] - layout.x[0] - width:
            obstacles.append((x, x + width, y))
            return x, y, text
    return None


def _place_markers(data: AlluvialData, layout: AlluvialLayout) -> list[tuple[EventMarker, float, float]]:
    """Return (marker, x, y) tuples. Of two markers that collide, the one with the greater weight is kept.

    An event between two columns is drawn at the later one, or at its community's last column if it has ended.
    """
    placements: list[tuple[EventMarker, float, float]] = []
    for marker in sorted(data.markers, key=lambda marker: -marker.weight):
        if (row := layout.row.get(marker.community)) is None or len(placements) == MAX_MARKERS:
            continue
        columns = np.flatnonzero(layout.sizes[row])
        index = np.searchsorted(columns, bisect_left(data.steps, marker.step)) - (marker.kind == "death")
        column = columns[np.clip(index, 0, len(columns) - 1)]
        x, y = layout.x[column], layout.y[row, column]
        if all(abs(x - other_x) > 30 or abs(y - other_y) > 14 for _, other_x, other_y in placements):
            placements.append((marker, x, y))
    return placements


def _render_event(data: AlluvialData, marker: EventMarker, x: float, y: float) -> str:
    icon = render_marker(marker.kind, x, y, marker.confirmed, marker.description)
    opacity = data.get_opacity(marker.community)
    return svg.render_group(icon, opacity=opacity, data_communities=marker.community)


def _render_node_path(data: AlluvialData, layout: AlluvialLayout) -> list[str]:
    cells = [
        (layout.row[community if community in layout.row else OTHER_COMMUNITIES], column)
        for column, step in enumerate(data.steps)
        if (community := data.path.get(step))
    ]
    if not cells:
        return []
    path_data = layout.build_center_path(cells)
    outline = svg.render_path(path_data, fill="none", stroke="white", stroke_width=5)
    line = svg.render_path(path_data, fill="none", stroke=TEXT_COLOR, stroke_width=2)
    points = (svg.render_circle(layout.x[cell[1]], layout.y[cell], 3.5, stroke="white") for cell in cells)
    return [svg.render_group(outline, line, *points, pointer_events="none", data_path="")]


def _render_scale_bar(data: AlluvialData, layout: AlluvialLayout, x: float, y: float) -> list[str]:
    round_counts = (factor * 10**power for power in range(9) for factor in (1, 2, 5))
    node_count = next(count for count in round_counts if count * layout.scale >= 7)
    caption = format_count(node_count, "member{s}")
    if len(data.steps) < len(data.axis.steps):
        caption += f"  ·  {len(data.steps)} of {len(data.axis.steps):,} steps drawn"
    half_height = node_count * layout.scale / 2
    bar = svg.render_line(x + 3, y - half_height, x + 3, y + half_height, MUTED_COLOR, stroke_width=6)
    return [bar, svg.render_caption(x + 12, y, caption)]
