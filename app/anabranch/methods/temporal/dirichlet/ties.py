"""The graph as evidence: each tie with its weight, its band of strength and its way back."""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.beliefs import SLOTS
from anabranch.snapshots.graph import Adjacency

BANDS = 8


class Ties(NamedTuple):
    """Symmetric CSR rows without loops."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray  # float32: how many independent observations a tie is worth
    bands: np.ndarray  # uint8
    reverse: np.ndarray  # int32: where the same tie stands in the other node's row
    degrees: np.ndarray  # float64
    room: np.ndarray  # for one inference's messages at a time; fresh memory would cost more than its sweeps

    @property
    def size(self) -> int:
        return len(self.degrees)

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.indptr))

    @property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.indptr, self.indices, self.weights.astype(np.float64), np.zeros(self.size))

    def weighted(self, weights: np.ndarray) -> Ties:
        return self._replace(
            weights=weights.astype(np.float32), degrees=np.bincount(self.rows, weights, self.size)
        )


def bands_of(weights: np.ndarray) -> np.ndarray:
    """Powers of two above the weakest twentieth: the very weakest tie could be a stray tiny number."""
    bands = np.zeros(len(weights), np.uint8)
    if len(weights):
        unit = weights.min()
        if np.count_nonzero(weights == unit) < len(weights) / 20:
            unit = np.quantile(weights, 0.05, method="lower")
        strong = np.flatnonzero(weights >= 2 * unit)
        bands[strong] = np.minimum(np.log2(weights[strong]) - np.log2(unit), BANDS - 1)
    return bands


def observed(indptr: np.ndarray, indices: np.ndarray, bands: np.ndarray) -> Ties:
    """A step's ties. Each counts once, however strong: the data says what each band of strength means."""
    return _ties(indptr, indices, np.ones(len(indices), np.float32), bands, np.diff(indptr).astype(float))


def _ties(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, bands: np.ndarray, degrees: np.ndarray
) -> Ties:
    room = np.empty((len(indices), SLOTS), np.float32)
    return Ties(indptr, indices, weights, bands, _reverse(indptr, indices), degrees, room)


class Pairs(NamedTuple):
    """Ties between distinct nodes, each from one end only."""

    first: np.ndarray  # int32
    second: np.ndarray  # int32
    strength: np.ndarray  # float32

    @classmethod
    def none(cls) -> Pairs:
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))

    @classmethod
    def of(cls, ties: Ties) -> Pairs:
        rows = ties.rows
        return cls(rows, ties.indices, ties.weights).where(rows < ties.indices)

    def where(self, chosen: np.ndarray) -> Pairs:
        return Pairs(*(column[chosen] for column in self))


def joined(size: int, *parts: Pairs) -> Ties:
    """The graph of these pairs; repeats add up."""
    first, second, strength = map(np.concatenate, zip(*parts, strict=True))
    indptr, indices, summed, degrees = _join(size, first, second, strength.astype(np.float32))
    return _ties(indptr, indices, summed, np.zeros(len(indices), np.uint8), degrees)


@jit_kernel
def entries_of(ties: Ties, pairs: Pairs) -> np.ndarray:
    """Where each pair stands in its first node's row, or -1 if the two are not tied."""
    entries = np.full(len(pairs.first), -1, np.int64)
    for pair in range(len(entries)):
        low, end = ties.indptr[pairs.first[pair]], ties.indptr[pairs.first[pair] + 1]
        high = end
        while low < high:
            middle = (low + high) // 2
            if ties.indices[middle] < pairs.second[pair]:
                low = middle + 1
            else:
                high = middle
        if low < end and ties.indices[low] == pairs.second[pair]:
            entries[pair] = low
    return entries


@jit_kernel
def among(ties: Ties, chosen: np.ndarray) -> Adjacency:
    """The ties between the chosen nodes, which are given in rising order."""
    position = np.full(len(ties.degrees), -1, np.int32)
    most = 0
    for index in range(len(chosen)):
        position[chosen[index]] = index
        most += ties.indptr[chosen[index] + 1] - ties.indptr[chosen[index]]
    indptr = np.zeros(len(chosen) + 1, np.int64)
    indices = np.empty(most, np.int32)
    weights = np.empty(most)
    filled = 0
    for index in range(len(chosen)):
        for entry in range(ties.indptr[chosen[index]], ties.indptr[chosen[index] + 1]):
            indices[filled] = position[ties.indices[entry]]
            weights[filled] = ties.weights[entry]
            filled += indices[filled] >= 0
        indptr[index + 1] = filled
    return Adjacency(indptr, indices[:filled], weights[:filled], np.zeros(len(chosen)))


@jit_kernel
def weight_towards(ties: Ties, labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each node, the weight of its ties to nodes that have the label wanted for it (negative: none)."""
    total = np.zeros(len(ties.degrees))
    for node in range(len(total)):
        if wanted[node] >= 0:
            weight = 0.0
            # Unsigned, or each read would be checked for counting from the end.
            for entry in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
                weight += ties.weights[entry] * (labels[np.uint32(ties.indices[entry])] == wanted[node])
            total[node] = weight
    return total


@jit_kernel
def around(ties: Ties, nodes: np.ndarray) -> np.ndarray:
    """By node: whether it is one of these or tied to one."""
    near = np.zeros(len(ties.degrees), np.bool_)
    for node in nodes:
        near[node] = True
        for entry in range(ties.indptr[node], ties.indptr[node + 1]):
            near[ties.indices[entry]] = True
    return near


@jit_kernel
def _reverse(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    # Rows are sorted, so walking them in order meets each row's entries in order too.
    cursor = indptr.astype(np.int32)
    reverse = np.empty(len(indices), np.int32)
    for entry in range(len(indices)):
        reverse[entry] = cursor[indices[entry]]
        cursor[indices[entry]] += 1
    return reverse


@jit_kernel
def _join(
    size: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Scatter the pairs into rows, then transpose, which sorts each row and brings repeats together."""
    starts = np.zeros(size + 1, np.int64)
    for pair in range(len(first)):
        starts[first[pair] + 1] += 1
        starts[second[pair] + 1] += 1
    for node in range(size):
        starts[node + 1] += starts[node]
    cursor = starts.copy()
    others = np.empty(2 * len(first), np.int32)
    scattered = np.empty(len(others), np.float32)
    for pair in range(len(first)):
        for node, other in ((first[pair], second[pair]), (second[pair], first[pair])):
            others[cursor[node]] = other
            scattered[cursor[node]] = weights[pair]
            cursor[node] += 1
    cursor = starts.copy()
    indices = np.empty(len(others), np.int32)
    summed = np.zeros(len(others), np.float32)
    degrees = np.zeros(size)
    for node in range(size):
        for entry in range(starts[node], starts[node + 1]):
            other = others[entry]
            if cursor[other] == starts[other] or indices[cursor[other] - 1] != node:
                indices[cursor[other]] = node
                cursor[other] += 1
            summed[cursor[other] - 1] += scattered[entry]
            degrees[node] += scattered[entry]
    indptr = np.zeros(size + 1, np.int64)
    filled = 0
    for node in range(size):
        for entry in range(starts[node], cursor[node]):
            indices[filled] = indices[entry]
            summed[filled] = summed[entry]
            filled += 1
        indptr[node + 1] = filled
    return indptr, indices[:filled], summed[:filled], degrees
