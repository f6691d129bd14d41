import networkx as nx
import pytest

from anabranch.errors import LimitError
from anabranch.methods.overlapping.cliques import find_maximal_cliques
from tests.support.graphs import (
    KARATE,
    build_random_graph,
    from_networkx,
    list_groups,
    run_method,
    sort_groups,
)


def list_community_sizes(result):
    return sorted(map(len, list_groups(result)), reverse=True)


def build_graph_with_hubs(seed):
    return nx.disjoint_union(
        build_random_graph(seed, 30, 0.15 + 0.06 * seed), nx.barabasi_albert_graph(60, 3, seed)
    )


def test_karate_maximal_clique_count():
    assert len(list_groups(run_method("cliques", KARATE, k=2))) == 36


def test_karate_percolation_community_sizes():
    assert list_community_sizes(run_method("clique-percolation", KARATE)) == [25, 6, 3]


@pytest.mark.parametrize("seed", range(6))
def test_maximal_cliques_match_networkx(seed):
    graph = build_graph_with_hubs(seed)
    graph_snapshot = from_networkx(graph)
    assert list_groups(run_method("cliques", graph_snapshot, k=2)) == sort_groups(
        c for c in nx.find_cliques(graph) if len(c) > 1
    )


@pytest.mark.parametrize("seed", range(6))
def test_percolation_matches_networkx(seed):
    graph = build_graph_with_hubs(seed)
    graph_snapshot = from_networkx(graph)
    for k in range(2, 6):
        expected = sort_groups(nx.community.k_clique_communities(graph, k))
        assert list_groups(run_method("clique-percolation", graph_snapshot, k=k)) == expected


def test_cliques_spanning_several_bitset_words():
    graph = nx.complete_graph(70)
    graph.remove_edges_from([(0, 69), (31, 32), (32, 64), (5, 40)])
    graph.add_edges_from((70, node) for node in range(0, 64, 2))
    assert list_groups(run_method("cliques", from_networkx(graph))) == sort_groups(nx.find_cliques(graph))


@pytest.mark.parametrize("min_size", [3, 31])
def test_clique_limit_applies_even_if_no_clique_reaches_min_size(min_size):
    with pytest.raises(LimitError, match="the limit is 1,000"):
        find_maximal_cliques(from_networkx(nx.turan_graph(90, 30)).adjacency, min_size, 1_000)
