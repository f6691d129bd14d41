"""How the communities that were known before a step fare on its ties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.evidence import by_label
from anabranch.methods.temporal.dirichlet.inference import Fit
from anabranch.methods.temporal.dirichlet.ties import Ties

REFUTED = 15.0  # nats
SETTLED = 9.0


@dataclass(frozen=True)
class Forecast:
    """By node, counting only ties between nodes that had a community."""

    labels: np.ndarray
    ends: np.ndarray
    inside: np.ndarray
    rival: np.ndarray  # the most ties to any one other community, or to nodes with none
    shares: np.ndarray  # by label, of all ends; one more entry serves the label -1

    @classmethod
    def of(cls, ties: Ties, labels: np.ndarray, count: int) -> Forecast:
        ends, inside, rival = _count(ties, labels, count)
        shares = np.append(by_label(labels, ends, count), 0) / max(ends.sum(), 1)
        return cls(labels, ends, inside, rival, shares)

    @cached_property
    def cohesion(self) -> float:
        """The share of ties that stayed within communities by more than chance: an estimate of 1 - μ."""
        chance = self.shares @ self.shares
        return float(
            np.clip((self.inside.sum() / max(self.ends.sum(), 1) - chance) / max(1 - chance, 1e-9), 0, 1)
        )

    def settled(self, start: Fit) -> np.ndarray:
        """Nodes whose own community leads every rival by far: they need no inference."""
        per_tie = np.log1p((1 / start.mean_mixing - 1) / np.maximum(self.shares, 1e-9))
        kept = start.beliefs.certainty * np.float32(start.prior.memory if start.prior else 0)
        head_start = np.log((kept + 1e-9) / (1.001 - kept)) - np.log(self.shares + 1e-9)[self.labels]
        lead = (self.inside - self.rival) * per_tie[self.labels] + head_start
        # A small rival gains more from each tie, so a draw is not enough.
        return (
            (lead > SETTLED)
            & (self.inside > self.rival)
            & (self.inside >= 2)
            & (start.beliefs.best == self.labels)
        )

    def credit(self, cohesion: float | np.ndarray) -> np.ndarray:
        """Each node's half of its ties' log-likelihood against chance, at this cohesion (or one by label)."""
        cohesion = np.broadcast_to(cohesion, self.shares.shape)
        inside = np.log1p(cohesion / (1 - cohesion) / np.maximum(self.shares, 1e-9))[self.labels]
        return (self.inside * inside + self.ends * np.log1p(-cohesion)[self.labels]) / 2

    def refuted(self, cohesion: float) -> tuple[np.ndarray, bool]:
        """The communities whose members now tie as if there were none, and whether that is true all round."""
        shares = self.shares[:-1]
        ends, inside, credit = (
            by_label(self.labels, values, len(shares))
            for values in (self.ends, self.inside, self.credit(cohesion))
        )
        excess, usual = inside - ends * shares, cohesion * ends * (1 - shares)
        gone = (2 * credit < -REFUTED) & (excess < 0.15 * usual)
        return gone, bool(shares[gone].sum() > 0.5 and excess.sum() < 0.05 * usual.sum())


@jit_kernel
def _count(ties: Ties, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends, inside, rival = np.zeros(len(labels)), np.zeros(len(labels)), np.zeros(len(labels))
    towards, met_by = (
        np.zeros(count + 1, np.float32),
        np.full(count + 1, -1, np.int32),
    )  # by label, after none
    for node in range(len(labels)):
        own = labels[node] + 1
        if own == 0:
            continue
        known, kept, most = np.float32(0), np.float32(0), np.float32(0)
        for entry in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            label, weight = np.uint32(labels[np.uint32(ties.indices[entry])] + 1), ties.weights[entry]
            known += weight * np.float32(label != 0)
            kept += weight * np.float32(label == own)
            towards[label] = towards[label] * np.float32(met_by[label] == node) + weight
            met_by[label] = node
            most = max(most, towards[label] * np.float32(label != own))
        ends[node], inside[node], rival[node] = known, kept, most
    return ends, inside, rival
