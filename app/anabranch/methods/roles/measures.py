"""Similarity and distance measures by name, for nearest-neighbour queries and all-pairs distances."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from scipy.spatial.distance import squareform

from anabranch.errors import BadInputError
from anabranch.methods.contract import Step, declare_parameter
from anabranch.methods.roles import katz, profiles, rege
from anabranch.methods.validation import check_choice, check_range
from anabranch.snapshots.matrices import divide_safely

DISTANCES = {
    "hamming": profiles.compute_hamming,
    "manhattan": profiles.compute_manhattan,
    "euclidean": profiles.compute_euclidean,
    "correlation": profiles.compute_correlation_distance,
}
SIMILARITIES = {
    "common-neighbours": profiles.count_common_neighbours,
    "cosine": profiles.compute_cosine,
    "dice": profiles.compute_dice,
    "overlap": profiles.compute_overlap,
    "leicht-holme-newman": profiles.compute_leicht_holme_newman,
    "pearson": profiles.compute_pearson,
}
KATZ_MEASURES = {
    "katz": katz.compute_katz,
    "katz-normalised": katz.compute_normalised_katz,
    "katz-two-sided": katz.compute_two_sided_katz,
}
MEASURES = (*DISTANCES, *SIMILARITIES, *KATZ_MEASURES, "rege", "catrege")
UNBOUNDED = ("common-neighbours", "leicht-holme-newman", *KATZ_MEASURES)

MEASURE_HELP = f"One of: {', '.join(MEASURES)}."
CELLS_PER_CHUNK = 250_000


@dataclass(frozen=True)
class Comparison:
    measure: str = declare_parameter("cosine", MEASURE_HELP)
    directed: bool = declare_parameter(False, "Tell ties sent from ties received.")
    weighted: bool = declare_parameter(True, "Use the weights of ties.")
    convention: str = declare_parameter(
        "relaxed", "relaxed leaves a pair's own columns out of profiles; strict does not."
    )
    decay: float = declare_parameter(0.5, "For the katz measures: α, as a share of its upper bound.")
    attributes: str | None = declare_parameter(
        None, "For the katz measures: numeric attributes whose cosine replaces I."
    )
    rounds: int = declare_parameter(3, "For rege and catrege: the number of rounds.")

    def __post_init__(self) -> None:
        check_choice("measure", self.measure, MEASURES)
        check_choice("convention", self.convention, ("relaxed", "strict"))
        check_range("decay", self.decay, 0, 0.9, above=True)
        check_range("rounds", self.rounds, 1, 20)
        if self.attributes and self.measure not in KATZ_MEASURES:
            raise BadInputError(f"Only these measures take attributes: {', '.join(KATZ_MEASURES)}.")


def build_measure(step: Step, comparison: Comparison) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that maps node indices to their rows of the measure's node-by-node matrix."""
    relaxed = comparison.convention == "relaxed"
    node_profiles = profiles.Profiles.from_snapshot(
        step.snapshot, directed=comparison.directed, weighted=comparison.weighted, relaxed=relaxed
    )
    if comparison.measure in KATZ_MEASURES:
        prior = None if step.attributes is None else _build_cosine_operator(step.attributes)
        return partial(
            KATZ_MEASURES[comparison.measure], node_profiles.arcs, decay=comparison.decay, prior=prior
        )
    if comparison.measure == "rege":
        return rege.compute_rege(node_profiles.neighbourhoods.arcs, comparison.rounds).__getitem__
    if comparison.measure == "catrege":
        classes = rege.compute_catrege(node_profiles.neighbourhoods.arcs, comparison.rounds)
        return lambda nodes: (classes[:, nodes, None] == classes[:, None, :]).mean(axis=0)
    return partial((DISTANCES | SIMILARITIES)[comparison.measure], node_profiles)


def find_best_matches(
    step: Step, node: int, comparison: Comparison, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and values of up to `limit` nodes most similar to `node`, best first.

    `node` itself is excluded, as are nodes whose similarity is not positive.
    """
    values = build_measure(step, comparison)(np.array([node]))[0].round(12)
    is_distance = comparison.measure in DISTANCES
    candidates = np.flatnonzero((np.arange(len(values)) != node) & (is_distance | (values > 0)))
    best = candidates[
        np.argsort(values[candidates] if is_distance else -values[candidates], kind="stable")[:limit]
    ]
    return best, values[best]


def compute_distances(step: Step, comparison: Comparison) -> np.ndarray:
    """Return the symmetrised distances between all nodes, in SciPy's condensed form.

    A similarity s becomes 1 - s or, if it is unbounded, 1 - s / (its maximum over distinct nodes).
    """
    size, compute_rows = len(step.snapshot.nodes), build_measure(step, comparison)
    values = np.empty((size, size))
    for nodes in np.array_split(np.arange(size), size * size // CELLS_PER_CHUNK + 1):
        values[nodes] = compute_rows(nodes)
    condensed = (squareform(values, checks=False) + squareform(values.T, checks=False)) / 2
    if comparison.measure not in DISTANCES:
        condensed = 1 - divide_safely(
            condensed, condensed.max(initial=0) if comparison.measure in UNBOUNDED else 1.0
        )
    return condensed.round(12).clip(0)


def _build_cosine_operator(attributes: np.ndarray) -> LinearOperator:
    """Return the cosine similarity of the rows of `attributes` as an operator. Missing values count as 0."""
    values = np.nan_to_num(attributes)
    rows = aslinearoperator(divide_safely(values, np.linalg.norm(values, axis=1, keepdims=True)))
    return rows @ rows.T
