"""A few large communities, so faint that no single labelling of a step would pay for itself.

One filter runs for each small K, with soft labels throughout. Each earns the Bethe log-likelihood of every
step, given what it believed before, and is reported only once that adds up to strong evidence.
"""

from typing import NamedTuple

import numpy as np

from anabranch.methods.temporal.dirichlet.beliefs import SLOTS, Beliefs
from anabranch.methods.temporal.dirichlet.inference import SAMPLED_NODES, Propagation
from anabranch.methods.temporal.dirichlet.ties import BANDS, Ties

COUNTS = 2, 3, 4, 5, 6
MOST_ENTRIES = 12_000
LEAST_DEGREE = 4.0
FADE = 0.9
CONVINCING = 12.0
SWEEPS = 15


class Bank(NamedTuple):
    """The filters, in the order of `COUNTS`; with no columns while they are not running."""

    labels: np.ndarray  # nodes, filters · SLOTS
    odds: np.ndarray
    figures: np.ndarray  # filters by μ, ρ, faded evidence and steps run

    @classmethod
    def idle(cls, size: int) -> Bank:
        return cls(np.empty((size, 0), np.int32), np.empty((size, 0), np.float32), np.empty((0, 4)))

    @property
    def leader(self) -> int | None:
        evidence = self.figures[:, 2]
        return int(evidence.argmax()) if evidence.max(initial=0) > CONVINCING else None

    def beliefs(self, index: int) -> Beliefs:
        columns = slice(index * SLOTS, (index + 1) * SLOTS)
        return Beliefs(self.labels[:, columns].copy(), self.odds[:, columns].copy())


def advance(bank: Bank, ties: Ties, random: np.random.Generator) -> Bank:
    active = ties.degrees > 0
    if len(ties.indices) > MOST_ENTRIES or ties.size >= SAMPLED_NODES:
        return Bank.idle(ties.size)
    if len(ties.indices) < LEAST_DEGREE * max(int(active.sum()), 30):
        return bank._replace(figures=bank.figures * [1, 1, FADE, 1])
    degree = ties.degrees[active].mean()
    beliefs, figures = [], []
    for index, count in enumerate(COUNTS):
        if len(bank.figures):
            prior, (mixing, memory, evidence, steps) = bank.beliefs(index), bank.figures[index]
        else:
            prior, (mixing, memory, evidence, steps) = (
                Beliefs.unknown(ties.size),
                (_mixing(1.3, degree), 0.75, 0, 0),
            )
        # Equal beliefs are a fixed point, so every step starts with a nudge.
        nudge = Beliefs.of(random.integers(count, size=ties.size), 1.0)
        run = Propagation(ties, nudge.blended(prior, 0.1 * active), count)
        for turn in range(SWEEPS):
            # Sizes lean towards equal, or a label that is not needed yet would die out.
            moved, tallies = run.sweep(prior, memory, np.full(BANDS, mixing), 0.8 * active.sum(), scored=True)
            if not moved and turn > 3:
                break
        pace = 3 * max(0.15, 1 / (steps + 2))
        kept = memory * tallies.support[active]
        memory += pace * ((kept / (kept + 1 - memory)).mean() - memory)
        mixing += pace * (tallies.stray.sum() / tallies.ties.sum() - mixing)
        # Keeping only SLOTS labels a node flatters the filters that have more.
        cost = 0.3 * count + 0.0012 * len(ties.indices) * max(count - SLOTS, 0)
        evidence = max(FADE * evidence + tallies.evidence[0] - cost, -3.0)
        beliefs.append(run.beliefs)
        figures.append(
            (np.clip(mixing, 0.05, _mixing(0.7, degree)), np.clip(memory, 0.4, 0.98), evidence, steps + 1)
        )
    labels, odds = (np.hstack(columns) for columns in zip(*beliefs, strict=True))
    return Bank(labels, odds, np.array(figures))


def _mixing(signal: float, degree: float) -> float:
    """The μ at which one step holds this multiple of the least detectable signal (Kesten-Stigum)."""
    return float(1 - np.sqrt(signal / degree))
