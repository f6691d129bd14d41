"""Significance of modularity against the configuration model, by degree-preserving rewiring."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import process_cpu_count
from time import thread_time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from anabranch.errors import LimitError
from anabranch.jit import jit_kernel
from anabranch.metrics.modularity import compute_membership_modularity
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.matrices import compute_edge_indices

if TYPE_CHECKING:
    from anabranch.methods.contract import Memberships

# A round attempts one swap per edge, and a swap draws two edges. In a large sparse graph nearly every attempt
# succeeds, so three rounds rewire 99.7% of the edges.
SWAP_ROUNDS, LARGE_GRAPH_SWAP_ROUNDS, LARGE_GRAPH_ENTRIES = 10, 3, 200_000
MAX_THREADS = 4
MAX_REWIRED_EDGES = 100_000_000
MAX_SECONDS = 600


class Significance(NamedTuple):
    modularity: float
    null_mean: float
    null_deviation: float
    z: float | None
    """(modularity - null_mean) / null_deviation; None if all samples have the same modularity."""
    p: float
    """(1 + the number of samples with at least the observed modularity) / (1 + the number of samples)."""


def compute_significance(
    snapshot: Snapshot, detect: Callable[[Snapshot], Memberships], sample_count: int, seed: int = 0
) -> Significance:
    """Compare the modularity that `detect` reaches on `snapshot` and on `sample_count` rewired copies.

    Raises `LimitError` if the samples would exceed `MAX_REWIRED_EDGES` or an estimated `MAX_SECONDS`.
    """

    def score_graph(graph: Snapshot) -> float:
        return compute_membership_modularity(graph.adjacency, detect(graph))

    def time_observed_score() -> tuple[float, float]:
        started = thread_time()
        return score_graph(snapshot), thread_time() - started

    def score_sample(rng: np.random.Generator) -> float:
        return score_graph(rewire_snapshot(snapshot, rng))

    if sample_count * len(snapshot.weight) > MAX_REWIRED_EDGES:
        raise _build_sample_limit_error(sample_count, MAX_REWIRED_EDGES // len(snapshot.weight))
    observed, seconds = time_observed_score()
    if seconds * sample_count > MAX_SECONDS:
        seconds = time_observed_score()[1]  # The first run may include JIT compilation.
    if seconds * sample_count > MAX_SECONDS:
        raise _build_sample_limit_error(sample_count, int(MAX_SECONDS / seconds))
    with ThreadPoolExecutor(min(process_cpu_count() or 1, MAX_THREADS)) as pool:
        null_scores = np.array(list(pool.map(score_sample, np.random.default_rng(seed).spawn(sample_count))))
    mean, deviation = float(null_scores.mean()), float(null_scores.std(ddof=1))
    extreme_count = int(np.sum(null_scores >= observed - 1e-12))
    z = (observed - mean) / deviation if deviation > 1e-12 else None
    return Significance(observed, mean, deviation, z, (extreme_count + 1) / (sample_count + 1))


def _build_sample_limit_error(sample_count: int, max_samples: int) -> LimitError:
    return LimitError(
        f"{sample_count} samples of this step would take too long. "
        f"Ask for at most {max_samples}, or use a faster method."
    )


def rewire_snapshot(snapshot: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Return a copy of `snapshot` randomised by double edge swaps.

    Each node keeps its unweighted degree and its self-loop, and no parallel edge is created. Weights move
    with their edges. Directions are discarded.
    """
    adjacency = snapshot.adjacency
    rows, entry_count = adjacency.rows, len(adjacency.indices)
    indices, weights = adjacency.indices.copy(), adjacency.weights.copy()
    pairs = np.argsort(compute_edge_indices(adjacency), kind="stable").reshape(-1, 2)
    reverse = np.empty(entry_count, np.int64)
    reverse[pairs] = pairs[:, ::-1]
    round_count = LARGE_GRAPH_SWAP_ROUNDS if entry_count > LARGE_GRAPH_ENTRIES else SWAP_ROUNDS
    for _ in range(round_count if entry_count else 0):
        _swap_edges(adjacency.indptr, indices, weights, reverse, rng.integers(entry_count, size=entry_count))
    upper, loop_nodes = rows < indices, np.flatnonzero(adjacency.loops).astype(np.int32)
    source, target = np.concatenate([rows[upper], loop_nodes]), np.concatenate([indices[upper], loop_nodes])
    order = np.argsort(source.astype(np.int64) * adjacency.size + target)
    weight = np.concatenate([weights[upper], adjacency.loops[loop_nodes]])
    return Snapshot(snapshot.nodes, source[order], target[order], weight[order])


@jit_kernel
def _is_loop_or_edge(indptr: np.ndarray, indices: np.ndarray, a: int, b: int) -> bool:
    if indptr[a + 1] - indptr[a] > indptr[b + 1] - indptr[b]:
        a, b = b, a
    exists = a == b
    for entry in range(indptr[a], indptr[a + 1]):
        exists |= indices[entry] == b
    return exists


@jit_kernel
def _swap_edges(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, reverse: np.ndarray, draws: np.ndarray
) -> None:
    """For each pair of entries in `draws`, replace a-b and c-d by a-d and c-b if the graph stays simple.

    `reverse` maps each entry to the entry of the same edge in the other endpoint's row.
    """
    for index in range(0, len(draws), 2):
        entry_a, entry_c = draws[index], draws[index + 1]
        entry_b, entry_d = reverse[entry_a], reverse[entry_c]
        a, b, c, d = indices[entry_b], indices[entry_a], indices[entry_d], indices[entry_c]
        if _is_loop_or_edge(indptr, indices, a, d) or _is_loop_or_edge(indptr, indices, c, b):
            continue
        indices[entry_a], indices[entry_d], indices[entry_c], indices[entry_b] = d, a, b, c
        reverse[entry_a], reverse[entry_d], reverse[entry_c], reverse[entry_b] = (
            entry_d,
            entry_a,
            entry_b,
            entry_c,
        )
        weights[entry_d], weights[entry_b] = weights[entry_a], weights[entry_c]
