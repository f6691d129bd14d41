"""What a partition, a merge or a new group is worth, in nats: likelihood less the cost of naming the labels.

With c = (1 - μ) / μ, a tie within a community that holds the share s of all degree adds log(1 + c / s).
"""

import math
from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.ties import Ties, around, weight_towards

GROUP_COST = 2.0


class Groups(NamedTuple):
    """A partition: members by group, and each group's totals."""

    labels: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    own: np.ndarray  # by node: the weight of its ties within its group
    inside: np.ndarray  # the weight of the group's own ties
    shares: np.ndarray  # of all degree

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def occupied(self) -> int:
        return int(np.count_nonzero(self.sizes))

    @property
    def density(self) -> np.ndarray:
        return 2 * self.inside / np.maximum(self.sizes * (self.sizes - 1), 1)

    def cohesion(self, ties: Ties) -> np.ndarray:
        """How much each group keeps to itself: 0 as by chance, and 1 wholly."""
        kept = 2 * self.inside / np.maximum(self.shares * ties.degrees.sum(), 1e-9)
        return (kept - self.shares) / np.maximum(1 - self.shares, 1e-9)


class Prices(NamedTuple):
    contrast: float  # c
    group: float  # the cost of one more group
    naming: float  # how much of the labels' entropy counts: none, where the labels were known beforehand
    resolution: float  # how many times the case for keeping groups apart counts


def grouped(ties: Ties, labels: np.ndarray, count: int, like: Groups | None = None) -> Groups:
    """Nodes with no ties or a negative label are in no group. `like` differs little, which saves work."""
    labels = np.where(ties.degrees > 0, labels, np.int32(-1))
    if like is None:
        own = weight_towards(ties, labels, labels)
    else:
        stale = around(ties, np.flatnonzero(labels != like.labels))
        own = np.where(stale, weight_towards(ties, labels, np.where(stale, labels, np.int32(-1))), like.own)
    inside, volumes = by_label(labels, own, count) / 2, by_label(labels, ties.degrees, count)
    return Groups(labels, *listed(labels, count), own, inside, volumes / ties.degrees.sum())


def priced(groups: Groups, mixing: float, naming: float, resolution: float) -> Prices:
    """A group costs what its size takes to state, less what is saved because groups have no order."""
    sizes = math.log(max(len(groups.members), 1) / (groups.occupied + 1) ** 2)
    return Prices((1 - mixing) / mixing, GROUP_COST + max(sizes, -2.0), float(naming), float(resolution))


def worth(ties: Ties, groups: Groups, naming: float = 1.0) -> float:
    """The partition against no communities at all, at the μ that suits it best."""
    sizes, nodes = groups.sizes[groups.sizes > 0], np.count_nonzero(ties.degrees)
    if len(sizes) < 2:
        return 0.0
    total, mixing = ties.degrees.sum() / 2, 0.5
    # Nobody ties to themselves, which matters in small groups and around hubs.
    selves = by_label(groups.labels, (ties.degrees / total / 2) ** 2, len(groups.inside))
    shares = np.maximum(groups.shares - selves / np.maximum(groups.shares, 1e-12), 1e-12) / (1 - selves.sum())
    for _ in range(12):
        mixing = max(1 - groups.inside @ (1 / (1 + mixing / (1 - mixing + 1e-9) * shares)) / total, 1e-3)
    inside = groups.inside @ np.log1p((1 - mixing) / mixing / shares)
    entropy = math.lgamma(nodes + 1) - sum(math.lgamma(size + 1) for size in sizes.tolist())
    each = GROUP_COST + max(math.log(nodes / len(sizes) ** 2) + 1, -2.0)
    return float(inside + total * math.log(mixing) - naming * (entropy + each * (len(sizes) - 1)))


@jit_kernel
def by_label(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The sum of the values for each label."""
    sums = np.zeros(count)
    for node in range(len(labels)):
        if labels[node] >= 0:
            sums[labels[node]] += values[node]
    return sums


@jit_kernel
def listed(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of each label, as CSR rows."""
    starts = np.zeros(count + 1, np.int64)
    for label in labels:
        if label >= 0:
            starts[label + 1] += 1
    for label in range(count):
        starts[label + 1] += starts[label]
    cursor = starts.copy()
    members = np.empty(starts[count], np.int32)
    for node in range(len(labels)):
        if labels[node] >= 0:
            members[cursor[labels[node]]] = node
            cursor[labels[node]] += 1
    return starts, members


@jit_kernel
def _tie(share: float, prices: Prices) -> float:
    return math.log1p(prices.contrast / max(share, 1e-12))


@jit_kernel
def best_partners(
    ties: Ties, groups: Groups, examined: np.ndarray, prices: Prices
) -> tuple[np.ndarray, np.ndarray]:
    """For each examined group, the neighbouring group that it gains most by merging with, and the gain."""
    count = len(groups.inside)
    partners, gains = np.full(count, -1, np.int32), np.full(count, -np.inf)
    between, touched = np.zeros(count), np.empty(count, np.int32)
    alone, named = np.empty(count), np.empty(count)
    for group in range(count):
        alone[group] = groups.inside[group] * _tie(groups.shares[group], prices)
        named[group] = math.lgamma(groups.starts[group + 1] - groups.starts[group] + 1.0)
    for group in range(count):
        if not examined[group]:
            continue
        found, most = 0, 0.0
        for index in range(groups.starts[group], groups.starts[group + 1]):
            node = groups.members[index]
            for entry in range(ties.indptr[node], ties.indptr[node + 1]):
                other = groups.labels[ties.indices[entry]]
                if other >= 0 and other != group:
                    if between[other] == 0:
                        touched[found] = other
                        found += 1
                    between[other] += ties.weights[entry]
                    most = max(most, between[other])
        for other in touched[:found]:
            # Logarithms are dear, and a partner with few of the ties is seldom the best.
            if between[other] >= 0.25 * most and (found < 20 or between[other] > 1):
                tie = _tie(groups.shares[group] + groups.shares[other], prices)
                apart = alone[group] + alone[other] - (groups.inside[group] + groups.inside[other]) * tie
                size = (
                    groups.starts[group + 1]
                    - groups.starts[group]
                    + groups.starts[other + 1]
                    - groups.starts[other]
                )
                saved = math.lgamma(size + 1.0) - named[group] - named[other] + prices.group
                gain = between[other] * tie + prices.naming * saved - prices.resolution * apart
                if gain > gains[group]:
                    partners[group], gains[group] = other, gain
            between[other] = 0.0
    return partners, gains


@jit_kernel
def carving_gains(ties: Ties, groups: Groups, candidates: Groups, prices: Prices) -> np.ndarray:
    """For each candidate, the gain of taking its members out of their groups to form a new one."""
    gains = np.full(len(candidates.inside), -np.inf)
    count, volume = len(groups.inside), ties.degrees.sum()
    cut, kept, share, size = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    touched = np.empty(count, np.int32)
    for candidate in range(len(gains)):
        members = candidates.members[candidates.starts[candidate] : candidates.starts[candidate + 1]]
        if len(members) == 0:
            continue
        found, strays = 0, 0
        for node in members:
            parent = groups.labels[node]
            if parent < 0:
                strays += 1
                continue
            if size[parent] == 0:
                touched[found] = parent
                found += 1
            size[parent] += 1
            share[parent] += ties.degrees[node] / volume
            for entry in range(ties.indptr[node], ties.indptr[node + 1]):
                other = ties.indices[entry]
                inside = ties.weights[entry] * (groups.labels[other] == parent)
                together = candidates.labels[other] == candidate
                kept[parent] += 0.5 * inside * together
                cut[parent] += inside * (not together)
        apart = candidates.inside[candidate] * _tie(candidates.shares[candidate], prices)
        lost = 0.0
        naming = prices.group - math.lgamma(len(members) + 1.0) + math.lgamma(strays + 1.0)
        for parent in touched[:found]:
            tie = _tie(groups.shares[parent], prices)
            left = groups.inside[parent] - cut[parent] - kept[parent]
            apart += left * _tie(groups.shares[parent] - share[parent], prices) - (left + kept[parent]) * tie
            lost += cut[parent] * tie
            whole = groups.starts[parent + 1] - groups.starts[parent]
            naming += math.lgamma(whole + 1.0) - math.lgamma(whole - size[parent] + 1.0)
            cut[parent] = kept[parent] = share[parent] = size[parent] = 0.0
        gains[candidate] = prices.resolution * apart - lost - prices.naming * max(naming, prices.group)
    return gains
