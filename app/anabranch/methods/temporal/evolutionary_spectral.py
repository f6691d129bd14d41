"""Evolutionary spectral clustering.

With N = D^-½ W D^-½, it clusters the leading eigenvectors of α·N(t) + (1-α)·P. P is N(t-1), which preserves
cluster quality, or the projector onto the previous step's eigenvectors, which preserves cluster membership.
The row and column of P are zero for a new node. The first step uses N(t) alone.

Chi et al. 2007, "Evolutionary spectral clustering by incorporating temporal smoothness".
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from anabranch.methods.alignment import align_rows, find_node_indices
from anabranch.methods.blas_threads import limit_blas_threads
from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.static.model_selection import (
    LIMIT,
    CountParameters,
    list_candidate_counts,
    select_by_modularity,
)
from anabranch.methods.static.spectral import (
    compute_lowest_eigenvectors,
    normalise_embedding,
    normalise_matrix,
)
from anabranch.methods.validation import check_choice, check_range
from anabranch.snapshots.matrices import build_sparse_matrix


@dataclass(frozen=True)
class Parameters(CountParameters):
    alpha: float = declare_parameter(0.8, "The weight of this step; the rest goes to the one before.")
    preserve: str = declare_parameter(
        "membership", "membership (the last eigenvectors), or quality (the last ties)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("alpha", self.alpha, 0, 1, above=True)
        check_choice("preserve", self.preserve, ("membership", "quality"))


def detect_communities(step: Step, parameters: Parameters) -> Result:
    counts = list_candidate_counts("evolutionary-spectral", step, parameters.communities)
    vectors = compute_lowest_eigenvectors(build_smoothed_laplacian(step, parameters), counts[-1], step.seed)
    count, labels = select_by_modularity(
        step, {count: normalise_embedding(vectors, count) for count in counts}
    )
    state = {"nodes": step.snapshot.nodes, "vectors": np.ascontiguousarray(vectors[:, :count])}
    return Result(Memberships.from_labels(labels), state if parameters.preserve == "membership" else {})


@limit_blas_threads()
def build_smoothed_laplacian(step: Step, parameters: Parameters) -> LinearOperator:
    """Return I - α·N(t) - (1-α)·P as an operator, without forming the dense projector."""
    nodes, alpha = step.snapshot.nodes, parameters.alpha
    current = eye_array(len(nodes), format="csr") - alpha * normalise_matrix(
        build_sparse_matrix(step.snapshot.adjacency)
    )
    if parameters.preserve == "membership" and step.previous:
        basis = orth(align_rows(step.previous["nodes"], step.previous["vectors"], nodes))
        return aslinearoperator(current) - aslinearoperator((1 - alpha) * basis) @ aslinearoperator(basis.T)
    if parameters.preserve == "quality" and (previous := next(step.earlier(), None)):
        entries = build_sparse_matrix(previous.adjacency).tocoo()
        indices = find_node_indices(nodes, previous.nodes)
        retained = (indices[entries.row] >= 0) & (indices[entries.col] >= 0)
        past_weights = csr_array(
            (entries.data[retained], (indices[entries.row[retained]], indices[entries.col[retained]])),
            shape=current.shape,
        )
        return aslinearoperator(current - (1 - alpha) * normalise_matrix(past_weights))
    return aslinearoperator(current)


METHOD = Method(
    purpose="Spectral clustering, smoothed with the step before.",
    limit=LIMIT,
    parameters=Parameters,
    detect=detect_communities,
    temporal=True,
    inline_edge_limit=500,
)
