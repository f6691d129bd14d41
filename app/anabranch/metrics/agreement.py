"""Agreement between two partitions of the same nodes."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln

# The overlap of two random clusters is hypergeometric. Its probability mass is negligible further than
# TAIL_DEVIATIONS·√mean + TAIL_MARGIN from the mean.
TAIL_DEVIATIONS, TAIL_MARGIN = 10, 20


class Agreement(NamedTuple):
    nmi: float
    """Normalised mutual information: I / H, where H is the arithmetic mean of the two entropies."""
    ami: float
    """Adjusted mutual information: (I - E[I]) / (H - E[I]) (Vinh et al. 2010)."""
    ari: float
    """Adjusted Rand index: (RI - E[RI]) / (max RI - E[RI]) (Hubert and Arabie 1985)."""
    pair_error: int
    """‖ZZᵀ - GGᵀ‖²: the number of ordered pairs that share a cluster in exactly one partition."""


def compute_agreement(first: np.ndarray, second: np.ndarray) -> Agreement:
    """Compare two label arrays through their contingency table.

    A node with a negative label is a singleton. Identical partitions score 1, including trivial ones.
    """
    node_count = len(first)
    (rows, row_sizes), (columns, column_sizes) = _index_groups(first), _index_groups(second)
    cell_sizes = np.unique(rows * len(column_sizes) + columns, return_counts=True)[1]
    if len(cell_sizes) == len(row_sizes) == len(column_sizes):
        return Agreement(1.0, 1.0, 1.0, 0)
    joint_pairs, row_pairs, column_pairs = (
        int(sizes @ (sizes - 1)) for sizes in (cell_sizes, row_sizes, column_sizes)
    )
    expected_pairs = row_pairs * column_pairs / (node_count * (node_count - 1))
    entropy = float(entr(row_sizes / node_count).sum() + entr(column_sizes / node_count).sum()) / 2
    information = max(2 * entropy - float(entr(cell_sizes / node_count).sum()), 0.0)
    expected_information = _compute_expected_mutual_information(row_sizes, column_sizes)
    return Agreement(
        nmi=information / entropy,
        ami=(information - expected_information) / (entropy - expected_information),
        ari=(joint_pairs - expected_pairs) / ((row_pairs + column_pairs) / 2 - expected_pairs),
        pair_error=row_pairs + column_pairs - 2 * joint_pairs,
    )


def _index_groups(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's cluster index and each cluster's size."""
    with_singletons = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    return np.unique(with_singletons, return_inverse=True, return_counts=True)[1:]


def _compute_expected_mutual_information(row_sizes: np.ndarray, column_sizes: np.ndarray) -> float:
    """Return E[I] = Σ_a Σ_b Σ_x (x/n)·log(n·x / (a·b))·P(x), for cluster sizes a, b and hypergeometric P.

    Clusters of equal size are evaluated once, so the cost grows with n, not with the number of cluster pairs.
    """
    n = int(row_sizes.sum())
    log_factorial = gammaln(np.arange(n + 1) + 1)
    distinct_sizes, column_counts = np.unique(column_sizes, return_counts=True)
    expected = 0.0
    for a, row_count in zip(*np.unique(row_sizes, return_counts=True), strict=True):
        mean = a * distinct_sizes / n
        radius = TAIL_DEVIATIONS * np.sqrt(mean) + TAIL_MARGIN
        min_overlap = np.maximum(np.maximum(a + distinct_sizes - n, 1), (mean - radius).astype(np.int64))
        term_counts = (
            np.minimum(np.minimum(a, distinct_sizes), (mean + radius).astype(np.int64)) - min_overlap + 1
        )
        b = np.repeat(distinct_sizes, term_counts)
        overlap = np.arange(len(b)) + np.repeat(
            min_overlap - np.cumsum(term_counts) + term_counts, term_counts
        )
        log_margins = log_factorial[[a, n - a]].sum() + log_factorial[b] + log_factorial[n - b]
        log_cells = log_factorial[[overlap, a - overlap, b - overlap, n - a - b + overlap]].sum(axis=0)
        log_probability = log_margins - log_factorial[n] - log_cells
        terms = overlap / n * np.log(overlap * n / (a * b)) * np.exp(log_probability)
        expected += float(row_count * (terms * np.repeat(column_counts, term_counts)).sum())
    return expected
