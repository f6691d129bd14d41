"""Walktrap: agglomerative clustering by random-walk distance (Pons and Latapy 2005).

The distance is r_ij² = Σ_k (Pᵗ_ik - Pᵗ_jk)² / d_k, for the transition matrix P and t = `walk`. Adjacent
communities are merged by Ward's criterion.
"""

from dataclasses import dataclass

from anabranch.methods.contract import Method, Result, Step, declare_parameter
from anabranch.methods.dendrogram import Cut
from anabranch.methods.igraph_conversion import convert_to_igraph
from anabranch.methods.static.dendrogram_cut import cut_dendrogram
from anabranch.methods.validation import check_range, check_size

MAX_NODES, MAX_EDGES = 10_000, 500_000


@dataclass(frozen=True)
class Parameters(Cut):
    walk: int = declare_parameter(4, "The length of the random walks.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("walk", self.walk, 1, 20)


def detect_communities(step: Step, parameters: Parameters) -> Result:
    adjacency = step.snapshot.adjacency
    check_size("walktrap", adjacency.size, MAX_NODES, "nodes", "leiden")
    check_size("walktrap", adjacency.edge_count, MAX_EDGES, "edges", "leiden")
    graph, weights = convert_to_igraph(adjacency)
    return cut_dendrogram(
        adjacency, graph.community_walktrap(weights or None, parameters.walk)[0], parameters
    )


METHOD = Method(
    purpose="Groups that trap random walks, giving a dendrogram.",
    limit=f"{MAX_NODES:,} nodes and {MAX_EDGES:,} ties.",
    parameters=Parameters,
    detect=detect_communities,
)
