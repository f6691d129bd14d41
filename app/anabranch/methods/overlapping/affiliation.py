"""The community-affiliation graph model (Yang and Leskovec 2012), the discrete predecessor of BigCLAM.

Two nodes are adjacent with probability 1 - Π_c (1 - p_c), over the communities c that they share, or with
probability ε if they share none. Weights, directions and self-loops are ignored.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import xlog1py, xlogy

from anabranch.methods.contract import Memberships
from anabranch.snapshots.graph import Adjacency, Snapshot
from anabranch.snapshots.matrices import build_incidence_matrix, divide_safely, list_edges

MAX_PROBABILITY = 1 - 1e-12
ROWS_PER_CHUNK = 256


class Affiliation(NamedTuple):
    chances: np.ndarray
    """The edge probabilities p_c, indexed by label."""
    background: float
    """The edge probability ε of nodes that share no community."""


class _PairCounts(NamedTuple):
    """The sufficient statistics of a graph and a cover."""

    shared: csr_array  # Internal edges by communities: 1 where the community contains both endpoints.
    non_edges: np.ndarray  # The number of non-adjacent pairs in each community.
    external_edges: int
    external_pairs: int


def sample(memberships: Memberships, size: int, model: Affiliation, seed: int = 0) -> Snapshot:
    """Draw a graph of `size` nodes from `model`, in time proportional to its number of edges."""
    rng, incidence = np.random.default_rng(seed), build_incidence_matrix(memberships, size)
    by_label = incidence.T.tocsr()
    pairs = _sample_pairs(np.arange(size), model.background, rng)
    edges = [pairs[:, incidence[pairs[0]].multiply(incidence[pairs[1]]).sum(axis=1) == 0]]
    for start, end, probability in zip(by_label.indptr, by_label.indptr[1:], model.chances, strict=False):
        edges.append(_sample_pairs(by_label.indices[start:end], probability, rng))
    source, target = np.unique(np.hstack(edges), axis=1).astype(np.int32)
    return Snapshot(np.arange(size, dtype=np.int32), source, target, np.ones(len(source)))


def log_likelihood(adjacency: Adjacency, memberships: Memberships, model: Affiliation) -> float:
    """Return Σ_edges log P_ij + Σ_non-edges log(1 - P_ij) under `model`."""
    counts = _count_pairs(adjacency, memberships)
    internal = _compute_internal_likelihood(-np.log1p(-np.minimum(model.chances, MAX_PROBABILITY)), counts)[0]
    non_edges = counts.external_pairs - counts.external_edges
    return float(
        internal + xlogy(counts.external_edges, model.background) + xlog1py(non_edges, -model.background)
    )


def fit(adjacency: Adjacency, memberships: Memberships) -> Affiliation:
    """Return the maximum-likelihood model for a fixed cover.

    The log-likelihood is concave in the rates -log(1 - p_c), and is maximised by L-BFGS-B. ε is the density
    of the pairs that share no community. A community without edges gets p_c = 0.
    """
    counts = _count_pairs(adjacency, memberships)
    background = float(divide_safely(counts.external_edges, counts.external_pairs))
    edge_counts = counts.shared.sum(axis=0)
    if not edge_counts.any():
        return Affiliation(np.zeros(len(edge_counts)), background)
    # Scaling each rate by its estimate without overlap, and by √edges, improves the conditioning.
    initial_rates = -np.log1p(
        -np.minimum(divide_safely(edge_counts, edge_counts + counts.non_edges), MAX_PROBABILITY)
    )
    scale = np.sqrt(np.maximum(edge_counts, 1))

    def compute_loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = _compute_internal_likelihood(scaled * initial_rates / scale, counts)
        return -value, -gradient * initial_rates / scale

    bounds = np.column_stack([1e-9 * scale, scale])
    optimum = minimize(
        compute_loss, scale, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}
    )
    return Affiliation(-np.expm1(-optimum.x * initial_rates / scale), background)


def _compute_internal_likelihood(rates: np.ndarray, counts: _PairCounts) -> tuple[float, np.ndarray]:
    """Return the log-likelihood of the pairs that share a community, and its gradient in `rates`."""
    probabilities = -np.expm1(-(counts.shared @ rates))
    with np.errstate(divide="ignore"):
        value = np.log(probabilities).sum() - rates @ counts.non_edges
    return float(value), counts.shared.T @ divide_safely(1 - probabilities, probabilities) - counts.non_edges


def _count_pairs(adjacency: Adjacency, memberships: Memberships) -> _PairCounts:
    size, (low, high, _) = adjacency.size, list_edges(adjacency)
    incidence = build_incidence_matrix(memberships, size)
    shared, sizes = incidence[low].multiply(incidence[high]).tocsr(), incidence.sum(axis=0)
    is_internal = np.diff(shared.indptr) > 0
    non_edges = sizes * (sizes - 1) / 2 - shared.sum(axis=0)
    return _PairCounts(
        shared[is_internal],
        non_edges,
        int((~is_internal).sum()),
        size * (size - 1) // 2 - _count_internal_pairs(incidence),
    )


def _count_internal_pairs(incidence: csr_array) -> int:
    """Return the number of node pairs that share a community. Equal rows are grouped by a 64-bit hash."""
    label_hashes = np.random.default_rng(0).integers(2**64, size=incidence.shape[1], dtype=np.uint64)
    _, first, counts = np.unique(
        incidence.astype(np.uint64) @ label_hashes, return_index=True, return_counts=True
    )
    distinct_rows = incidence[first]
    by_label, ordered_pairs = distinct_rows.T.tocsr(), 0
    for start in range(0, len(first), ROWS_PER_CHUNK):
        chunk = slice(start, start + ROWS_PER_CHUNK)
        ordered_pairs += int(counts[chunk] @ ((distinct_rows[chunk] @ by_label).sign() @ counts))
    return (ordered_pairs - int(np.count_nonzero(np.diff(incidence.indptr)))) // 2


def _sample_pairs(nodes: np.ndarray, probability: float, rng: np.random.Generator) -> np.ndarray:
    """Sample each pair of the sorted `nodes` with `probability`. Return an array of shape (2, pairs)."""
    pair_count = len(nodes) * (len(nodes) - 1) // 2
    pair_index = rng.choice(pair_count, rng.binomial(pair_count, probability), replace=False)
    high = ((1 + np.sqrt(1 + 8 * pair_index)) // 2).astype(np.int64)
    return nodes[np.stack([pair_index - high * (high - 1) // 2, high])]
