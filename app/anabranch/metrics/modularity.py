"""Modularity: the fraction of weight inside communities, minus its expectation given the degrees."""

from typing import TYPE_CHECKING, Any

import numpy as np

from anabranch.snapshots.graph import Adjacency

if TYPE_CHECKING:
    from anabranch.methods.contract import Memberships


def compute_modularity(adjacency: Adjacency, labels: np.ndarray) -> float:
    """Return Q = Σ_c (w_c / m - (d_c / 2m)²).

    w_c is the weight inside community c, d_c the sum of its degrees, and m the total weight. A node with a
    negative label is a singleton. Q is 0 if m is 0.
    """
    degrees = adjacency.degrees
    total, assigned = degrees.sum(), labels >= 0
    if not total:
        return 0.0
    row_labels = np.repeat(labels, np.diff(adjacency.indptr))
    is_internal = (row_labels == labels[adjacency.indices]) & (row_labels >= 0)
    internal_weight = adjacency.weights[is_internal].sum() + 2 * adjacency.loops.sum()
    volumes = np.bincount(labels[assigned], degrees[assigned])
    expected = np.square(volumes).sum() + np.square(degrees[~assigned]).sum()
    return float(internal_weight / total - expected / total**2)


def compute_soft_modularity(weights: Any, membership_matrix: Any) -> float:
    """Return Q = tr(ZᵀWZ) / 2m - ‖Zᵀd‖² / 4m².

    `weights` is the symmetric sparse W, with row sums d. `membership_matrix` is Z, dense or sparse, with rows
    that sum to 1.
    """
    degrees = weights.sum(axis=1)
    total = degrees.sum() or 1.0
    return float(
        ((weights @ membership_matrix) * membership_matrix).sum() / total
        - np.square(membership_matrix.T @ degrees).sum() / total**2
    )


def compute_membership_modularity(adjacency: Adjacency, memberships: Memberships) -> float:
    """Return the modularity of a partition or a cover.

    A node in k communities has weight 1/k in each (Shen et al. 2009). An unassigned node is a singleton.
    """
    membership_counts = np.bincount(memberships.node, minlength=adjacency.size)
    if membership_counts.max(initial=0) <= 1:
        return compute_modularity(adjacency, compute_primary_labels(memberships, adjacency.size))
    from anabranch.snapshots.matrices import build_incidence_matrix, build_sparse_matrix

    unassigned = np.flatnonzero(membership_counts == 0)
    node = np.concatenate([memberships.node, unassigned])
    label = np.concatenate([memberships.label, memberships.label.max() + 1 + np.arange(len(unassigned))])
    incidence = build_incidence_matrix(memberships._replace(node=node, label=label), adjacency.size)
    return compute_soft_modularity(
        build_sparse_matrix(adjacency),
        incidence.multiply(1 / np.maximum(membership_counts, 1)[:, None]).tocsr(),
    )


def compute_primary_labels(memberships: Memberships, node_count: int) -> np.ndarray:
    """Return the label of each node's strongest membership, or -1 if it has none."""
    order = np.lexsort((-memberships.strength, memberships.node))
    strongest = order[np.diff(memberships.node[order], prepend=-1) > 0]
    labels = np.full(node_count, -1, np.int32)
    labels[memberships.node[strongest]] = memberships.label[strongest]
    return labels
