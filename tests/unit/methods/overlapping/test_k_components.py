from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from tests.support.graphs import (
    KARATE,
    build_clique,
    from_networkx,
    list_groups,
    run_method,
    sort_groups,
)


def list_community_sizes(result):
    return sorted(map(len, list_groups(result)), reverse=True)


def test_karate_k_component_sizes():
    assert list_community_sizes(run_method("k-components", KARATE, k=3)) == [18, 5]
    assert list_community_sizes(run_method("k-components", KARATE, k=4)) == [10]


def find_k_components_by_brute_force(graph, k):
    if len(graph) <= k:
        return []
    for cut in (cut for size in range(k) for cut in combinations(graph, size)):
        sides = list(nx.connected_components(graph.subgraph(set(graph) - set(cut))))
        if len(sides) > 1:
            parts = (nx.k_core(graph.subgraph({*side, *cut}).copy(), k) for side in sides)
            return [component for part in parts for component in find_k_components_by_brute_force(part, k)]
    return [set(graph)]


@pytest.mark.parametrize("seed", range(12))
def test_k_components_match_brute_force(seed):
    rng, graph = np.random.default_rng(seed), nx.empty_graph(16)
    for _ in range(6):
        graph.add_edges_from(build_clique(rng.choice(16, rng.integers(2, 6), replace=False).tolist()))
    for k in range(1, 5):
        expected = sort_groups(find_k_components_by_brute_force(graph, k))
        assert list_groups(run_method("k-components", from_networkx(graph), k=k)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_biconnected_components_match_networkx(seed):
    graph = nx.random_geometric_graph(300, 0.075, seed=seed)
    expected = sort_groups(part for part in nx.biconnected_components(graph) if len(part) > 2)
    assert list_groups(run_method("k-components", from_networkx(graph), k=2)) == expected
