"""Time series as stacked bar charts that share one axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anabranch.plotting import svg
from anabranch.plotting.axis import AXIS_HEIGHT, MARGIN, TimeAxis
from anabranch.plotting.svg import Figure, LinkResolver

MAX_BARS = 300
_CHART_HEIGHT, _CHART_GAP = 46, 20


class Series(NamedTuple):
    name: str
    values: Sequence[float]
    """One value per step of the axis."""
    value_format: str = "{:,.0f}"
    color: str = "#7d8ba1"
    flagged: Sequence[bool] | None = None
    """Whether each step is an upheaval."""
    min_axis_max: float = 0
    """A lower bound on the chart's maximum, so that several charts can share a scale."""


def draw_timeline(
    axis: TimeAxis, series_list: Sequence[Series], links: LinkResolver = svg.resolve_no_link
) -> Figure:
    """Beyond MAX_BARS steps, each bar shows the maximum of a bin of steps."""
    bin_starts = np.arange(0, len(axis.steps), -(-len(axis.steps) // MAX_BARS))
    bar_width = min(26.0, 0.78 * axis.step_width * (bin_starts[1] if len(bin_starts) > 1 else 1))
    elements, bottom = [], 0
    for series in series_list:
        bottom += _CHART_HEIGHT + _CHART_GAP
        elements += _render_chart(axis, series, bin_starts, bar_width, bottom)
    for index in bin_starts.tolist():
        values = ", ".join(
            f"{series.name.lower()} {series.value_format.format(series.values[index])}"
            for series in series_list
        )
        step, left = axis.steps[index], axis.x[index] - bar_width / 1.56
        hit_area = svg.render_rect(left, 8, bar_width / 0.78, bottom - 8, fill_opacity=0)
        href, tooltip = links("step", step), f"Step {step}, {axis.labels[index]}: {values}"
        elements.append(svg.render_group(hit_area, href=href, tooltip=tooltip, tabindex=-1, data_step=step))
    elements += axis.render_elements(bottom, links)
    description = f"Timeline of {', '.join(series.name.lower() for series in series_list)}"
    return svg.build_figure(description, axis.width, bottom + AXIS_HEIGHT, elements)


def _render_chart(
    axis: TimeAxis, series: Series, bin_starts: np.ndarray, bar_width: float, bottom: float
) -> list[str]:
    values = np.maximum.reduceat(np.asarray(series.values, float), bin_starts)
    max_value = max(values.max(), series.min_axis_max)
    heights = values * _CHART_HEIGHT / (max_value or 1)
    flagged = np.logical_or.reduceat(np.asarray(series.flagged or [False] * len(axis.steps)), bin_starts)
    x, right, top = axis.x[bin_starts], axis.x[-1] + 18, bottom - _CHART_HEIGHT

    def build_bars_path(mask: np.ndarray) -> str:
        return "".join(
            f"M{left:.1f} {bottom}v{-height:.1f}h{bar_width:.1f}V{bottom}z"
            for left, height in zip(x[mask] - bar_width / 2, heights[mask], strict=True)
        )

    elements = [
        svg.render_text(MARGIN - 14, bottom - _CHART_HEIGHT / 2, series.name, "end"),
        svg.render_line(x[0] - 14, top, right - 4, top, stroke_dasharray="2 3"),
        svg.render_line(x[0] - 14, bottom, right - 4, bottom, svg.NEUTRAL_COLOR),
        svg.render_text(
            right, top, series.value_format.format(max_value), fill=svg.MUTED_COLOR, font_size=10
        ),
        svg.render_path(build_bars_path(~flagged), fill=series.color),
    ]
    if flagged.any():
        triangles = "".join(
            f"M{center:.1f} {bottom - height - 3:.1f}l-4-7h8z"
            for center, height in zip(x[flagged], heights[flagged], strict=True)
        )
        legend = f"M{right + 4:.1f} {bottom - 9}l-4-7h8z"
        elements.append(svg.render_path(build_bars_path(flagged) + triangles + legend, fill=svg.ALERT_COLOR))
        elements.append(svg.render_caption(right + 13, bottom - 13, "upheaval"))
    return elements
