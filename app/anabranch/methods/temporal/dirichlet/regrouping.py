"""Change which communities there are: merge, split and found them while the evidence favours it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anabranch.methods.static.multilevel import run_louvain
from anabranch.methods.temporal.dirichlet.beliefs import Beliefs, head_counts
from anabranch.methods.temporal.dirichlet.bisection import smaller_halves
from anabranch.methods.temporal.dirichlet.evidence import (
    Prices,
    best_partners,
    carving_gains,
    grouped,
    priced,
    worth,
)
from anabranch.methods.temporal.dirichlet.inference import Fit, infer
from anabranch.methods.temporal.dirichlet.matching import likeliest
from anabranch.methods.temporal.dirichlet.ties import Ties, among

EVENT_MARGIN, REVISION_MARGIN = 3.0, 1.0  # nats
HOPELESS = 0.3  # nats a node below chance
SMALL = 50_000  # entries, up to which care costs little
SMALLEST_GROUP = 3


class Aim(NamedTuple):
    random: np.random.Generator
    resolution: float
    wanted: int | None  # the number of communities, where the user fixed it

    def seed(self) -> int:
        return int(self.random.integers(2**31))


class Search:
    """A fit under improvement. With a prior in it, changes are events; without, they are second thoughts."""

    def __init__(self, ties: Ties, fit: Fit, aim: Aim, unused: int = 0) -> None:
        self.ties, self.fit, self.aim = ties, fit, aim
        self.unused = max(unused, fit.count)
        """The lowest label that is free for a new community."""
        self.changed = np.zeros(ties.size, bool)
        """The nodes of communities that were merged, split or founded."""
        self.names = np.arange(self.unused, dtype=np.int32)
        """What each label has been merged into."""
        self._unexamined = np.ones(ties.size, bool)
        self.groups = grouped(ties, fit.beliefs.best, self.unused)

    @property
    def worth(self) -> float:
        return worth(self.ties, self.groups)

    def improve(self, rounds: int) -> Search:
        if self.aim.wanted is not None:
            self._force(self.aim.wanted)
            return self
        best = -np.inf
        for _ in range(rounds):
            self.merge()
            if not self.fit.prior:
                # On noise, each round would undo the last.
                if (reached := self.worth) < best + REVISION_MARGIN or reached < -HOPELESS * self.ties.size:
                    break
                best = reached
            examined, self._unexamined = self._unexamined, np.zeros(self.ties.size, bool)
            self._carve(self._halves(self._labels_of(examined)))
            self._carve(self._loose_clusters(examined))
            if not self._unexamined.any():
                break
        return self

    def merge(self) -> None:
        """Merge until no two groups gain by it. Known groups save no labels, and need a margin."""
        event = self.fit.prior is not None
        margin = EVENT_MARGIN + np.log(self.groups.occupied + 1) if event else REVISION_MARGIN
        involved = np.zeros(self.ties.size, bool)
        examined = self._labels_of(self._unexamined)
        if len(self.ties.indices) >= SMALL and event:
            # The smaller party to a merge keeps at most half of its usual share of ties to itself.
            volumes = self.groups.shares * len(self.ties.indices)
            examined &= 2 * self.groups.inside < 0.75 * (1 - self.fit.mean_mixing) * volumes
        while examined.any():
            partners, gains = best_partners(self.ties, self.groups, examined, self._prices(not event))
            wanted = np.flatnonzero(gains > margin)
            merged = self._join(wanted[np.argsort(-gains[wanted], kind="stable")], partners)
            involved |= merged
            examined = self._labels_of(merged)
            examined[wanted] = True
        if involved.any():
            self._settle(involved)

    def restore(self, known: np.ndarray, naming: float) -> None:
        """Try those groups of `known`, a partition from other evidence, that have no counterpart here."""
        missing = np.ones(known.max(initial=-1) + 2, bool)
        missing[likeliest(self.groups.labels, known, self.unused)] = False
        self._carve(np.where(missing[known], known, np.int32(-1)), naming)

    def _force(self, count: int) -> None:
        """Reach this many groups by the least bad merges or splits, counting those that are silent."""
        while excess := np.count_nonzero(head_counts(self.fit.beliefs.best, self.unused)) - count:
            present = self.groups.sizes > 0
            if excess > 0:
                partners, gains = best_partners(self.ties, self.groups, present, self._prices(1.0))
                by_size = np.flatnonzero(present)[np.argsort(self.groups.sizes[present], kind="stable")]
                if len(by_size) <= count:
                    return
                if not np.isfinite(gains).any():
                    partners[by_size[0]], gains[by_size[0]] = by_size[1], 0
                ranked = np.argsort(-gains, kind="stable")[: (excess + 1) // 2]
                self._join(ranked[np.isfinite(gains[ranked])], partners)
            else:
                halves = self._halves(present, np.inf)
                gains = self._gains(halves, 1.0)
                ranked = np.argsort(-gains, kind="stable")[: (1 - excess) // 2]
                if not np.isfinite(gains[ranked]).any():
                    return
                self._found(halves, ranked[np.isfinite(gains[ranked])])
                self._look()

    def _join(self, ranked: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """Take merges in turn: a group takes in one peer, or several small groups. Returns their nodes."""
        names = np.arange(self.unused, dtype=np.int32)
        sizes = self.groups.sizes.tolist()
        taken: dict[int, float] = {}
        for pair in zip(ranked.tolist(), partners[ranked].tolist(), strict=True):
            small, large = sorted(pair, key=lambda group: (sizes[group], -group))
            if small not in taken and (large not in taken or taken[large] + sizes[small] <= sizes[large] / 3):
                names[small] = large
                taken[small], taken[large] = np.inf, taken.get(large, 0) + sizes[small]
        parties = np.zeros(self.unused + 1, bool)
        parties[list(taken)] = True
        nodes = parties[self.groups.labels]
        if taken:
            self.fit, self.names = self.fit.renamed(names), names[self.names]
            self._look()
        return nodes

    def _carve(self, candidates: np.ndarray, naming: float = 1.0) -> None:
        """Make new communities of those candidates, given as a label for each node, that gain by it."""
        margin = EVENT_MARGIN if self.fit.prior else REVISION_MARGIN
        accepted = np.flatnonzero(self._gains(candidates, naming) > margin)
        if len(accepted):
            self._settle(self._found(candidates, accepted))

    def _gains(self, candidates: np.ndarray, naming: float) -> np.ndarray:
        large = np.bincount(candidates + 1)[candidates + 1] >= SMALLEST_GROUP
        candidates = np.where(large, candidates, np.int32(-1))
        if candidates.max(initial=-1) < 0:
            return np.empty(0)
        offered = grouped(self.ties, candidates, int(candidates.max(initial=-1)) + 1)
        return carving_gains(self.ties, self.groups, offered, self._prices(naming))

    def _found(self, candidates: np.ndarray, accepted: np.ndarray) -> np.ndarray:
        """Give each accepted candidate a new label. Returns the nodes that this concerns."""
        labels = np.full(candidates.max() + 2, -1, np.int32)
        labels[accepted] = np.arange(self.unused, self.unused + len(accepted))
        self.names = np.append(self.names, labels[accepted])
        new, parents = labels[candidates], self.groups.labels
        members = np.flatnonzero((new >= 0) & (self.ties.degrees > 0))
        # A group that loses a fair part of itself has split: any of its members may belong to the new part.
        loss = head_counts(parents[members], self.unused)
        involved = np.append((loss > 0) & (loss >= 0.15 * self.groups.sizes), False)[parents]
        involved[members] = True
        self.unused += len(accepted)
        beliefs, prior = self.fit.beliefs.copy(), self.fit.prior
        beliefs.assign(members, new[members], 0.95)
        if prior:
            offspring = np.full(self.unused + 1, -1, np.int32)
            offspring[parents[members]] = new[members]
            nodes = np.flatnonzero(involved)
            other = np.where(new[nodes] >= 0, parents[nodes], offspring[parents[nodes]])
            prior = replace(prior, centre=_torn(prior.centre, nodes, beliefs.labels[nodes, 0], other))
        self.fit = replace(self.fit, beliefs=beliefs, prior=prior)
        return involved

    def _halves(self, examined: np.ndarray, tolerance: float = 1.0) -> np.ndarray:
        """Candidates for a split. One that cuts more ties than any halving could make up for is left out."""
        prices = self._prices(1.0)
        per_tie = np.log1p(prices.contrast / np.maximum(self.groups.shares, 1e-12))
        most_cut = np.where(examined, tolerance * prices.resolution * np.log(2) / per_tie, 0)
        noise = self.aim.random.random(self.ties.size, np.float32) - np.float32(0.5)
        return smaller_halves(self.ties, self.groups, most_cut, noise, len(self.ties.indices) >= SMALL)

    def _loose_clusters(self, examined: np.ndarray) -> np.ndarray:
        """Candidates for a birth: clusters among the nodes that their community explains poorly."""
        labels, ties = self.groups.labels, self.ties
        loose = self.groups.own < 0.5 * (1 - self.fit.mean_mixing) * ties.degrees
        loose |= np.append(self.groups.shares > 0.4, True)[labels]
        if self.fit.prior:
            loose |= self.fit.prior.centre.labels[:, 0] != labels
        nodes = np.flatnonzero(loose & examined & (ties.degrees > 0))
        clusters = np.full(ties.size, -1, np.int32)
        if len(nodes) >= SMALLEST_GROUP:
            clusters[nodes] = run_louvain(among(ties, nodes), 1.0, self.aim.seed())[-1]
        return clusters

    def _settle(self, involved: np.ndarray) -> None:
        self.changed |= involved
        self._unexamined |= involved
        self.fit = infer(self.ties, self.fit, involved, sweeps=8)
        self._look()

    def _look(self) -> None:
        self.groups = grouped(self.ties, self.fit.beliefs.best, self.unused, self.groups)

    def _labels_of(self, nodes: np.ndarray) -> np.ndarray:
        found = np.zeros(self.unused + 1, bool)
        found[self.groups.labels[nodes]] = True
        return found[:-1]

    def _prices(self, naming: float) -> Prices:
        return priced(self.groups, self.fit.mean_mixing, naming, self.aim.resolution)


def _torn(beliefs: Beliefs, nodes: np.ndarray, first: np.ndarray, second: np.ndarray) -> Beliefs:
    """With these nodes undecided between two labels."""
    torn = beliefs.copy()
    torn.assign(nodes, first, 0.5)
    torn.labels[nodes, 1], torn.odds[nodes, 1] = second, np.where(second >= 0, 0.45, 0)
    return torn
