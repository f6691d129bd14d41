"""Multilevel modularity maximisation: Louvain and Leiden.

Both maximise Q = Σ_c (w_c / m - γ·(d_c / 2m)²), for the resolution γ, by alternating local moves with the
aggregation of each community into one node. Both use Traag's queue, which revisits a node only after a
neighbour has moved. The kernels allocate nothing, which keeps their compile time short.

Blondel et al. 2008, "Fast unfolding of communities in large networks"; Traag et al. 2019, "From Louvain to
Leiden".
"""

from typing import NamedTuple

import numpy as np

from anabranch.cancellation import check_cancelled
from anabranch.jit import jit_kernel
from anabranch.snapshots.graph import Adjacency

# The minimum gain of a move, relative to the node's degree. Without it, rounding errors could cause a cycle.
MIN_GAIN = 1e-12
MAX_SHUFFLE_BLOCKS = 4096


class _Graph(NamedTuple):
    """A CSR graph with unsorted rows. Self-loop weight is included in `degrees` only."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    degrees: np.ndarray


def run_louvain(
    adjacency: Adjacency, resolution: float = 1.0, seed: int = 0, start: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return the node labels at each level, finest first. The levels are nested, and there is at least one.

    Labels are int32, numbered from 0 in order of first appearance. `start` holds optional initial labels,
    where a negative label denotes a singleton.
    """
    graph, penalty_scale, labels = _initialize_search(adjacency, resolution, start)
    rng = np.random.default_rng(seed)
    levels: list[np.ndarray] = []
    while True:
        community_count = _optimize_labels(graph, penalty_scale, labels, rng)
        converged = community_count == len(labels)
        if not (converged and levels):
            levels.append(labels[levels[-1]] if levels else labels)
        if converged:
            return levels
        graph = _aggregate_graph(graph, labels, community_count)
        labels = np.arange(community_count, dtype=np.int32)


def run_leiden(
    adjacency: Adjacency, resolution: float = 1.0, seed: int = 0, start: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return levels as `run_louvain` does, but communities are connected and those in `start` can split.

    It runs two passes, the second from the result of the first; further passes gain little.
    """
    rng = np.random.default_rng(seed)
    return _run_leiden_pass(
        adjacency, resolution, _run_leiden_pass(adjacency, resolution, start, rng)[-1], rng
    )


def _run_leiden_pass(
    adjacency: Adjacency, resolution: float, start: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    graph, penalty_scale, labels = _initialize_search(adjacency, resolution, start)
    levels: list[np.ndarray] = []
    while True:
        size = len(labels)
        _optimize_labels(graph, penalty_scale, labels, rng)
        refined, is_singleton = np.arange(size, dtype=np.int32), np.ones(size, np.bool_)
        _refine_partition(
            *graph,
            penalty_scale,
            labels,
            _draw_node_order(size, rng),
            refined,
            graph.degrees.copy(),
            is_singleton,
            *_allocate_buffers(size),
        )
        refined_count = _renumber_labels(refined, np.full(size, -1, np.int32))
        if refined_count == size:
            return levels or [refined]
        levels.append(refined[levels[-1]] if levels else refined)
        aggregate_labels = np.empty(refined_count, np.int32)
        aggregate_labels[refined] = labels
        _renumber_labels(aggregate_labels, np.full(size, -1, np.int32))
        graph, labels = _aggregate_graph(graph, refined, refined_count), aggregate_labels


def _initialize_search(
    adjacency: Adjacency, resolution: float, start: np.ndarray | None
) -> tuple[_Graph, float, np.ndarray]:
    """Return the graph, the scale γ / 2m of the null-model penalty, and the initial labels."""
    degrees = 2.0 * adjacency.loops
    _add_row_sums(adjacency.indptr, adjacency.weights, degrees)
    labels = np.arange(adjacency.size, dtype=np.int32)
    if start is not None:
        labels = np.unique(np.where(start < 0, -1 - labels, start), return_inverse=True)[1].astype(np.int32)
    return _Graph(*adjacency[:3], degrees), resolution / (float(degrees.sum()) or 1.0), labels


def _draw_node_order(size: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random node order. Large graphs are shuffled in contiguous blocks, for memory locality."""
    block_size = size // MAX_SHUFFLE_BLOCKS + 1
    order = rng.permutation(-(-size // block_size)).astype(np.int32)
    if block_size == 1:
        return order
    expanded = (order[:, None] * block_size + np.arange(block_size)).astype(np.int32)
    return expanded[expanded < size]


def _allocate_buffers(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a zeroed accumulator of weight per community, and a buffer for its non-zero indices."""
    return np.zeros(size), np.empty(size + 1, np.uint32)


def _optimize_labels(
    graph: _Graph, penalty_scale: float, labels: np.ndarray, rng: np.random.Generator
) -> int:
    """Move nodes until the queue is empty, updating `labels` in place. Return the number of communities."""
    check_cancelled()
    size = len(labels)
    volumes = np.bincount(labels, graph.degrees, size).astype(np.float64, copy=False)
    sizes = np.bincount(labels, minlength=size).astype(np.int32)
    free_labels = np.empty(size + 1, np.int32)
    queue, queued = _draw_node_order(size, rng), np.ones(size, np.bool_)
    _move_nodes(
        *graph, penalty_scale, labels, queue, queued, volumes, sizes, free_labels, *_allocate_buffers(size)
    )
    return _renumber_labels(labels, np.full(size, -1, np.int32))


def _aggregate_graph(graph: _Graph, labels: np.ndarray, community_count: int) -> _Graph:
    entry_count = graph.indptr[-1]
    aggregate = _Graph(
        np.zeros(community_count + 1, np.int64),
        np.empty(entry_count + 1, np.int32),
        np.empty(entry_count),
        np.zeros(community_count),
    )
    first_node, next_node = np.full(community_count, -1, np.int32), np.empty(len(labels), np.int32)
    _fill_aggregate_graph(*graph, labels, first_node, next_node, *aggregate, np.zeros(community_count))
    return aggregate


@jit_kernel
def _add_row_sums(indptr: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(sums)):
        for entry in range(indptr[node], indptr[node + 1]):
            sums[node] += weights[entry]


@jit_kernel
def _renumber_labels(labels: np.ndarray, new_labels: np.ndarray) -> int:
    """Renumber `labels` in place by first appearance and return their count. `new_labels` starts as -1."""
    count = 0
    for node in range(len(labels)):
        if new_labels[labels[node]] < 0:
            new_labels[labels[node]] = count
            count += 1
        labels[node] = new_labels[labels[node]]
    return count


@jit_kernel
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    penalty_scale: float,
    labels: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    free_labels: np.ndarray,
    weight_to: np.ndarray,
    touched: np.ndarray,
) -> None:
    """Move each node of the circular `queue` to the community with the highest gain.

    For node i and community c without i, the gain is w_ic - penalty_scale·d_i·d_c. If every gain is negative,
    i becomes a singleton. Unsigned indices avoid Numba's check for negative ones.
    """
    size = len(labels)
    free_count = 0
    for label in range(size):
        free_labels[free_count] = label
        free_count += sizes[label] == 0
    head, queue_length = 0, size
    while queue_length:
        node = queue[head]
        head = head + 1 if head + 1 < size else 0
        queue_length -= 1
        queued[node] = False
        row_start, row_end = np.uint64(indptr[node]), np.uint64(indptr[node + 1])
        touched_count = 0
        for entry in range(row_start, row_end):
            other = np.uint32(labels[np.uint32(indices[entry])])
            touched[np.uint32(touched_count)] = other
            touched_count += weight_to[other] == 0
            weight_to[other] += weights[entry]
        current, degree = np.uint32(labels[node]), degrees[node]
        penalty = penalty_scale * degree
        best = current
        best_gain = weight_to[current] - penalty * (volumes[current] - degree) + MIN_GAIN * degree
        weight_to[current] = -np.inf
        for index in range(touched_count):
            other = touched[index]
            gain = weight_to[other] - penalty * volumes[other]
            weight_to[other] = 0
            if gain > best_gain:
                best, best_gain = other, gain
        weight_to[current] = 0
        if best_gain < 0 and sizes[current] > 1:
            free_count -= 1
            best = np.uint32(free_labels[free_count])
        if best == current:
            continue
        labels[node] = best
        volumes[current] -= degree
        volumes[best] += degree
        sizes[current] -= 1
        sizes[best] += 1
        free_labels[free_count] = current
        free_count += sizes[current] == 0
        for entry in range(row_start, row_end):
            other = np.uint32(indices[entry])
            if not queued[other] and labels[other] != best:
                queued[other] = True
                tail = head + queue_length
                queue[tail if tail < size else tail - size] = other
                queue_length += 1


@jit_kernel
def _refine_partition(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    penalty_scale: float,
    labels: np.ndarray,
    order: np.ndarray,
    refined: np.ndarray,
    volumes: np.ndarray,
    is_singleton: np.ndarray,
    weight_to: np.ndarray,
    touched: np.ndarray,
) -> None:
    """Split each community of `labels` into connected subcommunities, written to `refined`.

    Each node that is still a singleton joins the adjacent subcommunity with the highest positive gain.
    """
    for node in order:
        if not is_singleton[node]:
            continue
        touched_count = 0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbour = np.uint32(indices[entry])
            if labels[neighbour] == labels[node]:
                subcommunity = np.uint32(refined[neighbour])
                touched[touched_count] = subcommunity
                touched_count += weight_to[subcommunity] == 0
                weight_to[subcommunity] += weights[entry]
        best, best_gain = -1, 0.0
        for index in range(touched_count):
            subcommunity = touched[index]
            gain = weight_to[subcommunity] - penalty_scale * degrees[node] * volumes[subcommunity]
            weight_to[subcommunity] = 0
            if gain > best_gain:
                best, best_gain = subcommunity, gain
        if best >= 0:
            refined[node] = best
            volumes[best] += degrees[node]
            is_singleton[best] = False


@jit_kernel
def _fill_aggregate_graph(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    labels: np.ndarray,
    first_node: np.ndarray,
    next_node: np.ndarray,
    new_indptr: np.ndarray,
    new_indices: np.ndarray,
    new_weights: np.ndarray,
    new_degrees: np.ndarray,
    weight_to: np.ndarray,
) -> None:
    """Fill the `new_` arrays with the graph that has one node per community.

    `first_node` and `next_node` become a linked list of each community's nodes.
    """
    for node in range(len(labels) - 1, -1, -1):
        next_node[node] = first_node[labels[node]]
        first_node[labels[node]] = node
    entry_count = 0
    for community in range(len(first_node)):
        weight_to[community] = 1  # Non-zero, so that no self-loop entry is written.
        node = first_node[community]
        while node >= 0:
            new_degrees[community] += degrees[node]
            for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                other = np.uint32(labels[np.uint32(indices[entry])])
                new_indices[np.uint64(entry_count)] = other
                entry_count += weight_to[other] == 0
                weight_to[other] += weights[entry]
            node = next_node[node]
        weight_to[community] = 0
        for index in range(new_indptr[community], entry_count):
            new_weights[index] = weight_to[new_indices[index]]
            weight_to[new_indices[index]] = 0
        new_indptr[community + 1] = entry_count
