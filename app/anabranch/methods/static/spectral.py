"""Spectral clustering: k-means on the lowest K eigenvectors of a Laplacian (von Luxburg 2007).

The normalised Laplacian I - D^-½ W D^-½ relaxes the normalised cut, and the unnormalised D - W the ratio cut.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.linalg import lobpcg

from anabranch.methods.blas_threads import limit_blas_threads
from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.static.model_selection import (
    LIMIT,
    CountParameters,
    list_candidate_counts,
    select_by_modularity,
)
from anabranch.methods.validation import check_choice
from anabranch.snapshots.matrices import build_sparse_matrix, divide_safely

MAX_DENSE_NODES = 300
EXTRA_VECTORS = 4
MAX_ITERATIONS, TOLERANCE = 300, 1e-4


@dataclass(frozen=True)
class Parameters(CountParameters):
    laplacian: str = declare_parameter("normalised", "normalised (the normalised cut), or plain (D - W).")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("laplacian", self.laplacian, ("normalised", "plain"))


def detect_communities(step: Step, parameters: Parameters) -> Result:
    counts = list_candidate_counts("spectral", step, parameters.communities)
    weights = build_sparse_matrix(step.snapshot.adjacency)
    if parameters.laplacian == "plain":
        degrees = weights.sum(axis=1)
        mean_degree = degrees.mean() or 1.0
        # Jacobi preconditioning keeps high-degree nodes from slowing convergence.
        preconditioner = diags_array(divide_safely(mean_degree, degrees, 1.0))
        laplacian = (diags_array(degrees) - weights) / mean_degree
        vectors = compute_lowest_eigenvectors(laplacian, counts[-1], step.seed, preconditioner)
        points = {count: vectors[:, :count] for count in counts}
    else:
        vectors = compute_normalised_eigenvectors(weights, counts[-1], step.seed)
        points = {count: normalise_embedding(vectors, count) for count in counts}
    return Result(Memberships.from_labels(select_by_modularity(step, points)[1]))


def normalise_matrix(weights: csr_array) -> csr_array:
    """Return D^-½ W D^-½. The row and column of an isolated node are zero."""
    scale = divide_safely(1.0, np.sqrt(weights.sum(axis=1)))
    values = weights.data * np.repeat(scale, np.diff(weights.indptr)) * scale[weights.indices]
    return csr_array((values, weights.indices, weights.indptr), shape=weights.shape)


def compute_normalised_eigenvectors(weights: csr_array, count: int, seed: int) -> np.ndarray:
    return compute_lowest_eigenvectors(
        eye_array(weights.shape[0], format="csr") - normalise_matrix(weights), count, seed
    )


def normalise_embedding(vectors: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` columns with rows scaled to unit length (Ng, Jordan and Weiss 2002).

    A row that is numerically zero becomes exactly zero.
    """
    lengths = np.linalg.norm(vectors[:, :count], axis=1, keepdims=True)
    return divide_safely(vectors[:, :count], np.where(lengths > 1e-9, lengths, 0))


@limit_blas_threads()
def compute_lowest_eigenvectors(
    laplacian: Any, count: int, seed: int, preconditioner: Any = None
) -> np.ndarray:
    """Return the `count` lowest eigenvectors of a symmetric operator as columns, in ascending order.

    Large problems use LOBPCG, a block solver: each connected component repeats an eigenvalue, and Lanczos
    iteration misses repeated eigenvalues.
    """
    size, block_size = laplacian.shape[0], count + EXTRA_VECTORS
    if size <= max(MAX_DENSE_NODES, 5 * block_size):
        return np.linalg.eigh(laplacian @ np.eye(size))[1][:, :count]
    initial_vectors = np.random.default_rng(seed).standard_normal((size, block_size))
    # Non-convergence means clustered eigenvalues, and any combination of their vectors gives as good a cut.
    with warnings.catch_warnings(action="ignore"):
        values, vectors = lobpcg(
            laplacian, initial_vectors, M=preconditioner, tol=TOLERANCE, maxiter=MAX_ITERATIONS, largest=False
        )
    return vectors[:, np.argsort(values)[:count]]


METHOD = Method(
    purpose="Normalised or ratio cut by eigenvectors, on each step alone.",
    limit=LIMIT,
    parameters=Parameters,
    detect=detect_communities,
    inline_edge_limit=500,
)
