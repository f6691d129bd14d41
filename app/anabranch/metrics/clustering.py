"""Triangle counts and clustering coefficients. Weights, directions and self-loops are ignored."""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.snapshots.graph import Adjacency
from anabranch.snapshots.matrices import divide_safely, orient_by_degree


class Clustering(NamedTuple):
    local: np.ndarray
    """For each node, triangles / (d·(d - 1) / 2); 0 if its degree d is below 2."""
    transitivity: float
    """The global coefficient: the sum of those numerators over the sum of those denominators."""


def compute_clustering(adjacency: Adjacency) -> Clustering:
    degrees, triangle_counts = np.diff(adjacency.indptr), count_triangles(adjacency)
    pair_counts = degrees * (degrees - 1) / 2
    return Clustering(
        divide_safely(triangle_counts, pair_counts),
        float(divide_safely(triangle_counts.sum(), pair_counts.sum())),
    )


def count_triangles(adjacency: Adjacency) -> np.ndarray:
    """Return the number of triangles at each node, in O(edges^1.5) time."""
    counts = np.zeros(adjacency.size, np.int64)
    _accumulate_triangles(*orient_by_degree(adjacency)[:2], np.full(adjacency.size, -1, np.int32), counts)
    return counts


@jit_kernel
def _accumulate_triangles(
    indptr: np.ndarray, indices: np.ndarray, marked_by: np.ndarray, counts: np.ndarray
) -> None:
    for low in range(len(counts)):
        successors = indices[indptr[low] : indptr[low + 1]]
        for middle in successors:
            marked_by[middle] = low
        for middle in successors:
            for high in indices[indptr[middle] : indptr[middle + 1]]:
                if marked_by[high] == low:
                    counts[low] += 1
                    counts[middle] += 1
                    counts[high] += 1
