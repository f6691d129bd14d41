"""A block model for each step, with a Dirichlet prior centred on the previous step's memberships.

W(t), scaled to sum 1, is multinomial with Φ = X Λ Xᵀ, where X's columns and Λ's diagonal sum to 1. With
J = X Λ and ν = (1-α)/α, the fit maximises

    L = Σ_ij W_ij log Φ_ij + ν Σ_ik J(t-1)_ik log J_ik

which minimises α·KL(W ‖ Φ) + (1-α)·KL(J(t-1) ‖ J). The published text lacks its equations, so this is a
reconstruction, solved as in Lin et al. 2009, "Analyzing communities and their evolutions in dynamic social
networks" (FacetNet).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from anabranch.jit import jit_kernel
from anabranch.methods.alignment import align_rows
from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.static.centroids import run_k_means
from anabranch.methods.static.model_selection import LIMIT, CountParameters, list_candidate_counts
from anabranch.methods.static.spectral import compute_normalised_eigenvectors, normalise_embedding
from anabranch.methods.validation import check_range
from anabranch.metrics.modularity import compute_soft_modularity
from anabranch.snapshots.matrices import build_sparse_matrix, divide_safely

# Multiplicative updates never change a zero, so this fraction of each initial row is distributed uniformly.
SMOOTHING = 0.1
MAX_ITERATIONS, TOLERANCE = 300, 1e-6
FLOOR = 1e-100
# The gain in soft modularity that a candidate needs to replace an earlier one, such as the warm start.
MIN_GAIN = 1e-3


@dataclass(frozen=True)
class Parameters(CountParameters):
    alpha: float = declare_parameter(
        0.8, "The weight of this step's ties; the rest goes to the last memberships."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("alpha", self.alpha, 0, 1, above=True)


def detect_communities(step: Step, parameters: Parameters) -> Result:
    """Fit J from each initial value and keep the fit with the highest soft modularity.

    Z(t) is J with normalised rows. Departed nodes are dropped from the prior, and new nodes have none.
    """
    nodes, weights = step.snapshot.nodes, build_sparse_matrix(step.snapshot.adjacency)
    weights = weights / (weights.sum() or 1.0)
    prior = np.zeros((len(nodes), 0))
    if step.previous:
        prior = align_rows(step.previous["nodes"], step.previous["joint"], nodes)
        prior = prior[:, prior.any(axis=0)]
    joint, best_score = prior, -np.inf
    for initial, aligned_prior in _generate_initial_values(step, weights, prior, parameters.communities):
        fitted = fit_joint(
            weights, initial, divide_safely(aligned_prior, aligned_prior.sum()), parameters.alpha
        )
        score = compute_soft_modularity(weights, _normalise_rows(fitted))
        if score > best_score + MIN_GAIN:
            joint, best_score = fitted, score
    membership_matrix = _normalise_rows(joint)
    return Result(
        Memberships.from_labels(membership_matrix.argmax(axis=1), membership_matrix.max(axis=1)),
        state={"nodes": nodes, "joint": joint},
        figures={"soft_modularity": best_score},
    )


def fit_joint(weights: csr_array, initial: np.ndarray, prior: np.ndarray, alpha: float) -> np.ndarray:
    """Return J at a local maximum of L, iterating from `initial`. `prior` sums to 1 or is all zero."""
    previous_objective = -np.inf
    for joint, objective in islice(iterate_updates(weights, initial, prior, alpha), MAX_ITERATIONS):  # noqa: B007
        if objective - previous_objective < TOLERANCE:
            break
        previous_objective = objective
    return joint


def iterate_updates(
    weights: csr_array, initial: np.ndarray, prior: np.ndarray, alpha: float
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield (J, L) for each iteration, indefinitely. L is non-decreasing."""
    smoothed = (1 - SMOOTHING) * _normalise_rows(initial) + SMOOTHING / initial.shape[1]
    joint = np.ascontiguousarray(smoothed * weights.sum(axis=1)[:, None] + FLOOR)
    arrays = weights.indptr.astype(np.int64), weights.indices.astype(np.int32), weights.data
    prior, sums = np.ascontiguousarray(prior), np.empty((3, initial.shape[1]))
    while True:
        next_joint = np.zeros_like(joint)
        yield joint, _update_joint(*arrays, joint, prior, alpha, next_joint, sums)
        joint = next_joint


def _normalise_rows(joint: np.ndarray) -> np.ndarray:
    return divide_safely(joint, joint.sum(axis=1, keepdims=True), 1 / joint.shape[1])


def _generate_initial_values(
    step: Step, weights: csr_array, prior: np.ndarray, requested: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield initial values of J, each with `prior` aligned to its columns.

    The first is J(t-1), unless its community count conflicts with `requested`. The others are spectral
    clusterings, which are skipped if J(t-1) has the requested count.
    """
    previous_count = prior.shape[1]
    counts = list_candidate_counts("kl-spec", step, requested)
    if previous_count in counts or (previous_count and not requested):
        yield prior, prior
    if requested and previous_count in counts:
        return
    vectors = compute_normalised_eigenvectors(weights, counts[-1], step.seed)
    for count in counts:
        initial = np.eye(count)[run_k_means(normalise_embedding(vectors, count), count, step.seed)[0]]
        new, old = linear_sum_assignment(initial.T @ prior, maximize=True)
        aligned_prior = np.zeros_like(initial)
        aligned_prior[:, new] = prior[:, old]
        yield initial, aligned_prior


@jit_kernel
def _update_joint(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    joint: np.ndarray,
    prior: np.ndarray,
    alpha: float,
    next_joint: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Write the next iterate to `next_joint`, which must be zero, and return L at `joint`.

        N = J ∘ ((W / Φ) X)
        X ∝ 2α·N + (1-α)·J(t-1)
        diag Λ ∝ column sums of α·N + (1-α)·J(t-1)

    Φ is evaluated only on the edges.
    """
    node_count, community_count = joint.shape
    inverse, column_sums, masses = sums[0], sums[1], sums[2]
    sums.fill(0)
    for i in range(node_count):
        for k in range(community_count):
            inverse[k] += joint[i, k]
    for k in range(community_count):
        inverse[k] = 1 / inverse[k]
    objective, total = 0.0, 0.0
    for i in range(node_count):
        for entry in range(indptr[i], indptr[i + 1]):
            j, probability = indices[entry], 0.0
            for k in range(community_count):
                probability += joint[i, k] * inverse[k] * joint[j, k]
            objective += weights[entry] * np.log(probability)
            ratio = weights[entry] / probability
            for k in range(community_count):
                next_joint[i, k] += ratio * joint[j, k]
        for k in range(community_count):
            data_term = alpha * next_joint[i, k] * inverse[k] * joint[i, k]
            prior_term = (1 - alpha) * prior[i, k]
            if prior_term > 0:
                objective += prior_term / alpha * np.log(joint[i, k])
            next_joint[i, k] = 2 * data_term + prior_term + FLOOR
            column_sums[k] += next_joint[i, k]
            masses[k] += data_term + prior_term + FLOOR
            total += data_term + prior_term + FLOOR
    for i in range(node_count):
        for k in range(community_count):
            next_joint[i, k] *= masses[k] / (column_sums[k] * total)
    return objective


METHOD = Method(
    purpose="The published model: a block model with a Dirichlet prior on the last memberships.",
    limit=LIMIT,
    parameters=Parameters,
    detect=detect_communities,
    temporal=True,
    inline_edge_limit=500,
)
