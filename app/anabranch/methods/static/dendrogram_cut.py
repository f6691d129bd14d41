"""Conversion of a dendrogram of nodes to a `Result`, with its modularity curve."""

from collections.abc import Mapping

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.contract import Memberships, Result
from anabranch.methods.dendrogram import Cut, compute_cluster_labels, find_best_cut
from anabranch.snapshots.graph import Adjacency


def cut_dendrogram(
    adjacency: Adjacency,
    merges: np.ndarray | list[list[int]],
    cut: Cut,
    heights: np.ndarray | None = None,
    metrics: Mapping[str, float] | None = None,
) -> Result:
    """Cut the dendrogram at `cut` or, if that is unset, at the highest modularity.

    If `heights` is None, the height of a merge is its rank, starting at 1.
    """
    pairs = np.array(merges, np.int32).reshape(-1, 2)
    heights = np.arange(1.0, len(pairs) + 1) if heights is None else heights
    curve = compute_modularity_curve(adjacency, pairs)
    merge_count = cut.count_merges(adjacency.size, heights)
    merge_count = find_best_cut(curve, heights) if merge_count is None else merge_count
    return Result(
        Memberships.from_labels(compute_cluster_labels(adjacency.size, pairs[:merge_count])),
        figures={**(metrics or {}), "height": float(heights[merge_count - 1]) if merge_count else 0.0},
        details={"merges": pairs, "heights": heights, "modularity": curve},
    )


def compute_modularity_curve(adjacency: Adjacency, merges: np.ndarray) -> np.ndarray:
    """Return the modularity after 0, 1, ..., len(merges) merges.

    Merging a and b adds ΔQ = w_ab / m - 2·(d_a / 2m)·(d_b / 2m), where w_ab is the weight between them.
    """
    node_count, merge_count, degrees = adjacency.size, len(merges), adjacency.degrees
    total = degrees.sum() or 1.0
    gains = np.zeros(merge_count + 1)
    gains[0] = 2 * adjacency.loops.sum() / total - np.square(degrees / total).sum()
    volumes = np.concatenate([degrees / total, np.zeros(merge_count)])
    forest = (
        np.arange(node_count + merge_count),
        np.ones(node_count, np.int64),
        np.full(node_count, merge_count + 1),
        np.arange(node_count),
    )
    _add_gains(
        adjacency.indptr, adjacency.indices, adjacency.weights / total, merges, volumes, *forest, gains
    )
    return np.cumsum(gains)


@jit_kernel
def _add_gains(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    merges: np.ndarray,
    volumes: np.ndarray,
    roots: np.ndarray,
    sizes: np.ndarray,
    joined_at: np.ndarray,
    parents: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Add the ΔQ of merge i to `gains[i + 1]`.

    A union-find forest (union by size, no path compression) records in `joined_at` the merge that attached
    each root. The merge that joins the endpoints of an edge is then found in O(log n) steps.
    """
    node_count = len(parents)
    for merge in range(len(merges)):
        left, right = merges[merge, 0], merges[merge, 1]
        gains[merge + 1] -= 2 * volumes[left] * volumes[right]
        volumes[node_count + merge] = volumes[left] + volumes[right]
        small, large = roots[left], roots[right]
        if sizes[small] > sizes[large]:
            small, large = large, small
        parents[small], joined_at[small], roots[node_count + merge] = large, merge + 1, large
        sizes[large] += sizes[small]
    for node in range(node_count):
        for entry in range(indptr[node], indptr[node + 1]):
            a, b, common_merge = node, indices[entry], 0
            while a != b and common_merge < len(gains):
                if joined_at[a] > joined_at[b]:
                    a, b = b, a
                common_merge, a = joined_at[a], parents[a]
            if common_merge < len(gains):
                gains[common_merge] += weights[entry]
