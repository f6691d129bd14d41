import networkx as nx
import numpy as np
import pytest

from anabranch.errors import LimitError
from anabranch.metrics.significance import compute_significance, rewire_snapshot
from tests.support.graphs import KARATE, build_random_graph, from_networkx, run_method


def test_rewiring_replaces_edges_and_preserves_degrees_weights_and_loops():
    graph = from_networkx(build_random_graph(0, 200, 0.04, weighted=True, loops=True))
    rewired = rewire_snapshot(graph, np.random.default_rng(0))
    assert np.array_equal(graph.adjacency.indptr, rewired.adjacency.indptr)
    assert np.array_equal(graph.adjacency.loops, rewired.adjacency.loops)
    assert sorted(graph.weight) == sorted(rewired.weight)
    before, after = (set(zip(g.adjacency.rows, g.adjacency.indices, strict=True)) for g in (graph, rewired))
    assert len(before & after) < 0.1 * len(before)


def detect_louvain(graph):
    return run_method("louvain", graph).memberships


def test_karate_communities_are_significant():
    result = compute_significance(KARATE, detect_louvain, 99)
    assert (result.p, result.z > 4) == (0.01, True)


def test_significance_is_deterministic():
    assert compute_significance(KARATE, detect_louvain, 99) == compute_significance(
        KARATE, detect_louvain, 99
    )


def test_random_graph_is_not_significant():
    assert compute_significance(from_networkx(build_random_graph(0, 60, 0.1)), detect_louvain, 99).p > 0.05


def test_z_is_none_if_no_swap_is_possible():
    significance = compute_significance(from_networkx(nx.complete_graph(5)), detect_louvain, 9)
    assert (significance.z, significance.p) == (None, 1)


def test_excessive_sample_count_raises_limit_error():
    def detect_girvan_newman(graph):
        return run_method("girvan-newman", graph).memberships

    for sample_count in (10**5, 10**9):  # These exceed MAX_SECONDS and MAX_REWIRED_EDGES respectively.
        with pytest.raises(LimitError, match="Ask for at most"):
            compute_significance(
                from_networkx(build_random_graph(0, 120, 0.07)), detect_girvan_newman, sample_count
            )
