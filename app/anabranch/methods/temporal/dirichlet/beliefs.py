"""Z, the soft memberships, kept sparse: a node's few likeliest communities."""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel

SLOTS = 4
NEGLIGIBLE = 1e-4


class Beliefs(NamedTuple):
    """A row per node, likeliest first. What a row lacks to sum to 1 stands for "any community"."""

    labels: np.ndarray  # int32, -1 in unused slots
    odds: np.ndarray  # float32 probabilities

    @classmethod
    def unknown(cls, size: int) -> Beliefs:
        return cls(np.full((size, SLOTS), -1, np.int32), np.zeros((size, SLOTS), np.float32))

    @classmethod
    def of(cls, labels: np.ndarray, certainty: float) -> Beliefs:
        beliefs = cls.unknown(len(labels))
        beliefs.assign(np.flatnonzero(labels >= 0), labels[labels >= 0], certainty)
        return beliefs

    @property
    def best(self) -> np.ndarray:
        return np.ascontiguousarray(self.labels[:, 0])

    @property
    def certainty(self) -> np.ndarray:
        return self.odds[:, 0]

    @property
    def span(self) -> int:
        """One more than the highest label."""
        return int(self.labels.max(initial=-1)) + 1

    def sure(self, least: float) -> np.ndarray:
        """Each node's best label, or -1 where that is less likely than `least`."""
        return np.where(self.certainty >= least, self.labels[:, 0], np.int32(-1))

    def copy(self) -> Beliefs:
        return Beliefs(self.labels.copy(), self.odds.copy())

    def rows(self, chosen: np.ndarray) -> Beliefs:
        return Beliefs(rows_of(self.labels, chosen, -1), rows_of(self.odds, chosen, 0))

    def assign(self, chosen: np.ndarray, labels: np.ndarray, certainty: float) -> None:
        _assign(self, chosen, labels.astype(np.int32), certainty)

    def renamed(self, names: np.ndarray) -> Beliefs:
        """With each label k called `names[k]`; labels that meet add up, and a negative name drops one."""
        return _blend(self, self, np.ones(len(self.labels), np.float32), names.astype(np.int32))

    def blended(self, other: Beliefs, share: np.ndarray) -> Beliefs:
        """`share` of each of these rows, and the rest from `other`."""
        names = np.arange(max(self.span, other.span), dtype=np.int32)
        return _blend(self, other, share.astype(np.float32), names)


def rows_of(values: np.ndarray, rows: np.ndarray, blank: float) -> np.ndarray:
    """These rows, where -1 gives a blank one."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), blank, values.dtype)]).take(rows, axis=0)


def product(first: Beliefs, kept: float, second: Beliefs, keeps: float, shares: np.ndarray) -> Beliefs:
    """Two independent priors as one: each is its beliefs with that weight, and otherwise the shares γ."""
    one, other = _product_terms(first, kept, second, keeps, shares)
    return Beliefs(first.labels, one).blended(Beliefs(second.labels, other), np.full(len(one), 0.5))


@jit_kernel
def _product_terms(
    first: Beliefs, kept: float, second: Beliefs, keeps: float, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The product over γ, normalised and doubled, split into the terms in each side's slots."""
    one, other = np.zeros_like(first.odds), np.zeros_like(second.odds)
    for node in range(len(one)):
        open_first, open_second = 1.0, 1.0
        for slot in range(SLOTS):
            open_first -= kept * first.odds[node, slot]
            open_second -= keeps * second.odds[node, slot]
        total = open_first * open_second
        for slot in range(SLOTS):
            label, both = first.labels[node, slot], 0.0
            if label >= 0:
                for match in range(SLOTS):
                    both += keeps * second.odds[node, match] * (second.labels[node, match] == label)
                one[node, slot] = kept * first.odds[node, slot] * (both / shares[label] + open_second)
            other[node, slot] = keeps * second.odds[node, slot] * open_first
            total += one[node, slot] + other[node, slot]
        for slot in range(SLOTS):
            one[node, slot] *= 2 / total
            other[node, slot] *= 2 / total
    return one, other


@jit_kernel
def _blend(first: Beliefs, second: Beliefs, share: np.ndarray, names: np.ndarray) -> Beliefs:
    labels = np.full((len(share), SLOTS), -1, np.int32)
    odds = np.zeros((len(share), SLOTS), np.float32)
    found = np.empty(2 * SLOTS, np.int32)
    mass = np.empty(2 * SLOTS)
    for node in range(len(share)):
        if share[node] == 1 and first.labels[node, 0] >= 0 > first.labels[node, 1]:  # as most rows are
            if names[first.labels[node, 0]] >= 0:
                labels[node, 0], odds[node, 0] = names[first.labels[node, 0]], first.odds[node, 0]
            continue
        count = 0
        for side in range(2):
            weight = 1.0 - share[node] if side else 1.0 * share[node]
            for slot in range(SLOTS):
                label = second.labels[node, slot] if side else first.labels[node, slot]
                if label < 0 or weight == 0:
                    break
                at = 0
                while at < count and found[at] != names[label]:
                    at += 1
                if at == count:
                    found[at], mass[at] = names[label], 0.0
                    count += 1
                mass[at] += weight * (second.odds[node, slot] if side else first.odds[node, slot])
        for slot in range(min(count, SLOTS)):
            best, most = -1, NEGLIGIBLE
            for at in range(count):
                if found[at] >= 0 and mass[at] > most:
                    best, most = at, mass[at]
            if best < 0:
                break
            labels[node, slot], odds[node, slot] = found[best], most
            mass[best] = 0.0
    return Beliefs(labels, odds)


@jit_kernel
def _assign(beliefs: Beliefs, nodes: np.ndarray, labels: np.ndarray, certainty: float) -> None:
    for index in range(len(nodes)):
        for slot in range(1, SLOTS):
            beliefs.labels[nodes[index], slot], beliefs.odds[nodes[index], slot] = -1, 0
        beliefs.labels[nodes[index], 0], beliefs.odds[nodes[index], 0] = labels[index], certainty


def head_counts(labels: np.ndarray, count: int) -> np.ndarray:
    """How many nodes have each label. A negative one is none."""
    return np.bincount(labels + 1, minlength=count + 1)[1:]


@jit_kernel
def totals(beliefs: Beliefs, weights: np.ndarray, count: int) -> np.ndarray:
    """For each label, the expected sum of its members' weights."""
    summed = np.zeros(count)
    for node in range(len(weights)):
        for slot in range(SLOTS):
            if beliefs.labels[node, slot] < 0:
                break
            summed[beliefs.labels[node, slot]] += weights[node] * beliefs.odds[node, slot]
    return summed
