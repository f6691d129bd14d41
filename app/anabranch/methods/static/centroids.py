"""Lloyd's k-means on sparse rows, with k-means++ seeding (Arthur and Vassilvitskii 2007).

Unlike scikit-learn's multithreaded implementation, it sums in a fixed order, so results are reproducible.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from anabranch.jit import jit_kernel

RESTART_COUNT = 10
MAX_ITERATIONS = 100


def run_k_means(points: Any, cluster_count: int, seed: int) -> tuple[np.ndarray, float]:
    """Minimise the inertia Σ_i ‖x_i - centre(i)‖². Return the labels and inertia of the best restart.

    If `points` has fewer than `cluster_count` distinct rows, some labels are unused.
    """
    rows = csr_array(points, dtype=np.float64)
    row_count, column_count = rows.shape
    arrays = rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data
    best_labels, min_inertia = np.zeros(row_count, np.int32), np.inf
    for draws in np.random.default_rng(seed).random((RESTART_COUNT if row_count else 0, cluster_count)):
        labels = np.zeros(row_count, np.int32)
        centres = np.zeros((column_count, cluster_count))
        distances = np.ones(row_count)
        inertia = _run_lloyd(
            *arrays, draws, centres, labels, distances, np.zeros(cluster_count), np.zeros(cluster_count)
        )
        if inertia < min_inertia * (1 - 1e-9):
            best_labels, min_inertia = labels, inertia
    return best_labels, min_inertia


@jit_kernel
def _run_lloyd(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    draws: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
    norms: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Run one restart, filling `centres` and `labels`, and return the inertia.

    Iteration i < K seeds centre i with a row that `draws[i]` samples in proportion to `distances`, the
    squared distances to the nearest centre. Later iterations move every centre to the mean of its rows.
    """
    row_count, (column_count, cluster_count) = len(labels), centres.shape
    inertia = float(row_count)
    for iteration in range(cluster_count + MAX_ITERATIONS):
        if iteration < cluster_count:
            seed_row, remaining = 0, draws[iteration] * inertia - distances[0]
            while remaining > 0 and seed_row < row_count - 1:
                seed_row += 1
                remaining -= distances[seed_row]
            for entry in range(indptr[seed_row], indptr[seed_row + 1]):
                centres[indices[entry], iteration] = values[entry]
        else:
            centres.fill(0)
            sums.fill(0)
            for row in range(row_count):
                sums[labels[row]] += 1
            for row in range(row_count):
                for entry in range(indptr[row], indptr[row + 1]):
                    centres[indices[entry], labels[row]] += values[entry] / sums[labels[row]]
        first, last = (iteration, iteration + 1) if iteration < cluster_count else (0, cluster_count)
        norms.fill(0)
        for column in range(column_count):
            for centre in range(first, last):
                norms[centre] += centres[column, centre] * centres[column, centre]
        move_count, inertia = 0, 0.0
        for row in range(row_count):
            row_norm, old_label = 0.0, labels[row]
            sums.fill(0)
            for entry in range(indptr[row], indptr[row + 1]):
                value, column = values[entry], indices[entry]
                row_norm += value * value
                for centre in range(np.uint64(first), np.uint64(last)):
                    sums[centre] += value * centres[column, centre]
            if first == 0:
                distances[row] = np.inf
            for centre in range(first, last):
                distance = max(row_norm - 2 * sums[centre] + norms[centre], 0.0)
                if distance < distances[row] - 1e-12 * row_norm:
                    distances[row], labels[row] = distance, centre
            move_count += labels[row] != old_label
            inertia += distances[row]
        if iteration >= cluster_count and not move_count:
            break
    return inertia
