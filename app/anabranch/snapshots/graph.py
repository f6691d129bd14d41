"""The weighted graph of one step."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Adjacency(NamedTuple):
    """An undirected graph in CSR form with sorted rows. Self-loop weights are stored only in `loops`."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray  # float64
    loops: np.ndarray  # float64

    @property
    def size(self) -> int:
        return len(self.loops)

    @property
    def edge_count(self) -> int:
        """The number of edges, excluding self-loops. Each edge is stored in two rows."""
        return len(self.indices) // 2

    @property
    def rows(self) -> np.ndarray:
        """The row index of each entry of `indices`."""
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.indptr))

    @property
    def degrees(self) -> np.ndarray:
        """Weighted degrees; a self-loop counts twice."""
        return np.bincount(self.rows, self.weights, self.size) + 2 * self.loops


@dataclass(frozen=True)
class Snapshot:
    """Unique arcs between indices in `nodes`, sorted by source and then target.

    `nodes` holds ids that are stable across steps, sorted by node label. Ids depend on ingestion order, so a
    result may depend on a node's index but never on the value of its id. With overlapping windows, `fresh` is
    the part of each arc's weight that is not in the previous window.
    """

    nodes: np.ndarray  # int32, small and not negative, so that they can index an array
    source: np.ndarray  # int32
    target: np.ndarray  # int32
    weight: np.ndarray  # float64, positive
    fresh: np.ndarray | None = None

    @cached_property
    def adjacency(self) -> Adjacency:
        """The undirected graph, in which the weights of opposite arcs are summed."""
        return build_adjacency(len(self.nodes), self.source, self.target, self.weight)


def build_adjacency(size: int, source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> Adjacency:
    """Return A + Aᵀ off the diagonal, for the unique arcs of A sorted by `source` and then `target`."""
    from anabranch.snapshots.symmetrization import symmetrize_arcs

    indptr, loops = np.zeros(size + 1, np.int64), np.zeros(size)
    indices, weights = np.empty(2 * len(source), np.int32), np.empty(2 * len(source))
    ends = np.ascontiguousarray(source, np.int32), np.ascontiguousarray(target, np.int32)
    symmetrize_arcs(*ends, np.ascontiguousarray(weight, np.float64), indptr, indices, weights, loops)
    return Adjacency(indptr, indices[: indptr[-1]], weights[: indptr[-1]], loops)
