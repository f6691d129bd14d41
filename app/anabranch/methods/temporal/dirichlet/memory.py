"""Earlier ties, remembered as one fading graph."""

from typing import NamedTuple

import numpy as np

from anabranch.methods.temporal.dirichlet.inference import Fit
from anabranch.methods.temporal.dirichlet.ties import BANDS, Pairs, Ties, entries_of, joined

MOST_STEP_ENTRIES = 400_000
MOST_PAIRS = 500_000
FAINTEST = 0.15
# How many ties of a node are remembered, on average, before they have faded to 1/e.
SPAN, LASTING_SPAN = 25, 70
# A relation that shows at many steps says more than one seen once, but not in proportion.
REPEAT_POWER = 0.6


class Recall(NamedTuple):
    """How the remembered ties between active nodes fared at a step."""

    possible: np.ndarray  # by remembered pair: both ends are active
    tied: np.ndarray  # by possible pair: it came up again
    repeated: np.ndarray  # by entry of the step's graph: it was remembered

    @classmethod
    def of(cls, remembered: Pairs, ties: Ties) -> Recall:
        possible = (ties.degrees[remembered.first] > 0) & (ties.degrees[remembered.second] > 0)
        entries = entries_of(ties, remembered.where(possible))
        return cls(possible, entries >= 0, _marked(ties, entries))


def affordable(ties: Ties) -> bool:
    """A step with more ties than this is analysed by the filter alone."""
    return len(ties.indices) <= MOST_STEP_ENTRIES


def faded(remembered: Pairs, ties: Ties, kept: np.ndarray, newcomers: float, lasting: bool) -> Pairs:
    """Older by one step: each node keeps the share `kept` of its ties, and all fade as new ones come in.

    They fade sooner where many of the step's nodes are `newcomers`, since that network is changing.
    """
    fade = np.exp(-len(ties.indices) / ties.size / (LASTING_SPAN if lasting else SPAN)) * (1 - newcomers) ** 3
    strength = remembered.strength * fade * kept[remembered.first] * kept[remembered.second]
    least = FAINTEST if len(strength) <= MOST_PAIRS else max(FAINTEST, np.sort(strength)[-MOST_PAIRS])
    return remembered._replace(strength=strength).where(strength > least)


def worth_remembering(ties: Ties, fit: Fit | None, usual_mixing: float, share: float) -> Pairs:
    """The step's ties, each by how much its band says about communities that hold `share` of all degree.

    Before there are any communities to learn that from, stronger ties are taken to say a little more.
    """
    if fit is None:
        by_band = np.sqrt(np.arange(1.0, BANDS + 1))
        by_band /= by_band[ties.bands].mean()
    else:
        by_band = np.log1p((1 / fit.mixing - 1) / share) / np.log1p((1 / usual_mixing - 1) / share)
    return Pairs.of(ties._replace(weights=by_band.clip(0.2, 3).astype(np.float32)[ties.bands]))


def as_evidence(summed: Ties) -> Ties:
    """Summed ties, weighted so that they are worth no more observations than there are distinct pairs."""
    weights = np.minimum(summed.weights, summed.weights**REPEAT_POWER)
    return summed.weighted(weights * (np.minimum(weights, 1).sum() / weights.sum()))


def pooled(size: int, *parts: Pairs) -> Ties:
    return as_evidence(joined(size, *parts))


def still_lapsed(summed: Ties, remembered: Pairs, lapsed: np.ndarray, recall: Recall) -> np.ndarray:
    """For each pair of `summed`, whether it failed to come up at its last chance."""
    lapsed = lapsed.copy()
    lapsed[recall.possible] = ~recall.tied
    return _marked(summed, entries_of(summed, remembered.where(lapsed)))[summed.rows < summed.indices]


def _marked(ties: Ties, entries: np.ndarray) -> np.ndarray:
    marked = np.zeros(len(ties.indices), bool)
    entries = entries[entries >= 0]
    marked[entries] = marked[ties.reverse[entries]] = True
    return marked
