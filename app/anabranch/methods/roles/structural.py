"""Structural equivalence: positions whose members have the same neighbours (Lorrain and White 1971)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from anabranch.methods.contract import Method, Result, Step, declare_parameter
from anabranch.methods.dendrogram import compute_cluster_labels, find_unambiguous_cuts
from anabranch.methods.roles.linkage import LIMIT, Dendrogram, LinkageParameters, build_dendrogram
from anabranch.methods.roles.measures import MEASURE_HELP
from anabranch.methods.static.dendrogram_cut import cut_dendrogram
from anabranch.snapshots.matrices import divide_safely

MAX_COARSE_CUTS = 20


@dataclass(frozen=True)
class Parameters(LinkageParameters):
    measure: str = declare_parameter("manhattan", MEASURE_HELP)


def detect_positions(
    step: Step, parameters: LinkageParameters, method: str = "structural-equivalence"
) -> Result:
    """Cluster the nodes and, unless `parameters` sets a cut, cut at the highest silhouette.

    Modularity is unsuitable here, because it rewards edges inside a position.
    """
    dendrogram, node_count = build_dendrogram(method, step, parameters), len(step.snapshot.nodes)
    if parameters.count_merges(node_count, dendrogram.heights) is None and node_count > 1:
        parameters = replace(
            parameters, communities=node_count - _find_best_silhouette_cut(dendrogram, node_count)
        )
    return cut_dendrogram(
        step.snapshot.adjacency, dendrogram.merges, parameters, dendrogram.heights, dendrogram.metrics
    )


def _find_best_silhouette_cut(dendrogram: Dendrogram, node_count: int) -> int:
    """Return the merge count of the best cut among exact equivalence and the `MAX_COARSE_CUTS` coarsest."""
    cuts, distances = find_unambiguous_cuts(dendrogram.heights).tolist(), squareform(dendrogram.distances)
    candidates = sorted({cuts[0], *cuts[-MAX_COARSE_CUTS:]})
    return max(
        candidates,
        key=lambda merge_count: round(
            compute_silhouette(
                distances, compute_cluster_labels(node_count, dendrogram.merges[:merge_count])
            ),
            12,
        ),
    )


def compute_silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean over the nodes of (b - a) / max(a, b) (Rousseeuw 1987).

    a is a node's mean distance to the rest of its cluster, and b its smallest mean distance to another
    cluster. A singleton scores 0, as does a partition with one cluster.
    """
    nodes, sizes = np.arange(len(labels)), np.bincount(labels)
    if len(sizes) < 2:
        return 0.0
    sums = csr_array((np.ones(len(labels)), (labels, nodes))) @ distances
    within = divide_safely(sums[labels, nodes], sizes[labels] - 1)
    sums[labels, nodes] = np.inf
    nearest = (sums / sizes[:, None]).min(axis=0)
    return float(np.mean(divide_safely(nearest - within, np.maximum(within, nearest)) * (sizes[labels] > 1)))


METHOD = Method(
    purpose="Positions whose members are tied to the same others.",
    limit=LIMIT,
    parameters=Parameters,
    detect=detect_positions,
)
