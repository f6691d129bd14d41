"""Figures of a hierarchical clustering: the dendrogram, and the score of each cut."""

from collections.abc import Callable, Sequence

import numpy as np

from anabranch.plotting import svg
from anabranch.plotting.svg import ALERT_COLOR, MUTED_COLOR, NEUTRAL_COLOR, TEXT_COLOR, Figure

MAX_ROWS = 40
_WIDTH, _LEFT, _RIGHT, _ROW_HEIGHT = 640, 190, 610, 14


def draw_dendrogram(
    merges: np.ndarray,
    heights: np.ndarray,
    communities: Sequence[int],
    get_name: Callable[[int], str],
    cut: float | None,
) -> Figure:
    """Draw the top MAX_ROWS subtrees of `merges`, which uses SciPy's linkage numbering.

    `communities` has one id per leaf, and colors the subtrees that lie within one community. Small subtrees
    are pruned if they would fill the rows before the tree splits into large ones.
    """
    leaf_count, children = len(communities), merges.tolist()
    size, community, representative = [1] * leaf_count, list(communities), list(range(leaf_count))
    for left, right in children:
        size.append(size[left] + size[right])
        community.append(community[left] if community[left] == community[right] else 0)
        representative.append(representative[left if size[left] >= size[right] else right])
    all_roots = sorted(set(range(len(size))) - set(merges.ravel().tolist()), key=lambda root: -size[root])
    roots = all_roots[: MAX_ROWS // 4]
    min_size = 1
    rows, expanded = _expand_subtrees(roots, children, size, min_size)
    while 4 * MAX_ROWS * min_size < leaf_count and 2 * sum(size[row] <= min_size for row in rows) > MAX_ROWS:
        if not (coarser := _expand_subtrees(roots, children, size, 2 * min_size))[1]:
            break  # The tree is a single chain.
        (rows, expanded), min_size = coarser, 2 * min_size
    levels = [float(heights[node - leaf_count]) for node in expanded] or [0.0]
    high = max(levels)
    low = min(0.0, min(levels)) if max(rows) < leaf_count else min(levels) - 0.08 * (high - min(levels))
    elements: list[str] = []
    row_count = 0

    def compute_x(height: float) -> float:
        return _LEFT + (height - low) / (high - low or 1) * (_RIGHT - _LEFT)

    def draw_subtree(node: int) -> tuple[float, float]:
        nonlocal row_count
        while node not in rows and node not in expanded:
            node = max(children[node - leaf_count], key=size.__getitem__)
        color = svg.get_color(community[node])
        if node in rows:
            row_count += 1
            y, suffix = row_count * _ROW_HEIGHT, f" + {size[node] - 1:,}" if size[node] > 1 else ""
            label = svg.truncate_text(get_name(representative[node]), _LEFT - 14 - 7 * len(suffix)) + suffix
            elements.append(svg.render_text(_LEFT - 9, y, label, "end", font_size=11))
            elements.append(svg.render_circle(_LEFT, y, 3.5, fill=color))
            return _LEFT, y
        (x1, y1), (x2, y2) = map(draw_subtree, children[node - leaf_count])
        x, stroke = compute_x(heights[node - leaf_count]), color if community[node] else MUTED_COLOR
        path_data = f"M{x1:.1f} {y1:.1f}H{x:.1f}V{y2:.1f}H{x2:.1f}"
        elements.insert(0, svg.render_path(path_data, fill="none", stroke=stroke, stroke_width=1.5))
        return x, (y1 + y2) / 2

    for root in roots:
        draw_subtree(root)
    axis_y = (row_count + 1) * _ROW_HEIGHT
    if cut is not None and low <= cut <= high:
        x = compute_x((cut + min((level for level in levels if level > cut), default=cut)) / 2)
        elements.append(svg.render_line(x, 4, x, axis_y, ALERT_COLOR, stroke_dasharray="4 3"))
        elements.append(svg.render_text(x + 4, axis_y - 7, "cut", fill=ALERT_COLOR, font_size=11))
    title = "height"
    if len(all_roots) > len(roots):
        title += f"; {len(all_roots) - len(roots):,} smaller pieces are left out"
    if min_size > 1:
        title += f"; strays of under {min_size} leaves are left out"
    ticks = [(compute_x(height), f"{height:.4g}") for height in _compute_ticks(low, high)]
    elements += _render_axis(ticks, _LEFT, axis_y, title)
    return svg.build_figure("Dendrogram", _WIDTH, axis_y + 44, elements)


def _expand_subtrees(
    roots: list[int], children: list[list[int]], size: list[int], min_size: int
) -> tuple[set[int], list[int]]:
    """Return the tree nodes drawn as rows and those drawn as forks, pruning subtrees below `min_size`."""
    leaf_count = len(size) - len(children)
    rows, expanded, collapsed = set(roots), [], set[int]()
    while rows and len(rows | collapsed) < MAX_ROWS and (highest := max(rows)) >= leaf_count:
        rows.remove(highest)
        node = highest
        while node >= leaf_count:
            large_children = [child for child in children[node - leaf_count] if size[child] >= min_size]
            if len(large_children) != 1:
                break
            node = large_children[0]
        if node < leaf_count or not large_children:
            collapsed.add(highest)
        elif node == highest:
            expanded.append(node)
            rows.update(large_children)
        else:
            rows.add(node)
    return rows | collapsed, expanded


def draw_score_curve(scores: np.ndarray, leaf_count: int, score_name: str) -> Figure:
    """Plot `scores[i]`, the score after i merges, against the number of groups on a logarithmic axis."""
    group_counts, axis_y, left = leaf_count - np.arange(len(scores)), 300, 60
    low, high = min(0.0, scores.min()), max(scores.max(), 0.01)

    def compute_x(group_count: np.ndarray) -> np.ndarray:
        return left + np.log(group_count) / np.log(max(2, leaf_count)) * (_RIGHT - left)

    def compute_y(score: np.ndarray) -> np.ndarray:
        return axis_y - (score - low) / (high - low) * (axis_y - 50)

    x, y, best = compute_x(group_counts), compute_y(scores), int(scores.argmax())
    elements = [svg.render_caption(left - 30, 14, score_name.replace("_", " "))]
    y_ticks = _compute_ticks(low, high)
    for value, tick_y in zip(y_ticks, compute_y(y_ticks), strict=True):
        elements.append(svg.render_line(left, tick_y, _RIGHT, tick_y))
        elements.append(svg.render_text(left - 8, tick_y, f"{value:.2f}", "end", font_size=11))
    # One point per pixel column, plus the maximum.
    indices = np.union1d(np.unique(x.round(), return_index=True)[1], [best])
    path_data = "M" + "L".join(f"{x[index]:.1f} {y[index]:.1f}" for index in indices)
    peak = f"{scores[best]:.3f} with {group_counts[best]:,} groups"
    counts = [count for power in range(9) for count in (10**power, 3 * 10**power) if count <= leaf_count]
    x_ticks = list(zip(compute_x(np.array(counts)), map("{:,}".format, counts), strict=True))
    elements += [
        svg.render_path(path_data, fill="none", stroke=TEXT_COLOR, stroke_width=1.6, stroke_linejoin="round"),
        svg.render_circle(x[best], y[best], 4, fill=ALERT_COLOR),
        svg.render_text(float(np.clip(x[best], 120, _WIDTH - 80)), y[best] - 14, peak, "middle", halo=True),
        *_render_axis(x_ticks, left, axis_y, "groups"),
    ]
    return svg.build_figure(f"The score of each cut. The best is {peak}", _WIDTH, axis_y + 44, elements)


def _compute_ticks(low: float, high: float) -> np.ndarray:
    """Return about six values from `low` to `high`, spaced by 1, 2 or 5 times a power of ten."""
    if not high > low:
        return np.array([low])
    min_spacing = (high - low) / 6
    spacings = 10 ** np.floor(np.log10(min_spacing)) * np.array([1, 2, 5, 10])
    spacing = spacings[spacings >= min_spacing][0]
    # Adding 0.0 turns -0.0 into 0.0.
    return (np.arange(np.ceil(low / spacing), np.floor(high / spacing) + 1) * spacing).round(12) + 0.0


def _render_axis(ticks: Sequence[tuple[float, str]], left: float, y: float, title: str) -> list[str]:
    elements = [svg.render_line(left, y, _RIGHT, y, NEUTRAL_COLOR)]
    elements.append(svg.render_caption(_RIGHT, y + 32, title, "end"))
    for x, label in ticks:
        elements.append(svg.render_line(x, y, x, y + 4, NEUTRAL_COLOR))
        elements.append(svg.render_text(x, y + 14, label, "middle", font_size=11))
    return elements
