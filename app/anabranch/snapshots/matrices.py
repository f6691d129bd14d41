"""Snapshots as SciPy sparse matrices and edge lists, and the array operations that methods share."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from anabranch.snapshots.graph import Adjacency

if TYPE_CHECKING:
    from anabranch.methods.contract import Memberships


class EdgeList(NamedTuple):
    """Each undirected edge once, with `low < high`, in row order. Self-loops are excluded."""

    low: np.ndarray
    high: np.ndarray
    weight: np.ndarray


def list_edges(adjacency: Adjacency) -> EdgeList:
    rows = adjacency.rows
    upper = rows < adjacency.indices
    return EdgeList(rows[upper], adjacency.indices[upper], adjacency.weights[upper])


def compute_edge_indices(adjacency: Adjacency) -> np.ndarray:
    """Return, for each entry of `adjacency`, the index of its edge in `list_edges(adjacency)`."""
    upper = adjacency.rows < adjacency.indices
    edge_indices = np.empty(len(upper), np.int32)
    edge_indices[upper] = np.arange(len(upper) // 2)
    edge_indices[~upper] = np.argsort(adjacency.indices[upper], kind="stable")
    return edge_indices


def filter_entries(adjacency: Adjacency, mask: np.ndarray) -> Adjacency:
    """Keep the entries where `mask` is true. The result is symmetric only if `mask` is."""
    indptr = compute_offsets(mask)[adjacency.indptr]
    return Adjacency(indptr, adjacency.indices[mask], adjacency.weights[mask], adjacency.loops)


def orient_by_degree(adjacency: Adjacency) -> Adjacency:
    """Keep each edge only in the row of its lower-degree endpoint, so no row exceeds √(2·edges) entries."""
    degrees = np.diff(adjacency.indptr)
    rank = degrees * adjacency.size + np.arange(adjacency.size)
    return filter_entries(adjacency, rank.repeat(degrees) < rank[adjacency.indices])


def build_sparse_matrix(adjacency: Adjacency, diagonal: float = 2) -> csr_array:
    """Return the symmetric weight matrix, with self-loop weights multiplied by `diagonal`.

    With the default of 2, the row sums equal the degrees.
    """
    size = adjacency.size
    off_diagonal = csr_array((adjacency.weights, adjacency.indices, adjacency.indptr), shape=(size, size))
    return (
        off_diagonal + diags_array(diagonal * adjacency.loops)
        if diagonal and adjacency.loops.any()
        else off_diagonal
    )


def build_incidence_matrix(memberships: Memberships, node_count: int) -> csr_array:
    """Return the binary node-by-label matrix of `memberships`."""
    shape = (node_count, int(memberships.label.max(initial=-1)) + 1)
    return csr_array((np.ones(len(memberships.node)), (memberships.node, memberships.label)), shape=shape)


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Return the start offset of each of the concatenated segments, followed by their total length."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def divide_safely(
    numerator: np.ndarray | float, denominator: np.ndarray | float, default: float = 0.0
) -> np.ndarray:
    """Divide elementwise, returning `default` where `denominator` is zero."""
    out = np.full(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)), default)
    return np.divide(numerator, denominator, out=out, where=np.not_equal(denominator, 0))
