"""k-means on the rows of the adjacency matrix, or on numeric attributes of the nodes."""

from dataclasses import dataclass

import numpy as np

from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.static.centroids import run_k_means
from anabranch.methods.static.model_selection import (
    LIMIT,
    MAX_CELLS,
    CountParameters,
    list_candidate_counts,
    select_by_modularity,
)
from anabranch.methods.validation import check_size
from anabranch.snapshots.matrices import build_sparse_matrix, divide_safely

MAX_CANDIDATE_COUNT = 10


@dataclass(frozen=True)
class Parameters(CountParameters):
    attributes: str | None = declare_parameter(
        None, "Numeric node attributes to use instead of ties, with commas."
    )
    scaled: bool = declare_parameter(
        True, "Scale rows of ties to unit length, or attributes to unit variance."
    )


def detect_communities(step: Step, parameters: Parameters) -> Result:
    if step.attributes is not None:
        return Result(Memberships.from_labels(_cluster_attributes(step.attributes, step.seed, parameters)))
    rows = build_sparse_matrix(step.snapshot.adjacency)
    if parameters.scaled:
        rows = rows.multiply(divide_safely(1.0, np.sqrt(rows.power(2).sum(axis=1)))[:, None]).tocsr()
    counts = list_candidate_counts("k-means", step, parameters.communities)
    return Result(Memberships.from_labels(select_by_modularity(step, dict.fromkeys(counts, rows))[1]))


def _cluster_attributes(attributes: np.ndarray, seed: int, parameters: Parameters) -> np.ndarray:
    """Return a label for each row of `attributes`, or -1 for a row with a missing value.

    Unless `communities` is set, the count k maximises the Caliński-Harabasz index ((T - W) / (k - 1)) / (W /
    (n - k)), for the total and within-cluster sums of squares T and W.
    """
    complete = np.isfinite(attributes).all(axis=1)
    labels, points = np.where(complete, 0, -1), attributes[complete]
    point_count, max_count = len(points), parameters.communities or MAX_CANDIDATE_COUNT
    check_size("k-means", point_count * max_count, MAX_CELLS, "nodes times communities", "fewer communities")
    if not point_count:
        return labels
    points = divide_safely(points - points.mean(axis=0), points.std(axis=0) if parameters.scaled else 1.0)
    total_inertia, best_score = np.square(points).sum(), -1.0
    for count in [max_count] if parameters.communities else range(2, min(max_count, point_count // 2) + 1):
        candidate, inertia = run_k_means(points, count, seed)
        score = (
            (total_inertia - inertia)
            * max(point_count - count, 0)
            / (max(count - 1, 1) * (inertia + 1e-12 * total_inertia) or 1)
        )
        if score > best_score:
            labels[complete], best_score = candidate, score
    return labels


METHOD = Method(
    purpose="Groups of nodes with similar ties or similar numeric attributes.",
    limit=LIMIT,
    parameters=Parameters,
    detect=detect_communities,
)
