"""Agglomerative clustering of the pairwise distances between nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy

from anabranch.methods.contract import Step, declare_parameter
from anabranch.methods.dendrogram import Cut
from anabranch.methods.roles import rege
from anabranch.methods.roles.measures import Comparison, compute_distances
from anabranch.methods.validation import check_choice, check_size

MAX_NODES, MAX_EDGES = 5_000, 500_000
LIMIT = f"{MAX_NODES:,} nodes and {MAX_EDGES:,} ties; with rege, {rege.MAX_EDGES:,} ties."
LINKAGE_HELP = "The distance between two groups: single, complete or average."


@dataclass(frozen=True)
class LinkageParameters(Comparison, Cut):
    linkage: str = declare_parameter("complete", LINKAGE_HELP)

    def __post_init__(self) -> None:
        Comparison.__post_init__(self)
        Cut.__post_init__(self)
        check_choice("linkage", self.linkage, ("single", "complete", "average"))


class Dendrogram(NamedTuple):
    distances: np.ndarray
    merges: np.ndarray
    heights: np.ndarray
    metrics: dict[str, float]
    """The cophenetic correlation, unless all heights are equal. It is near 1 for hierarchical distances."""


def build_dendrogram(method: str, step: Step, parameters: LinkageParameters) -> Dendrogram:
    """Cluster the nodes of `step`. `method` names the caller in a `LimitError`."""
    alternative = "leiden, or the query `similar`,"
    check_size(method, len(step.snapshot.nodes), MAX_NODES, "nodes", alternative)
    check_size(method, step.snapshot.adjacency.edge_count, MAX_EDGES, "edges", alternative)
    if len(step.snapshot.nodes) < 2:
        return Dendrogram(np.empty(0), np.empty((0, 2), np.int32), np.empty(0), {})
    distances = compute_distances(step, parameters)
    linkage_matrix = hierarchy.linkage(distances, parameters.linkage)
    metrics = {}
    if np.ptp(linkage_matrix[:, 2]) > 1e-9:
        correlation = float(np.corrcoef(distances, hierarchy.cophenet(linkage_matrix))[0, 1])
        metrics["cophenetic_correlation"] = round(correlation, 9)
    return Dendrogram(distances, linkage_matrix[:, :2].astype(np.int32), linkage_matrix[:, 2].copy(), metrics)
