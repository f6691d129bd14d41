"""Clique percolation (Palla et al. 2005).

Two k-cliques are adjacent if they share k - 1 nodes, and a community is the union of a connected component of
k-cliques. A node in no k-clique is unassigned. Weights are ignored.
"""

from dataclasses import dataclass

import numpy as np

from anabranch.errors import LimitError
from anabranch.jit import jit_kernel
from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.overlapping import cliques
from anabranch.methods.overlapping.covers import build_link_cover, cover
from anabranch.methods.validation import check_size
from anabranch.snapshots.graph import Adjacency
from anabranch.snapshots.matrices import compute_edge_indices, compute_offsets, list_edges

MAX_CLIQUES = 1_000_000
MAX_PATHS = MAX_OVERLAPS = 5_000_000_000


@dataclass(frozen=True)
class Parameters(cliques.Parameters):
    k: int = declare_parameter(3, "The size of the cliques.")


def detect_communities(step: Step, parameters: Parameters) -> Result:
    adjacency = step.snapshot.adjacency
    return Result(
        percolate_triangles(adjacency) if parameters.k == 3 else percolate_cliques(adjacency, parameters.k)
    )


def percolate_triangles(adjacency: Adjacency) -> Memberships:
    """Return the communities for k = 3, by a search over edges that share a triangle, listing no cliques."""
    (low, high, _), degrees = list_edges(adjacency), np.diff(adjacency.indptr)
    path_count = np.minimum(degrees[low], degrees[high]).sum()
    check_size("clique-percolation", path_count, MAX_PATHS, "paths of two edges", "bigclam")
    labels, stack = np.full(len(low), -1, np.int32), np.empty(len(low), np.int32)
    _label_edges(
        adjacency.indptr, adjacency.indices, compute_edge_indices(adjacency), low, high, labels, stack
    )
    return build_link_cover(np.column_stack([low, high]), None, labels)


def percolate_cliques(adjacency: Adjacency, k: int) -> Memberships:
    """Return the communities for any `k`, joining maximal cliques of size ≥ k that share k - 1 nodes."""
    node, clique = cliques.find_maximal_cliques(adjacency, k, MAX_CLIQUES)
    sizes, clique_counts = np.bincount(clique), np.bincount(node, minlength=adjacency.size)
    labels, stack = np.full(len(sizes), -1, np.int32), np.empty(len(sizes), np.int32)
    node_cliques = clique[np.argsort(node, kind="stable")].astype(np.int32)
    overlap_counts = np.zeros(len(sizes), np.int64)
    incidence = compute_offsets(sizes), node, compute_offsets(clique_counts), clique_counts, node_cliques
    if not _label_cliques(*incidence, k, labels, stack, overlap_counts):
        raise LimitError(
            f"The cliques of this step overlap more than {MAX_OVERLAPS:,} times, which is the limit. "
            "Use k=3 or bigclam instead, or a shorter window."
        )
    return cover(node, labels[clique])


@jit_kernel
def _start_component(first: int, labels: np.ndarray, stack: np.ndarray) -> int:
    """Label and push `first` unless it is already labelled. Return the depth of the stack."""
    if labels[first] >= 0:
        return 0
    labels[first] = stack[0] = first
    return 1


@jit_kernel
def _label_edges(
    indptr: np.ndarray,
    indices: np.ndarray,
    edge_indices: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    labels: np.ndarray,
    stack: np.ndarray,
) -> None:
    for first in range(len(labels)):
        depth = _start_component(first, labels, stack)
        while depth:
            depth -= 1
            short_row, long_row = low[stack[depth]], high[stack[depth]]
            if indptr[short_row + 1] - indptr[short_row] > indptr[long_row + 1] - indptr[long_row]:
                short_row, long_row = long_row, short_row
            cursor, end = indptr[long_row], indptr[long_row + 1]
            for entry in range(indptr[short_row], indptr[short_row + 1]):
                # Galloping search in the longer row, so that the cost is logarithmic in its length.
                stride = 1
                while cursor < end and indices[cursor] < indices[entry]:
                    if cursor + stride < end and indices[cursor + stride] < indices[entry]:
                        cursor, stride = cursor + stride, 2 * stride
                    else:
                        cursor, stride = cursor + 1, 1
                if cursor < end and indices[cursor] == indices[entry]:
                    for edge in (edge_indices[entry], edge_indices[cursor]):
                        if labels[edge] < 0:
                            labels[edge], stack[depth] = first, edge
                            depth += 1


@jit_kernel
def _label_cliques(
    clique_starts: np.ndarray,
    members: np.ndarray,
    node_starts: np.ndarray,
    clique_counts: np.ndarray,
    node_cliques: np.ndarray,
    k: int,
    labels: np.ndarray,
    stack: np.ndarray,
    overlap_counts: np.ndarray,
) -> bool:
    """Fill `labels` by depth-first search. Return False if the search exceeds `MAX_OVERLAPS`.

    A labelled clique is removed from its nodes' lists, so the cost is unknown in advance. `overlap_counts` is
    never cleared: each visit counts up from a `base` above all earlier counts.
    """
    base, overlaps = 0, 0
    for first in range(len(labels)):
        depth = _start_component(first, labels, stack)
        while depth:
            depth -= 1
            clique, base = stack[depth], base + k
            for node in members[clique_starts[clique] : clique_starts[clique + 1]]:
                cursor, overlaps = node_starts[node], overlaps + clique_counts[node]
                if overlaps > MAX_OVERLAPS:
                    return False
                for other in node_cliques[cursor : cursor + clique_counts[node]]:
                    if labels[other] >= 0:
                        continue
                    node_cliques[cursor] = other
                    cursor += 1
                    overlap_counts[other] = max(overlap_counts[other], base) + 1
                    if overlap_counts[other] == base + k - 1:
                        labels[other], stack[depth] = first, other
                        depth += 1
                clique_counts[node] = cursor - node_starts[node]
    return True


METHOD = Method(
    purpose="Overlapping communities of cliques that roll into each other.",
    limit=f"Millions of ties for k = 3; otherwise {MAX_CLIQUES:,} maximal cliques.",
    parameters=Parameters,
    detect=detect_communities,
    overlapping=True,
)
