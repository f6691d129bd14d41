"""Divisive clustering by edge betweenness (Girvan and Newman 2002).

It repeatedly removes the edge with the highest betweenness divided by weight, and recomputes the betweenness.
The splits, reversed, form a dendrogram. Self-loops are ignored. The cost is O(n·m·(n + m)).
"""

from anabranch.methods.contract import Method, Result, Step
from anabranch.methods.dendrogram import Cut
from anabranch.methods.igraph_conversion import convert_to_igraph
from anabranch.methods.static.dendrogram_cut import cut_dendrogram
from anabranch.methods.validation import check_size

MAX_OPERATIONS = 20_000_000_000


def detect_communities(step: Step, cut: Cut) -> Result:
    adjacency = step.snapshot.adjacency
    operation_count = adjacency.size * (adjacency.size + adjacency.edge_count) * adjacency.edge_count
    check_size(
        "girvan-newman",
        operation_count,
        MAX_OPERATIONS,
        "nodes × edges × (nodes + edges)",
        "fast-greedy or leiden",
    )
    graph, weights = convert_to_igraph(adjacency)
    return cut_dendrogram(adjacency, graph.community_edge_betweenness(False, weights or None)[0], cut)


METHOD = Method(
    purpose="Split the network at its bridges, giving a dendrogram and its modularity curve.",
    limit="About 1,000 nodes with 4,000 ties.",
    parameters=Cut,
    detect=detect_communities,
    inline_edge_limit=500,
)
