"""Link prediction: how well the communities of one step predict the new edges of the next."""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.snapshots.graph import Snapshot


class Prediction(NamedTuple):
    """Counts that are additive over steps. `inside / expected` is the lift over a random baseline."""

    ties: int
    """The number of edges that were absent in the previous step, between nodes that were assigned in it."""
    inside: int
    """The number of those edges whose endpoints were in the same community."""
    expected: float
    """The expectation of `inside` if each node had the same number of new edges, to random partners."""


def score_prediction(previous: Snapshot, labels: np.ndarray, snapshot: Snapshot) -> Prediction:
    """Score `labels`, one per node of `previous` (negative if unassigned), on the new edges of `snapshot`.

    Edges of `previous` are excluded: the labels were fitted to them, so even noise would appear predictive.
    """
    index_by_id = np.full(max(previous.nodes.max(), snapshot.nodes.max()) + 1, -1, np.int32)
    index_by_id[previous.nodes[labels >= 0]] = np.flatnonzero(labels >= 0)
    old, new = previous.adjacency, snapshot.adjacency
    old_index = index_by_id[snapshot.nodes]
    old_labels = np.where(old_index >= 0, labels[old_index], -1).astype(np.int32)
    internal_stubs, degrees = _count_new_edges(
        old.indptr, old.indices, new.indptr, new.indices, old_index, old_labels
    )
    total = int(degrees.sum())
    if not total:
        return Prediction(0, 0, 0.0)
    volumes = np.bincount(np.unique(old_labels, return_inverse=True)[1], degrees)
    # Self-loops are impossible, so pairs of stubs of the same node are excluded.
    self_pairs = float(np.square(degrees).sum())  # A dot product would leave BLAS threads spinning.
    probability = (float(volumes @ volumes) - self_pairs) / (total**2 - self_pairs)
    return Prediction(total // 2, internal_stubs // 2, probability * total / 2)


@jit_kernel
def _count_new_edges(
    old_indptr: np.ndarray,
    old_indices: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    old_index: np.ndarray,
    old_labels: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Return twice the number of new edges inside communities, and each node's number of new edges."""
    marked_by = np.full(len(old_indptr), -1, np.int32)
    degrees = np.zeros(len(old_index))
    internal_stubs = 0
    for node in range(len(old_index)):
        if old_index[node] < 0:
            continue
        for entry in range(old_indptr[old_index[node]], old_indptr[old_index[node] + 1]):
            marked_by[old_indices[entry]] = node
        for entry in range(indptr[node], indptr[node + 1]):
            neighbour = indices[entry]
            if old_index[neighbour] >= 0 and marked_by[old_index[neighbour]] != node:
                degrees[node] += 1
                internal_stubs += old_labels[neighbour] == old_labels[node]
    return internal_stubs, degrees
