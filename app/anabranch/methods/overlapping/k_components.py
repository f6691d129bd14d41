"""k-components: maximal subgraphs that stay connected when fewer than k nodes are removed.

Moody and White 2003. A subgraph is reduced to its k-core and tested as in Even 1975: it is k-connected if its
first k nodes are pairwise k-connected and each later node has k vertex-disjoint paths to earlier ones. A
failed test yields a cut of fewer than k nodes. No k-component crosses that cut, so each side, together with
the cut, is processed as a new subgraph. A random node order keeps most path searches local.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.contract import Method, Result, Step, declare_parameter
from anabranch.methods.overlapping.covers import cover, flattened
from anabranch.methods.validation import check_range, check_size
from anabranch.snapshots.graph import Adjacency

MAX_EDGES = 2_000_000
OUTSIDE, INSIDE, TARGET = range(3)


@dataclass(frozen=True)
class Parameters:
    k: int = declare_parameter(3, "How many nodes must be removed to break a component.")

    def __post_init__(self) -> None:
        check_range("k", self.k, 1, 50)


class _FlowSearch(NamedTuple):
    """Buffers for unit-capacity maximum flow. Node v is split into in-vertex 2v and out-vertex 2v + 1."""

    indptr: np.ndarray
    indices: np.ndarray
    status: np.ndarray
    predecessor: np.ndarray
    """The predecessor of each node on the path through it, or -1."""
    parent: np.ndarray
    """The parent of each split vertex in the current breadth-first search, or -1."""
    queue: np.ndarray
    touched: np.ndarray
    """The nodes whose `predecessor` has been set, flagged in `is_touched`, so that resetting is local."""
    is_touched: np.ndarray


def detect_communities(step: Step, parameters: Parameters) -> Result:
    adjacency = step.snapshot.adjacency
    check_size("k-components", adjacency.edge_count, MAX_EDGES, "edges", "clique-percolation")
    return Result(cover(*flattened(find_k_components(adjacency, parameters.k))))


def find_k_components(adjacency: Adjacency, k: int) -> list[list[int]]:
    """Return the k-components as sorted lists of node indices, in sorted order."""
    size = adjacency.size
    status, predecessor, parent, queue, touched, is_touched = (
        np.full(length, fill)
        for length, fill in [(size, 0), (size, -1), (2 * size, -1), (2 * size, 0), (size, 0), (size, 0)]
    )
    search = _FlowSearch(
        adjacency.indptr, adjacency.indices, status, predecessor, parent, queue, touched, is_touched
    )
    rng, degrees, side = np.random.default_rng(0), np.zeros(size, np.int64), np.empty(size, np.int64)
    pending, components = [np.arange(size)], []
    while pending:
        subgraph = pending.pop()
        status[subgraph] = INSIDE
        _reduce_to_k_core(adjacency.indptr, adjacency.indices, status, subgraph, k, degrees, side)
        subgraph = rng.permutation(subgraph[status[subgraph] == INSIDE])
        pending_count, tested = len(pending), 0
        while tested < len(subgraph):
            tested, length = _find_next_cut(search, subgraph, tested, k, side)
            if length:
                pending.append(side[:length].copy())
        if len(pending) > pending_count:
            # Retest the remainder: earlier paths may have passed through a side that is now removed.
            pending.append(subgraph[status[subgraph] != OUTSIDE])
        elif len(subgraph):
            components.append(sorted(subgraph.tolist()))
        status[subgraph] = OUTSIDE
    return sorted(components)


@jit_kernel
def _reduce_to_k_core(
    indptr: np.ndarray,
    indices: np.ndarray,
    status: np.ndarray,
    subgraph: np.ndarray,
    k: int,
    degrees: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Set `status` to OUTSIDE for every node that is not in the k-core of `subgraph`."""
    depth = 0
    for node in subgraph:
        degrees[node] = 0
        for entry in range(indptr[node], indptr[node + 1]):
            degrees[node] += status[indices[entry]]
        stack[depth] = node
        depth += degrees[node] < k
    while depth:
        depth -= 1
        node = stack[depth]
        status[node] = OUTSIDE
        for entry in range(indptr[node], indptr[node + 1]):
            neighbour = indices[entry]
            degrees[neighbour] -= status[neighbour]
            if status[neighbour] and degrees[neighbour] == k - 1:
                stack[depth] = neighbour
                depth += 1


@jit_kernel
def _find_next_cut(
    search: _FlowSearch, subgraph: np.ndarray, first: int, k: int, side: np.ndarray
) -> tuple[int, int]:
    """Test the nodes of `subgraph` from index `first` until one fails.

    Returns the index at which to resume, and the number of nodes written to `side` (0 if none failed).
    """
    indptr, indices, status = search.indptr, search.indices, search.status
    if first == 0:
        for index in range(k):
            neighbours = indices[indptr[subgraph[index]] : indptr[subgraph[index] + 1]]
            for node in neighbours:
                status[node] *= TARGET
            for earlier in range(index):
                length = (
                    _find_vertex_cut(search, subgraph[earlier], k, side)
                    if status[subgraph[earlier]] == INSIDE
                    else 0
                )
                if length:
                    return len(subgraph), length
            for node in neighbours:
                status[node] //= TARGET
    for index in range(first, len(subgraph)):
        node = subgraph[index]
        if status[node] == INSIDE:
            length = _find_vertex_cut(search, node, k, side) if index >= k else 0
            if length:
                return index + 1, length
            status[node] = TARGET
    return len(subgraph), 0


@jit_kernel
def _find_vertex_cut(search: _FlowSearch, source: int, k: int, side: np.ndarray) -> int:
    """Search for k vertex-disjoint paths from `source` to TARGET nodes, by augmenting paths.

    Returns 0 if they exist. Otherwise writes the source's side and the cut to `side`, marks that side
    OUTSIDE, and returns the number of nodes written.
    """
    indptr, indices, status, predecessor, parent, queue, touched, is_touched = search
    start, touched_count, length = 2 * source + 1, 0, 0
    for _ in range(k):
        queue[0], parent[start] = start, start
        head, tail, end = 0, 1, -1
        while head < tail and end < 0:
            vertex = queue[head]
            node, head = vertex // 2, head + 1
            # Residual arcs of an in-vertex: to its out-vertex if unused, else back along its path.
            # Residual arcs of an out-vertex: to its in-vertex if used, and to every neighbour.
            if vertex % 2 == 0:
                successor = 2 * (predecessor[node] if predecessor[node] >= 0 else node) + 1
            else:
                successor = vertex - 1 if predecessor[node] >= 0 else start
            if parent[successor] < 0:
                parent[successor], queue[tail] = vertex, successor
                tail += 1
            for entry in range(indptr[node], indptr[node + vertex % 2]):
                neighbour = indices[entry]
                if status[neighbour] != OUTSIDE and neighbour != source and parent[2 * neighbour] < 0:
                    parent[2 * neighbour], queue[tail] = vertex, 2 * neighbour
                    tail += 1
                    if status[neighbour] == TARGET and predecessor[neighbour] < 0:
                        end = 2 * neighbour
                        break
        vertex = end
        while end >= 0 and vertex != start:
            if vertex % 2 == 0:
                node, previous = vertex // 2, parent[vertex] // 2
                predecessor[node] = previous if previous != node else -1
                touched[touched_count] = node
                touched_count += 1 - is_touched[node]
                is_touched[node] = 1
            vertex = parent[vertex]
        for vertex in queue[: tail if end < 0 else 0]:
            if vertex % 2 or parent[vertex + 1] < 0:
                side[length] = vertex // 2
                length += 1
                status[vertex // 2] *= 1 - vertex % 2
        for vertex in queue[:tail]:
            parent[vertex] = -1
        if length:
            break
    for node in touched[:touched_count]:
        predecessor[node], is_touched[node] = -1, 0
    return length


METHOD = Method(
    purpose="Cohesive groups that stay connected until k members are removed.",
    limit=f"{MAX_EDGES:,} ties.",
    parameters=Parameters,
    detect=detect_communities,
    overlapping=True,
)
