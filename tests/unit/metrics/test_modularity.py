import networkx as nx
import numpy as np
import pytest

from anabranch.methods.overlapping.covers import cover, flattened
from anabranch.metrics.modularity import compute_membership_modularity, compute_modularity
from tests.support.graphs import build_graph, build_random_graph, from_networkx, list_groups


def test_self_loop_adds_two_to_degree():
    graph = build_graph([(0, 0), (0, 1), (1, 2), (2, 3)])
    assert compute_modularity(graph.adjacency, np.array([0, 0, 1, 1])) == pytest.approx(0.21875)


@pytest.mark.parametrize("seed", range(4))
def test_modularity_matches_networkx_with_unassigned_nodes_as_singletons(seed):
    graph = build_random_graph(seed, weighted=True, loops=True)
    labels = np.random.default_rng(seed).integers(-1, 4, 24)
    parts = list_groups(np.where(labels < 0, 10 + np.arange(24), labels))
    assert compute_modularity(from_networkx(graph).adjacency, labels) == pytest.approx(
        nx.community.modularity(graph, parts)
    )


def test_node_in_two_communities_has_half_weight_in_both():
    graph, parts = build_random_graph(0, 10, 0.5, weighted=True), [range(5), range(3, 9)]
    membership_matrix = np.array([[node in part for part in [*parts, [9]]] for node in graph], float)
    membership_matrix /= membership_matrix.sum(axis=1, keepdims=True)
    expected = (
        np.trace(membership_matrix.T @ nx.modularity_matrix(graph, weight="weight") @ membership_matrix)
        / graph.size("weight")
        / 2
    )
    assert compute_membership_modularity(
        from_networkx(graph).adjacency, cover(*flattened(parts))
    ) == pytest.approx(expected)
