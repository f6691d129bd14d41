"""Greedy modularity maximisation (Clauset, Newman and Moore 2004).

Starting from singletons, it merges the adjacent communities a, b with the largest ΔQ = w_ab / m - d_a·d_b /
2m², where w_ab is the weight between them, d the degree sums and m the total weight.
"""

from anabranch.methods.contract import Method, Result, Step
from anabranch.methods.dendrogram import Cut
from anabranch.methods.igraph_conversion import convert_to_igraph
from anabranch.methods.static.dendrogram_cut import cut_dendrogram
from anabranch.methods.validation import check_size

MAX_NODES, MAX_EDGES = 30_000, 1_000_000


def detect_communities(step: Step, cut: Cut) -> Result:
    adjacency = step.snapshot.adjacency
    check_size("fast-greedy", adjacency.size, MAX_NODES, "nodes", "leiden")
    check_size("fast-greedy", adjacency.edge_count, MAX_EDGES, "edges", "leiden")
    graph, weights = convert_to_igraph(adjacency, loops=True)
    return cut_dendrogram(adjacency, graph.community_fastgreedy(weights or None)[0], cut)


METHOD = Method(
    purpose="Greedy modularity, giving a dendrogram.",
    limit=f"{MAX_NODES:,} nodes and {MAX_EDGES:,} ties.",
    parameters=Cut,
    detect=detect_communities,
)
