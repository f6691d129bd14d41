"""Link clustering: a node belongs to the communities of its edges (Ahn, Bagrow and Lehmann 2010).

The similarity of edges i-k and j-k is the Jaccard index of the closed neighbourhoods of i and j or, with
weights, the Tanimoto coefficient a_i·a_j / (‖a_i‖² + ‖a_j‖² - a_i·a_j), where a_ii is the mean weight at i.
Edges are clustered by single linkage. The default cut maximises the partition density

    D = (2 / M)·Σ_c m_c·(m_c - n_c + 1) / ((n_c - 2)·(n_c - 1))

for M edges, and clusters of m_c edges and n_c nodes. A cluster with n_c = 2 contributes 0.
"""

from dataclasses import dataclass

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.contract import Method, Result, Step, declare_parameter
from anabranch.methods.dendrogram import Cut, compute_cluster_labels, find_best_cut
from anabranch.methods.overlapping.covers import build_link_cover
from anabranch.methods.validation import check_range, check_size
from anabranch.snapshots.graph import Adjacency
from anabranch.snapshots.matrices import compute_edge_indices, divide_safely, list_edges

MAX_PAIRS = 30_000_000


@dataclass(frozen=True)
class Parameters:
    height: float | None = declare_parameter(
        None, "Cut at this distance, 1 - similarity, and not at the best density."
    )
    weighted: bool = declare_parameter(False, "Compare neighbourhoods by their weights.")

    def __post_init__(self) -> None:
        check_range("height", self.height, 0, 1)


def detect_communities(step: Step, parameters: Parameters) -> Result:
    adjacency = step.snapshot.adjacency
    low, high, weight = list_edges(adjacency)
    edges, edge_indices = np.column_stack([low, high]), compute_edge_indices(adjacency)
    pairs, distances = _list_adjacent_pairs(adjacency, edge_indices, parameters.weighted)
    edge_count = len(edges)
    merges = np.empty((edge_count, 2), np.int32)
    heights = np.empty(edge_count)
    density = np.zeros(edge_count + 1)
    order = np.argsort(distances, kind="stable")
    merge_count = _run_single_linkage(
        adjacency.indptr,
        edge_indices,
        edges,
        pairs,
        distances,
        order,
        *_build_singletons(edge_count),
        merges,
        heights,
        density,
    )
    merges = merges[:merge_count]
    heights = heights[:merge_count]
    density = density[: merge_count + 1] / max(edge_count, 1)
    cut_index = Cut(height=parameters.height).count_merges(edge_count, heights)
    if cut_index is None:
        # Among equal densities prefer the coarser cut, or an acyclic graph would have no community.
        cut_index = find_best_cut(density + 1e-10 * np.linspace(0, 1, merge_count + 1), heights)
    return Result(
        build_link_cover(edges, weight, compute_cluster_labels(edge_count, merges[:cut_index])),
        figures={
            "partition_density": float(density[cut_index]),
            "height": float(heights[cut_index - 1]) if cut_index else 0.0,
        },
        details={"links": edges, "merges": merges, "heights": heights, "partition_density": density},
    )


def _list_adjacent_pairs(
    adjacency: Adjacency, edge_indices: np.ndarray, weighted: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return every pair of edges with a common endpoint, and its distance, 1 - similarity."""
    size, degrees = adjacency.size, np.diff(adjacency.indptr)
    pair_count = int(degrees @ (degrees - 1)) // 2
    check_size("link-clustering", pair_count, MAX_PAIRS, "pairs of adjacent edges", "bigclam")
    weights = adjacency.weights if weighted else np.ones(len(edge_indices))
    diagonal = divide_safely(np.bincount(adjacency.rows, weights, size), degrees)
    squared_norms = np.bincount(adjacency.rows, weights**2, size) + diagonal**2
    pairs, distances = np.empty((pair_count, 2), np.int32), np.empty(pair_count)
    _fill_pair_distances(
        adjacency.indptr,
        adjacency.indices,
        weights,
        edge_indices,
        diagonal,
        squared_norms,
        np.zeros(size),
        pairs,
        distances,
    )
    return pairs, distances


def _build_singletons(edge_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return `group`, `next_edge`, `edge_counts`, `node_counts` and `cluster` for one cluster per edge."""
    indices = np.arange(edge_count)
    return indices, indices.copy(), np.ones(edge_count, np.int64), np.full(edge_count, 2), indices.copy()


@jit_kernel
def _fill_pair_distances(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    edge_indices: np.ndarray,
    diagonal: np.ndarray,
    squared_norms: np.ndarray,
    products: np.ndarray,
    pairs: np.ndarray,
    distances: np.ndarray,
) -> None:
    """For each i, traverse the paths i-k-j with j < i three times: to sum a_i·a_j, to write, and to reset."""
    pair_count = 0
    for i in range(len(diagonal)):
        for phase in range(3):
            for first in range(indptr[i], indptr[i + 1]):
                k = indices[first]
                if phase == 0:
                    products[k] += weights[first] * (diagonal[i] + diagonal[k])
                elif phase == 2:
                    products[k] = 0
                second = indptr[k]
                while indices[second] < i:
                    j = indices[second]
                    if phase == 0:
                        products[j] += weights[first] * weights[second]
                    elif phase == 1:
                        pairs[pair_count, 0], pairs[pair_count, 1] = edge_indices[first], edge_indices[second]
                        similarity = products[j] / (squared_norms[i] + squared_norms[j] - products[j])
                        distances[pair_count] = max(1 - similarity, 0.0)
                        pair_count += 1
                    else:
                        products[j] = 0
                    second += 1


@jit_kernel
def _compute_density_term(edge_count: int, node_count: int) -> float:
    if node_count <= 2:
        return 0.0
    return 2 * edge_count * (edge_count - node_count + 1) / ((node_count - 2) * (node_count - 1))


@jit_kernel
def _run_single_linkage(
    indptr: np.ndarray,
    edge_indices: np.ndarray,
    edges: np.ndarray,
    pairs: np.ndarray,
    distances: np.ndarray,
    order: np.ndarray,
    group: np.ndarray,
    next_edge: np.ndarray,
    edge_counts: np.ndarray,
    node_counts: np.ndarray,
    cluster: np.ndarray,
    merges: np.ndarray,
    heights: np.ndarray,
    density: np.ndarray,
) -> int:
    """Fill `merges`, `heights` and `density` (M·D) by Kruskal's algorithm. Return the number of merges.

    `next_edge` links each group's edges in a circular list. A merge relabels the smaller group.
    """
    merge_count = 0
    for pair in order:
        small, large = group[pairs[pair, 0]], group[pairs[pair, 1]]
        if small == large:
            continue
        if edge_counts[small] > edge_counts[large]:
            small, large = large, small
        old_terms = _compute_density_term(edge_counts[small], node_counts[small])
        old_terms += _compute_density_term(edge_counts[large], node_counts[large])
        edge = small
        for _ in range(edge_counts[small]):
            for node in (edges[edge, 0], edges[edge, 1]):
                entry = indptr[node]
                while entry < indptr[node + 1] and group[edge_indices[entry]] != large:
                    entry += 1
                node_counts[large] += entry == indptr[node + 1]
            group[edge] = large
            edge = next_edge[edge]
        next_edge[small], next_edge[large] = next_edge[large], next_edge[small]
        edge_counts[large] += edge_counts[small]
        merges[merge_count, 0] = cluster[small]
        merges[merge_count, 1] = cluster[large]
        heights[merge_count] = distances[pair]
        cluster[large] = len(group) + merge_count
        density[merge_count + 1] = (
            density[merge_count] - old_terms + _compute_density_term(edge_counts[large], node_counts[large])
        )
        merge_count += 1
    return merge_count


METHOD = Method(
    purpose="Overlapping communities made of ties, with their dendrogram.",
    limit=f"{MAX_PAIRS:,} pairs of ties that meet at a node.",
    parameters=Parameters,
    detect=detect_communities,
    overlapping=True,
)
