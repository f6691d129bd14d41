"""Selection of the number of communities, for methods that require it as an input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anabranch.methods.contract import Step, declare_parameter
from anabranch.methods.static.centroids import run_k_means
from anabranch.methods.static.multilevel import run_louvain
from anabranch.methods.validation import check_range, check_size
from anabranch.metrics.modularity import compute_modularity

MAX_COMMUNITIES = 100
MAX_CELLS = 2_000_000
LIMIT = f"{MAX_COMMUNITIES} communities, and {MAX_CELLS:,} nodes times communities."


@dataclass(frozen=True)
class CountParameters:
    communities: int | None = declare_parameter(
        None, "How many communities to find. Unless told, each step chooses."
    )

    def __post_init__(self) -> None:
        check_range("communities", self.communities, 1, MAX_COMMUNITIES)


def list_candidate_counts(method: str, step: Step, requested: int | None) -> range:
    """Return the `requested` count or, if it is None, the counts within 1 of Louvain's.

    Counts are capped by the node count and `MAX_COMMUNITIES`. `method` names the caller in a `LimitError`.
    """
    adjacency, radius = step.snapshot.adjacency, 0 if requested else 1
    estimate = requested or int(run_louvain(adjacency, seed=step.seed)[-1].max(initial=0)) + 1
    max_count = min(estimate + radius, MAX_COMMUNITIES, max(adjacency.size, 1))
    check_size(
        method, adjacency.size * max_count, MAX_CELLS, "nodes times communities", "dirichlet or leiden"
    )
    return range(max(min(estimate, max_count) - radius, 1), max_count + 1)


def select_by_modularity(step: Step, points_by_count: dict[int, Any]) -> tuple[int, np.ndarray]:
    """Run k-means for each count, and return the count and labels with the highest modularity."""
    labels_by_count = {
        count: run_k_means(rows, count, step.seed)[0] for count, rows in points_by_count.items()
    }
    return max(
        labels_by_count.items(),
        key=lambda item: round(compute_modularity(step.snapshot.adjacency, item[1]), 12),
    )
