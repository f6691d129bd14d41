"""Whether ties are independent draws at each step, or lasting relations of which a step shows a sample.

For independent draws the filter is all there is to know. Lasting relations would be counted again and
again by it, and it would take every outing for a move, so there the remembered ties decide.
"""

from typing import NamedTuple

import numpy as np

from anabranch.methods.temporal.dirichlet.forecast import Forecast
from anabranch.methods.temporal.dirichlet.ties import Pairs, Ties

FADE = 0.9


class Habits(NamedTuple):
    """Faded counts: first for pairs that were tied at their last chance, then for those that were not."""

    repeats: np.ndarray  # ties that came up again, beyond what the communities explain
    chances: np.ndarray
    swing: float  # how much μ changes from step to step

    @classmethod
    def unknown(cls) -> Habits:
        return cls(np.zeros(2), np.zeros(2), 0.0)

    def repeating(self, bar: float = 1.0) -> bool:
        chances = self.chances.sum()
        return bool(self.repeats.sum() > bar * (0.05 * chances + 2 * np.sqrt(0.1 * chances)))

    def lasting(self, so_far: bool) -> bool:
        """Ties repeat, and not just in passing runs under steady conditions, which the filter takes well.

        It takes less to stay with that view than to come to it, or a borderline network would waver.
        """
        bar = 0.15 if so_far else 1.0
        returning = self.chances[1] < 20 or self.repeats[1] > bar * 0.02 * self.chances[1]
        return self.repeating(bar) and bool(returning or self.swing > 0.02)

    def counting(
        self, pairs: Pairs, lapsed: np.ndarray, tied: np.ndarray, ties: Ties, forecast: Forecast
    ) -> Habits:
        """With these remembered pairs of active nodes, of which some are `tied` again."""
        if not len(tied):
            return self
        # Chance, given how many ties each node has within its community and beyond it.
        labels, (first, second, _) = forecast.labels + 1, pairs
        inside, outside = forecast.inside, ties.degrees - forecast.inside
        partners = np.bincount(labels, inside)[labels[first]] - (inside[first] + inside[second]) / 2
        within = inside[first] * inside[second] / np.maximum(partners, 1)
        across = outside[first] * outside[second] / max(outside.sum(), 1)
        expected = np.minimum(
            1, np.where((labels[first] == labels[second]) & (labels[first] > 0), within, across)
        )
        weights = pairs.strength / pairs.strength.mean()
        return self._replace(
            repeats=FADE * self.repeats + np.bincount(lapsed, weights * (tied - expected), 2),
            chances=FADE * self.chances + np.bincount(lapsed, weights * (1.1 - expected), 2),
        )

    def swinging(self, change: float) -> Habits:
        return self._replace(swing=0.8 * self.swing + 0.2 * abs(change))
