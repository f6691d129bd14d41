import networkx as nx
import numpy as np
import pytest

from anabranch.methods.dendrogram import compute_cluster_labels
from anabranch.metrics.modularity import compute_membership_modularity
from tests.support.graphs import (
    BARBELL,
    KARATE,
    build_random_graph,
    from_networkx,
    list_groups,
    run_method,
    sort_groups,
)


def test_barbell_modularity():
    for name in ("girvan-newman", "fast-greedy"):
        assert compute_membership_modularity(
            BARBELL.adjacency, run_method(name, BARBELL).memberships
        ) == pytest.approx(5 / 14)


@pytest.mark.parametrize(
    ("name", "count", "score"),
    [("girvan-newman", 5, 0.4013), ("fast-greedy", 3, 0.3807), ("walktrap", 5, 0.3532)],
)
def test_karate_default_cut_matches_reference_values(name, count, score):
    result = run_method(name, KARATE)
    assert len(list_groups(result)) == count
    assert compute_membership_modularity(KARATE.adjacency, result.memberships) == pytest.approx(
        score, abs=5e-5
    )


@pytest.mark.parametrize("name", ["girvan-newman", "fast-greedy", "walktrap"])
def test_communities_parameter_sets_cut(name):
    assert len(list_groups(run_method(name, KARATE, communities=2))) == 2


def build_graph_with_distinct_weights(seed):
    graph, rng = nx.connected_watts_strogatz_graph(16, 4, 0.3, seed=seed), np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {edge: 1 + rng.random() for edge in graph.edges}, "weight")
    return graph


@pytest.mark.parametrize("seed", range(4))
def test_girvan_newman_matches_networkx(seed):
    def find_most_central_edge(graph):
        betweenness = nx.edge_betweenness_centrality(graph)
        return max(betweenness, key=lambda edge: betweenness[edge] / graph.edges[edge]["weight"])

    graph = build_graph_with_distinct_weights(seed)
    merges = run_method("girvan-newman", from_networkx(graph)).details["merges"]
    for parts in nx.community.girvan_newman(graph, find_most_central_edge):
        assert list_groups(compute_cluster_labels(16, merges[: 16 - len(parts)])) == sort_groups(parts)


@pytest.mark.parametrize("seed", range(4))
def test_fast_greedy_matches_networkx(seed):
    graph = build_graph_with_distinct_weights(seed)
    expected = nx.community.greedy_modularity_communities(graph, "weight")
    assert list_groups(run_method("fast-greedy", from_networkx(graph))) == sort_groups(expected)


@pytest.mark.parametrize("name", ["girvan-newman", "fast-greedy", "walktrap", "hierarchical"])
def test_modularity_curve_matches_networkx(name):
    graph = nx.disjoint_union(build_random_graph(3, 14, 0.3, weighted=True, loops=True), nx.path_graph(3))
    details = run_method(name, from_networkx(graph)).details
    cuts = [
        list_groups(compute_cluster_labels(17, details["merges"][:merge_count]))
        for merge_count in range(len(details["merges"]) + 1)
    ]
    assert details["modularity"] == pytest.approx([nx.community.modularity(graph, cut) for cut in cuts])


def test_cophenetic_correlation_distinguishes_hierarchy_from_noise():
    nested, noise = from_networkx(nx.ring_of_cliques(6, 6)), from_networkx(build_random_graph(0, 60, 0.2))
    assert run_method("hierarchical", nested).figures["cophenetic_correlation"] > 0.95
    assert run_method("hierarchical", noise).figures["cophenetic_correlation"] < 0.6
