"""Regular equivalence by matching edges: REGE for weighted edges, and CATREGE for categorical ones.

Both ignore self-loops. In an unweighted, undirected graph, all non-isolated nodes are regularly equivalent.
White and Reitz 1985; Borgatti and Everett 1993, "Two algorithms for computing regular equivalence".
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from anabranch.jit import jit_kernel
from anabranch.methods.validation import check_size
from anabranch.snapshots.matrices import compute_offsets

MAX_NODES, MAX_EDGES = 5_000, 20_000


class _Neighbours(NamedTuple):
    """The in- and out-neighbours of each node in CSR form, with the outgoing and incoming weights."""

    indptr: np.ndarray
    indices: np.ndarray
    sent: np.ndarray
    received: np.ndarray


def compute_rege(arcs: csr_array, rounds: int) -> np.ndarray:
    """Return the REGE similarity matrix S after `rounds` iterations from S = 1.

        M_ij = Σ_k max_l S_kl·(min(A_ik, A_jl) + min(A_ki, A_lj))
        S_ij ← (M_ij + M_ji) / (d_i + d_j)

    d is the sum of the outgoing and incoming weights. Two isolated nodes have similarity 1.
    """
    neighbours, size = _list_neighbours(arcs), arcs.shape[0]
    check_size("rege", size, MAX_NODES, "nodes", "the measure catrege")
    check_size("rege", len(neighbours.indices) // 2, MAX_EDGES, "edges", "the measure catrege")
    similarity = np.ones((size, size))
    for _ in range(rounds):
        previous, similarity = similarity, np.ones((size, size))
        _update_similarity(*neighbours, previous, similarity, np.zeros(size))
    return similarity


def compute_catrege(arcs: csr_array, rounds: int) -> np.ndarray:
    """Return each node's class after each round, as an array of shape (rounds, nodes).

    Each distinct pair of outgoing and incoming weights is an edge category. Two nodes stay in one class if
    they have the same set of (category, neighbour's class) pairs, regardless of multiplicity.
    """
    neighbours, size = _list_neighbours(arcs), arcs.shape[0]
    entry_rows = np.repeat(np.arange(size), np.diff(neighbours.indptr))
    category = _rank_values(
        _rank_values(neighbours.sent) * len(entry_rows) + _rank_values(neighbours.received)
    )
    history = np.zeros((rounds + 1, size), np.int64)
    for before, after in zip(history, history[1:], strict=False):  # noqa: RUF007
        distinct_keys = np.unique(
            entry_rows * len(entry_rows) + _rank_values(category * size + before[neighbours.indices])
        )
        key_rows, tokens = np.divmod(distinct_keys, max(len(entry_rows), 1))
        offsets = compute_offsets(np.bincount(key_rows, minlength=size)).tolist()
        classes: dict[tuple[int, bytes], int] = {}
        for node, old_class in enumerate(before.tolist()):
            signature = old_class, tokens[offsets[node] : offsets[node + 1]].tobytes()
            after[node] = classes.setdefault(signature, len(classes))
    return history[1:]


def _rank_values(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _list_neighbours(arcs: csr_array) -> _Neighbours:
    combined = (arcs + 1j * arcs.T).tocsr()  # A complex sum aligns the entries of both directions.
    sent, received = combined.data.real.copy(), combined.data.imag.copy()
    return _Neighbours(combined.indptr.astype(np.int64), combined.indices.astype(np.int32), sent, received)


@jit_kernel
def _update_similarity(
    indptr: np.ndarray,
    indices: np.ndarray,
    sent: np.ndarray,
    received: np.ndarray,
    previous: np.ndarray,
    similarity: np.ndarray,
    best_for_j: np.ndarray,
) -> None:
    for i in range(len(previous)):
        for j in range(i):
            matched, weight = 0.0, 0.0
            for entry_i in range(indptr[i], indptr[i + 1]):
                best = 0.0
                for entry_j in range(indptr[j], indptr[j + 1]):
                    common = min(sent[entry_i], sent[entry_j]) + min(received[entry_i], received[entry_j])
                    common *= previous[indices[entry_i], indices[entry_j]]
                    best = max(best, common)
                    best_for_j[indices[entry_j]] = max(best_for_j[indices[entry_j]], common)
                matched += best
                weight += sent[entry_i] + received[entry_i]
            for entry_j in range(indptr[j], indptr[j + 1]):
                matched += best_for_j[indices[entry_j]]
                best_for_j[indices[entry_j]] = 0
                weight += sent[entry_j] + received[entry_j]
            if weight > 0:
                similarity[i, j] = similarity[j, i] = matched / weight
