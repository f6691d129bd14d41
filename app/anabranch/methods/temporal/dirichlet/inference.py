"""Fit memberships and parameters to one graph: sweeps of belief propagation, with EM between them."""

from dataclasses import dataclass, replace

import numpy as np

from anabranch.cancellation import check_cancelled
from anabranch.methods.temporal.dirichlet.beliefs import Beliefs, totals
from anabranch.methods.temporal.dirichlet.propagation import Messages, Model, Tallies, sweep
from anabranch.methods.temporal.dirichlet.ties import BANDS, Ties

SAMPLED_NODES = 1500
MOST_SWEEPS = 30
# How many ties and nodes the expected values of μ and ρ are worth, against a step's own.
MIXING_WEIGHT = 20.0
MEMORY_WEIGHT = 100.0
LEAST_MIXING = 0.02


@dataclass(frozen=True)
class Prior:
    """The Dirichlet's mean is `memory` of `centre`, and the rest by the communities' sizes."""

    centre: Beliefs
    memory: float
    fixed: bool = False


@dataclass(frozen=True)
class Fit:
    beliefs: Beliefs
    mixing: np.ndarray  # μ by band
    mean_mixing: float
    prior: Prior | None = None

    @classmethod
    def of(cls, labels: np.ndarray, mixing: float = 0.4) -> Fit:
        return cls.expecting(Beliefs.of(labels, 0.9), mixing)

    @classmethod
    def expecting(cls, beliefs: Beliefs, mixing: float, prior: Prior | None = None) -> Fit:
        return cls(beliefs, np.full(BANDS, mixing), mixing, prior)

    def certain_of(self, settled: np.ndarray) -> Fit:
        """With no doubt left about the best label of these nodes."""
        beliefs, nodes = self.beliefs.copy(), np.flatnonzero(settled)
        beliefs.assign(nodes, beliefs.best[nodes], 0.9999)
        return replace(self, beliefs=beliefs)

    @property
    def count(self) -> int:
        return max(self.beliefs.span, self.prior.centre.span if self.prior else 0)

    def renamed(self, names: np.ndarray) -> Fit:
        prior = self.prior and replace(self.prior, centre=self.prior.centre.renamed(names))
        return replace(self, beliefs=self.beliefs.renamed(names), prior=prior)


class Propagation:
    """Beliefs on one graph, and the messages that sweeps pass between them."""

    def __init__(self, ties: Ties, start: Beliefs, count: int, free: np.ndarray | None = None) -> None:
        """Only `free` nodes are updated, and a sample of all, from which the parameters are learned."""
        self.ties, self.beliefs, self.count = ties, start.copy(), count
        self.stride = 1 + ties.size // SAMPLED_NODES
        self._active = (ties.degrees > 0).astype(np.float64)
        self._volumes = totals(start, ties.degrees, count)
        self._messages = Messages(
            ties.room,
            np.zeros(ties.size, bool),
            np.ones(ties.size, bool),
            np.ones(ties.size, bool) if free is None else free,
        )

    def sweep(
        self,
        prior: Beliefs,
        memory: float,
        mixing: np.ndarray,
        least_size: float = 1e-3,
        scored: bool = False,
    ) -> tuple[int, Tallies]:
        check_cancelled()
        sizes = totals(self.beliefs, self._active, self.count) + least_size
        sampled = len(self._active[:: self.stride])
        tallies = Tallies(np.zeros(BANDS), np.zeros(BANDS), np.ones(sampled), np.zeros(int(scored)))
        model = Model(prior, float(memory), sizes / sizes.sum(), mixing, self._volumes)
        return sweep(self.ties, model, self.beliefs, self._messages, self.stride, tallies), tallies


def infer(ties: Ties, start: Fit, free: np.ndarray | None = None, sweeps: int = MOST_SWEEPS) -> Fit:
    """Carry on from `start`, for the `free` nodes (all, unless given)."""
    count = start.count
    if not count or not len(ties.indices):
        return start
    run = Propagation(ties, start.beliefs, count, free)
    prior = start.prior or Prior(Beliefs.unknown(ties.size), 0.0, fixed=True)
    mixing, mean, memory = start.mixing, start.mean_mixing, prior.memory
    for _ in range(sweeps):
        moved, tallies = run.sweep(prior.centre, memory, mixing)
        before = mean, memory
        mean, mixing = _mixing(tallies, run.stride, start.mean_mixing)
        if not prior.fixed:
            memory = _memory(tallies.support, run.stride, prior.memory)
        if moved <= ties.size // 500 and abs(mean - before[0]) + abs(memory - before[1]) < 0.003:
            break
    learned = start.prior and replace(prior, memory=memory)
    return Fit(run.beliefs, mixing, mean, learned)


def _mixing(tallies: Tallies, stride: int, expected: float) -> tuple[float, np.ndarray]:
    """μ over all ties, and by band, where a thin band leans on the whole."""
    ties, stray = tallies.ties * stride / 2, tallies.stray * stride / 2
    mean = (stray.sum() + MIXING_WEIGHT * expected) / (ties.sum() + MIXING_WEIGHT)
    by_band = (stray + MIXING_WEIGHT * mean) / (ties + MIXING_WEIGHT)
    return min(max(float(mean), LEAST_MIXING), 0.99), by_band.clip(LEAST_MIXING, 0.99)


def _memory(support: np.ndarray, stride: int, expected: float) -> float:
    """The likeliest ρ: the share of nodes that kept their community."""
    support = support[support != 1]
    weight = MEMORY_WEIGHT / stride
    memory = expected
    for _ in range(8):
        kept = memory * support
        memory = ((kept / (kept + 1 - memory)).sum() + weight * expected) / (len(support) + weight)
    return min(max(float(memory), 0.05), 0.999)
