import networkx as nx
import pytest

from anabranch.metrics.clustering import compute_clustering
from tests.support.graphs import KARATE, build_random_graph, from_networkx


def test_local_clustering_matches_networkx():
    graph = build_random_graph(0, 40, loops=True)
    assert compute_clustering(from_networkx(graph).adjacency).local == pytest.approx(
        list(nx.clustering(graph).values())
    )


def test_karate_clustering_coefficients():
    local, transitivity = compute_clustering(KARATE.adjacency)
    assert (local.mean(), transitivity) == pytest.approx((0.5706, 0.2557), abs=5e-5)
