"""Katz similarity: two nodes are similar if one is adjacent to nodes that are similar to the other.

Each measure is a power series, evaluated only for the rows of `nodes`. `decay`, in (0, 1), is α as a fraction
of the bound below which the series converges. `prior`, if not None, replaces I with an external symmetric
similarity, as a matrix or an operator. See Newman 2018, "Networks", section 7.6.
"""

from math import ceil, log
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import svds

from anabranch.methods.blas_threads import limit_blas_threads
from anabranch.snapshots.matrices import divide_safely

PRECISION = 1e-10
MAX_DENSE_NODES = 100


def compute_katz(arcs: csr_array, nodes: np.ndarray, decay: float, prior: Any = None) -> np.ndarray:
    """Solve σ = αAσ + I, with α = decay / ‖A‖₂."""
    return _apply_prior(prior, _sum_walks(arcs * (decay / compute_spectral_norm(arcs)), nodes, decay)).T


def compute_normalised_katz(
    arcs: csr_array, nodes: np.ndarray, decay: float, prior: Any = None
) -> np.ndarray:
    """Solve σ = (D - αA)⁻¹D, with α = `decay`. Unlike `compute_katz`, it does not favour high degrees."""
    transition = diags_array(divide_safely(decay, arcs.sum(axis=1))) @ arcs
    return _apply_prior(prior, _sum_walks(transition, nodes, decay)).T


def compute_two_sided_katz(arcs: csr_array, nodes: np.ndarray, decay: float, prior: Any = None) -> np.ndarray:
    """Solve σ = αAσAᵀ + I, with α = decay / ‖A‖₂²: nodes are similar if their neighbours are similar."""
    forward = arcs * (np.sqrt(decay) / compute_spectral_norm(arcs))
    backward, powers = forward.T.tocsr(), [_build_unit_vectors(arcs.shape[0], nodes)]
    for _ in range(_count_terms(decay)):
        powers.append(backward @ powers[-1])
    total = np.zeros_like(powers[0])
    while powers:
        total = forward @ total + _apply_prior(prior, powers.pop())
    return total.T


@limit_blas_threads()
def compute_spectral_norm(arcs: csr_array) -> float:
    """Return ‖A‖₂: λ_max for an undirected graph, an upper bound for a directed one, and 1 without edges."""
    if not arcs.nnz:
        return 1.0
    if arcs.shape[0] <= MAX_DENSE_NODES:
        return float(np.linalg.norm(arcs.toarray(), 2))
    norm = svds(arcs, 1, v0=np.ones(arcs.shape[0]), tol=1e-7, return_singular_vectors=False)[0]
    return float(f"{norm:.10g}")  # The solver's random restarts change the last digits.


def _count_terms(decay: float) -> int:
    """Return the smallest k for which the geometric tail decayᵏ / (1 - decay) is at most `PRECISION`."""
    return ceil(log(PRECISION * (1 - decay)) / log(decay))


def _build_unit_vectors(size: int, nodes: np.ndarray) -> np.ndarray:
    return (np.arange(size)[:, None] == nodes).astype(np.float64)


def _sum_walks(transition: csr_array, nodes: np.ndarray, decay: float) -> np.ndarray:
    """Return the rows `nodes` of Σ_k transitionᵏ, as columns."""
    backward, unit_vectors = transition.T.tocsr(), _build_unit_vectors(transition.shape[0], nodes)
    total = unit_vectors
    for _ in range(_count_terms(decay)):
        total = backward @ total + unit_vectors
    return total


def _apply_prior(prior: Any, columns: np.ndarray) -> np.ndarray:
    return columns if prior is None else prior @ columns
