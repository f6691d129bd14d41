"""The size, quality metrics and core members of each community at one step."""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.contract import Memberships
from anabranch.snapshots.graph import Snapshot
from anabranch.tracking.membership import factorize_ids

CORE_SIZE = 5
_NO_GROUP, _MULTIPLE_GROUPS = -1, -2


class Measures(NamedTuple):
    """One row per label of the method, in ascending order."""

    size: np.ndarray
    strength: np.ndarray
    ties: np.ndarray  # The number of internal edges.
    inner_weight: np.ndarray
    outer_weight: np.ndarray
    density: np.ndarray  # Internal edges / node pairs.
    conductance: np.ndarray  # outer_weight / min(volume, total volume - volume).
    core: np.ndarray  # Node ids by descending internal degree * strength, padded with -1.


def compute_measures(snapshot: Snapshot, memberships: Memberships) -> tuple[Measures, float | None]:
    """Return the measures of each group, and the modularity, or None for it if groups overlap.

    Modularity is the sum over groups of inner_weight / m - (volume / 2m)², where m is the total edge weight.
    An unassigned node counts as a singleton group.
    """
    graph, node = snapshot.adjacency, memberships.node
    labels, group = factorize_ids(memberships.label)
    group = group.astype(np.int32)
    row_counts = np.bincount(node, minlength=graph.size)
    row_offsets = np.concatenate([[0], np.cumsum(row_counts)])
    node_group = np.full(graph.size, _NO_GROUP, np.int32)
    node_group[node] = group
    node_group[row_counts > 1] = _MULTIPLE_GROUPS
    degree, inner_degree, inner_count = 2 * graph.loops, 2 * graph.loops[node], np.zeros(len(group))
    csr = graph.indptr, graph.indices, graph.weights
    _accumulate_degrees(*csr, row_offsets, group, node_group, degree, inner_degree, inner_count)

    def sum_by_group(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(group, values, len(labels))

    size, volume, inner_volume, arc_count = map(sum_by_group, (None, degree[node], inner_degree, inner_count))
    total_volume, cut_weight = degree.sum(), sum_by_group(degree[node] - inner_degree)
    with np.errstate(invalid="ignore", divide="ignore"):
        density = arc_count / (size * (size - 1.0))
        min_volume = np.minimum(volume, total_volume - volume)
        conductance = np.where(min_volume > 1e-9 * total_volume, cut_weight / min_volume, np.nan)
    core = np.full((len(labels), CORE_SIZE), -1, np.int32)
    score = inner_degree * memberships.strength
    _select_top_nodes(group, snapshot.nodes[node], score, core, np.full(core.shape, -1.0))
    strength = sum_by_group(memberships.strength) / np.maximum(size, 1)
    edge_count = arc_count.astype(np.int64) // 2
    measures = Measures(size, strength, edge_count, inner_volume / 2, cut_weight, density, conductance, core)

    if row_counts.max() > 1:
        return measures, None
    unassigned = row_counts == 0
    expected = np.square(volume / total_volume).sum() + np.square(degree[unassigned] / total_volume).sum()
    return measures, float((inner_volume.sum() + 2 * graph.loops[unassigned].sum()) / total_volume - expected)


@jit_kernel
def _accumulate_degrees(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    row_offsets: np.ndarray,
    group: np.ndarray,
    node_group: np.ndarray,
    degree: np.ndarray,
    inner_degree: np.ndarray,
    inner_count: np.ndarray,
) -> None:
    """Add edge weights to `degree` (per node) and `inner_degree` (per membership), and set `inner_count`.

    `node_group` avoids a scan of the membership rows for every neighbor that has at most one group.
    """
    for node in range(len(degree)):
        for edge in range(indptr[node], indptr[node + 1]):
            degree[node] += weights[edge]
        for row in range(row_offsets[node], row_offsets[node + 1]):
            row_group, weight, count = group[row], 0.0, 0
            for edge in range(indptr[node], indptr[node + 1]):
                neighbor = indices[edge]
                is_internal = node_group[neighbor] == row_group
                if node_group[neighbor] == _MULTIPLE_GROUPS:
                    for neighbor_row in range(row_offsets[neighbor], row_offsets[neighbor + 1]):
                        is_internal |= group[neighbor_row] == row_group
                weight += weights[edge] * is_internal
                count += is_internal
            inner_degree[row] += weight
            inner_count[row] = count


@jit_kernel
def _select_top_nodes(
    group: np.ndarray, node: np.ndarray, score: np.ndarray, top_nodes: np.ndarray, top_scores: np.ndarray
) -> None:
    """Fill each group's row of `top_nodes` with its nodes of highest `score`, by insertion sort."""
    capacity = top_nodes.shape[1]
    for row in range(len(group)):
        row_group, rank = group[row], capacity
        while rank > 0 and score[row] > top_scores[row_group, rank - 1]:
            rank -= 1
            if rank + 1 < capacity:
                top_nodes[row_group, rank + 1] = top_nodes[row_group, rank]
                top_scores[row_group, rank + 1] = top_scores[row_group, rank]
        if rank < capacity:
            top_nodes[row_group, rank], top_scores[row_group, rank] = node[row], score[row]
