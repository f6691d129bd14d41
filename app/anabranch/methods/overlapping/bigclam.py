"""BigCLAM (Yang and Leskovec 2013): overlapping communities with dense overlaps.

Nodes i and j are adjacent with probability 1 - exp(-ε - F_i·F_j), for non-negative affinities F. The
candidate initial values of F are the previous step's fit and Louvain partitions at increasing resolutions.
Each is fitted with `HOLDOUT_FRACTION` of the edges held out, and the one that predicts those best is refitted
on all edges. Weights are ignored.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from anabranch.methods.alignment import align_rows
from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.overlapping.affinities import SLOTS, Affinities, fit_affinities
from anabranch.methods.overlapping.covers import cover
from anabranch.methods.static.multilevel import run_louvain
from anabranch.methods.validation import check_range, check_size
from anabranch.snapshots.graph import Adjacency
from anabranch.snapshots.matrices import (
    build_incidence_matrix,
    compute_edge_indices,
    divide_safely,
    filter_entries,
    list_edges,
)

MAX_EDGES = 5_000_000
HOLDOUT_FRACTION, MIN_EDGES_FOR_HOLDOUT = 0.1, 100
TRIAL_SWEEPS, MAX_DOUBLINGS, MAX_CONSECUTIVE_FAILURES = 8, 16, 2
DUPLICATE_JACCARD = 0.8


@dataclass(frozen=True)
class Parameters:
    communities: int | None = declare_parameter(
        None, "The most communities to find. Unless told, held-out ties choose."
    )

    def __post_init__(self) -> None:
        check_range("communities", self.communities, 1)


def detect_communities(step: Step, parameters: Parameters) -> Result:
    adjacency, nodes = step.snapshot.adjacency, step.snapshot.nodes
    edge_count = adjacency.edge_count
    check_size("bigclam", edge_count, MAX_EDGES, "edges", "leiden")
    if not edge_count:
        return Result(Memberships.from_labels(np.full(len(nodes), -1)))
    density = 2 * edge_count / (len(nodes) * (len(nodes) - 1))
    background = min(density, 1 / len(nodes))
    holdout_fraction = HOLDOUT_FRACTION if edge_count >= MIN_EDGES_FOR_HOLDOUT else 0
    held_out = np.random.default_rng(step.seed).random(edge_count) < holdout_fraction
    training = filter_entries(adjacency, ~held_out[compute_edge_indices(adjacency)])
    best, best_score, failure_count = Affinities.create_empty(len(nodes)), -np.inf, 0
    for initial in _generate_initial_values(step, training, parameters.communities):
        fit = fit_affinities(training, initial, background, TRIAL_SWEEPS)
        score = _score_held_out_edges(fit, adjacency, held_out, background)
        if score > best_score:
            best, best_score, failure_count = fit, score, 0
        elif (failure_count := failure_count + 1) == MAX_CONSECUTIVE_FAILURES:
            break
        if not held_out.any():
            break
    # The membership threshold is the affinity F at which 1 - exp(-F²) equals the (capped) graph density.
    best = _prune_affinities(
        fit_affinities(adjacency, best, background), np.sqrt(-np.log1p(-min(density, 0.2)))
    )
    is_member = best.labels >= 0
    return Result(
        cover(np.nonzero(is_member)[0], best.labels[is_member], best.values[is_member]),
        state={"nodes": nodes, "labels": best.labels, "values": best.values.astype(np.float32)},
    )


def _generate_initial_values(
    step: Step, training: Adjacency, max_communities: int | None
) -> Iterator[Affinities]:
    """Yield the previous step's F, if usable, and then the Louvain candidates.

    With `max_communities`, only the first Louvain candidate that reaches it (or else the last) is yielded,
    truncated to that count.
    """
    if step.previous and training.edge_count >= MIN_EDGES_FOR_HOLDOUT:
        previous_ids, nodes = step.previous["nodes"], step.snapshot.nodes
        values = align_rows(previous_ids, step.previous["values"], nodes).astype(np.float64)
        yield Affinities(align_rows(previous_ids, step.previous["labels"], nodes, missing=-1), values)
    candidates = _generate_louvain_initial_values(training, step.seed)
    if max_communities is None:
        yield from candidates
        return
    for initial in candidates:
        if initial.label_bound >= max_communities:
            break
    surplus = initial.labels >= max_communities
    initial.labels[surplus], initial.values[surplus] = -1, 0
    yield initial


def _generate_louvain_initial_values(adjacency: Adjacency, seed: int) -> Iterator[Affinities]:
    """Yield F for Louvain partitions at resolutions 1, 2, 4, ..., labelled by descending internal edge count.

    The members of a community of density p get the affinity √(-log(1 - p)).
    """
    size, (low, high, _) = adjacency.size, list_edges(adjacency)
    unweighted, last_count = adjacency._replace(weights=np.ones(2 * len(low)), loops=np.zeros(size)), -1
    for doublings in range(MAX_DOUBLINGS):
        labels = run_louvain(unweighted, 2.0**doublings, seed)[-1]
        sizes = np.bincount(labels)
        internal_edges = np.bincount(labels[low[labels[low] == labels[high]]], minlength=len(sizes))
        # Skip a partition whose community count has grown too little to justify another fit.
        if (count := int(np.count_nonzero(internal_edges))) <= last_count * (
            1.2 if last_count < 100 else 1.8
        ):
            continue
        initial, last_count, assigned = Affinities.create_empty(size), count, internal_edges[labels] > 0
        density = np.minimum(divide_safely(internal_edges, sizes * (sizes - 1) / 2), 0.9)
        initial.labels[assigned, 0] = np.argsort(np.argsort(-internal_edges, kind="stable"))[labels[assigned]]
        initial.values[:, 0] = np.sqrt(-np.log1p(-density))[labels]
        yield initial


def _score_held_out_edges(
    fit: Affinities, adjacency: Adjacency, held_out: np.ndarray, background: float
) -> float:
    """Return the Poisson log-likelihood of the held-out edges, over the non-edges of the training graph."""
    products = fit.compute_products(*list_edges(adjacency)[:2])
    non_edge_rate = (np.square(fit.column_sums).sum() - np.square(fit.values).sum()) / 2 - products[
        ~held_out
    ].sum()
    return float(
        np.log(-np.expm1(-background - products[held_out])).sum()
        - non_edge_rate * HOLDOUT_FRACTION / (1 - HOLDOUT_FRACTION)
    )


def _prune_affinities(fit: Affinities, threshold: float) -> Affinities:
    """Drop affinities below `threshold`, singleton communities and near-duplicates of a larger community."""
    # A node's largest affinity needs only half the threshold, or low-degree nodes would be unassigned.
    is_member = fit.values >= fit.values.max(axis=1, keepdims=True).clip(threshold / 2, threshold)
    node, label = np.nonzero(is_member)[0], fit.labels[is_member]
    incidence = build_incidence_matrix(Memberships(node, label, fit.values[is_member]), len(is_member))
    sizes, shared = np.bincount(label), (incidence.T @ incidence).tocoo()
    a, b = shared.row, shared.col
    is_duplicate = shared.data >= DUPLICATE_JACCARD * (sizes[a] + sizes[b] - shared.data)
    retained = sizes > 1
    retained[a[is_duplicate & ((sizes[a] < sizes[b]) | ((sizes[a] == sizes[b]) & (a > b)))]] = False
    mask = retained[label]
    node, pruned = node[mask], Affinities.create_empty(len(is_member))
    slot = np.arange(len(node)) - np.searchsorted(node, node)
    pruned.labels[node, slot] = (np.cumsum(retained) - 1)[label[mask]]
    pruned.values[node, slot] = fit.values[is_member][mask]
    return pruned


METHOD = Method(
    purpose="Overlapping communities in large networks, each step starting from the last.",
    limit=f"{MAX_EDGES:,} ties; a node is in at most {SLOTS} communities.",
    parameters=Parameters,
    detect=detect_communities,
    temporal=True,
    overlapping=True,
)
