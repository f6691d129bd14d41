"""The time axis of the alluvial diagram and the timelines. Ranges of empty steps are collapsed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anabranch.plotting import svg
from anabranch.plotting.svg import MUTED_COLOR, NEUTRAL_COLOR, LinkResolver

MARGIN = 196
MAX_STEP_WIDTH = 220
AXIS_HEIGHT = 44


@dataclass(frozen=True)
class TimeAxis:
    steps: Sequence[int]
    """The user-visible numbers of the non-empty steps."""
    labels: Sequence[str]
    width: int = svg.DEFAULT_WIDTH

    @cached_property
    def x(self) -> np.ndarray:
        return MARGIN + 12 + self._slots * self.step_width

    @cached_property
    def step_width(self) -> float:
        return float(min(MAX_STEP_WIDTH, (self.width - 2 * MARGIN - 24) / max(1, self._slots[-1])))

    @cached_property
    def _slots(self) -> np.ndarray:
        """The slot index of each step. A range of empty steps takes one slot, whatever its length."""
        return np.concatenate([[0], np.cumsum(np.minimum(np.diff(self.steps), 2))])

    def render_elements(self, y: float, links: LinkResolver) -> list[str]:
        """Render the axis line at `y`, and as many labeled ticks as fit below it."""
        elements = [svg.render_line(self.x[0] - 8, y, self.x[-1] + 8, y, NEUTRAL_COLOR)]
        elements += self._render_breaks(y)
        sample_labels = self.labels[0], self.labels[-1], f"step {self.steps[-1]}"
        min_spacing, previous_x = max(map(svg.estimate_text_width, sample_labels)) + 12, -np.inf
        for step, label, x in zip(self.steps, self.labels, self.x.tolist(), strict=True):
            if x - previous_x >= min_spacing:
                tick = svg.render_line(x, y, x, y + 5, NEUTRAL_COLOR)
                time = svg.render_text(x, y + 15, label, "middle", font_size=11)
                number = svg.render_text(x, y + 30, f"step {step}", "middle", font_size=10, fill=MUTED_COLOR)
                elements.append(svg.render_group(tick, time, number, href=links("step", step)))
                previous_x = x
        return elements

    def _render_breaks(self, y: float) -> list[str]:
        if self.step_width < 3:
            return []
        gap = svg.render_rect(-2.5, -6, 5, 12, fill="white")
        slashes = svg.render_path("M-4 5l3-10M1 5l3-10", stroke=MUTED_COLOR)
        elements = []
        for index in np.flatnonzero(np.diff(self.steps) > 1).tolist():
            transform = f"translate({self.x[index] + self.step_width:.1f} {y:.1f})"
            tooltip = f"Empty steps: {self.steps[index + 1] - self.steps[index] - 1:,}"
            elements.append(svg.render_group(gap, slashes, transform=transform, tooltip=tooltip))
        return elements
