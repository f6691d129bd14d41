"""Matrix plots with communities on both axes: the adjacency matrix, and heatmaps over community pairs."""

from collections.abc import Mapping, Sequence

import numpy as np

from anabranch.plotting import svg
from anabranch.plotting.svg import Figure, LinkResolver

MATRIX_SIZE = 460
MAX_UNBINNED_NODES, BIN_COUNT = 300, 150
"""A matrix of more than MAX_UNBINNED_NODES nodes is aggregated into BIN_COUNT cells per axis."""
_LEFT, _TOP, _SHADE_COUNT = 190, 24, 5


def draw_adjacency_matrix(
    sizes: Mapping[int, int],
    labels: Mapping[int, str],
    source: np.ndarray,
    target: np.ndarray,
    note: str,
    links: LinkResolver = svg.resolve_no_link,
) -> Figure:
    """`source` and `target` are node indices, with nodes grouped by community in the order of `sizes`."""
    node_count = sum(sizes.values())
    bin_count = node_count if node_count <= MAX_UNBINNED_NODES else BIN_COUNT
    row, column = (indices.astype(np.int64) * bin_count // node_count for indices in (source, target))
    counts = np.bincount(row * bin_count + column, minlength=bin_count**2).reshape(bin_count, bin_count)
    counts = counts + counts.T - np.diag(counts.diagonal())
    # Saturate at the 90th percentile, so that a few hubs do not compress the scale for all other cells.
    saturation = np.percentile(counts[counts > 0], 90) if counts.any() else 1
    shade = np.ceil(_SHADE_COUNT * np.sqrt(np.minimum(1, counts / saturation)))
    layers = [
        svg.render_path(
            "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(shade == level).tolist()),
            fill_opacity=0.85 * (level / _SHADE_COUNT) ** 1.6,
        )
        for level in range(1, _SHADE_COUNT + 1)
        if (shade == level).any()
    ]
    transform = f"translate({_LEFT} {_TOP}) scale({MATRIX_SIZE / bin_count:.4f})"
    grid = svg.render_group(*layers, transform=transform, shape_rendering="crispEdges")
    bounds = np.concatenate([[0], np.cumsum(list(sizes.values()))]) * MATRIX_SIZE / node_count
    blocks = [
        svg.render_rect(_LEFT + start, _TOP + start, size, size, fill=color, fill_opacity=0.2)
        for color, start, size in zip(map(svg.get_color, sizes), bounds[:-1], np.diff(bounds), strict=True)
    ]
    elements = [*blocks, grid, *_render_axes(list(sizes), labels, bounds, links)]
    return _build_matrix_figure("Adjacency matrix", elements, note)


def draw_heatmap(
    title: str,
    ids: Sequence[int],
    labels: Mapping[int, str],
    values: np.ndarray,
    value_format: str,
    note: str,
    outlined: np.ndarray | None = None,
    links: LinkResolver = svg.resolve_no_link,
) -> Figure:
    """Cells whose value is NaN or 0 are blank. `outlined` masks the cells that get a border."""
    bounds = np.linspace(0, MATRIX_SIZE, len(ids) + 1)
    size, values, elements = bounds[1], np.nan_to_num(values), []
    opacity = 0.06 + 0.6 * np.sqrt(values / (values.max() or 1))
    for row, column in np.argwhere(values > 0).tolist():
        x, y, text = _LEFT + bounds[column], _TOP + bounds[row], value_format.format(values[row, column])
        style = {"fill": "#4477aa", "fill_opacity": opacity[row, column]}
        if outlined is not None and outlined[row, column]:
            style |= {"stroke": svg.TEXT_COLOR, "stroke_width": 1.6}
        tooltip = f"{labels[ids[row]]} and {labels[ids[column]]}: {text}"
        elements.append(svg.render_rect(x + 1.5, y + 1.5, size - 3, size - 3, tooltip=tooltip, **style))
        if size >= 7 * len(text):
            center = x + size / 2, y + size / 2
            elements.append(svg.render_text(*center, text, "middle", font_size=11, pointer_events="none"))
    return _build_matrix_figure(title, [*elements, *_render_axes(ids, labels, bounds, links)], note)


def _render_axes(
    ids: Sequence[int], labels: Mapping[int, str], bounds: np.ndarray, links: LinkResolver
) -> list[str]:
    elements, previous_y = [], -np.inf
    for community, start, end in zip(ids, bounds[:-1], bounds[1:], strict=True):
        length, y, color = max(0.5, end - start - 1), _TOP + (start + end) / 2, svg.get_color(community)
        children = [
            svg.render_rect(_LEFT - 10, _TOP + start, 7, length, fill=color),
            svg.render_rect(_LEFT + start, _TOP - 10, length, 7, fill=color),
        ]
        label, href = labels[community], links("community", community) if community else None
        if y - previous_y >= 13:
            text = svg.truncate_text(label, _LEFT - 20 - svg.estimate_id_width(community))
            children.append(svg.render_text(_LEFT - 16, y, text, "end", community=community))
            previous_y = y
        elements.append(svg.render_group(*children, href=href, tooltip=label, data_communities=community))
    return elements


def _build_matrix_figure(title: str, elements: list[str], note: str) -> Figure:
    right, bottom = _LEFT + MATRIX_SIZE, _TOP + MATRIX_SIZE
    border = svg.render_rect(_LEFT, _TOP, MATRIX_SIZE, MATRIX_SIZE, fill="none", stroke=svg.NEUTRAL_COLOR)
    caption = svg.render_caption(right, bottom + 18, note, "end")
    return svg.build_figure(f"{title}. {note}", right + 10, bottom + 32, [border, *elements, caption])
