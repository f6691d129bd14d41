from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from anabranch.generating.planted import Recipe, planted
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.methods.static.multilevel import run_leiden, run_louvain
from anabranch.metrics.agreement import compute_agreement
from anabranch.metrics.modularity import compute_modularity
from tests.support.graphs import (
    build_random_graph,
    from_networkx,
    list_groups,
    run_method,
)

for_both_algorithms = pytest.mark.parametrize("search", [run_louvain, run_leiden])


@for_both_algorithms
@pytest.mark.parametrize("resolution", [0.5, 1, 2])
def test_modularity_is_comparable_to_networkx(search, resolution):
    actual = reference_total = 0
    for seed in range(8):
        graph = build_random_graph(seed, 120, 0.04, weighted=True, loops=True)
        communities = list_groups(search(from_networkx(graph).adjacency, resolution, seed)[-1])
        actual += nx.community.modularity(graph, communities, resolution=resolution)
        reference = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
        reference_total += nx.community.modularity(graph, reference, resolution=resolution)
    assert actual > 0.985 * reference_total


@for_both_algorithms
def test_levels_are_nested_with_increasing_modularity(search):
    step = next(planted(Recipe(nodes=9000, mixing=0.2, smallest=150)))
    adjacency = step.snapshot.adjacency
    levels = search(adjacency)
    assert len(levels) > 1
    for fine, coarse in pairwise(levels):
        assert len(set(zip(fine, coarse, strict=True))) == fine.max() + 1 > coarse.max() + 1
        assert compute_modularity(adjacency, fine) < compute_modularity(adjacency, coarse)
    assert compute_agreement(step.labels, levels[-1]).ari > 0.97


@pytest.mark.parametrize("seed", range(10))
def test_leiden_communities_are_connected_for_any_initial_labels(seed):
    graph = build_random_graph(seed, 80, 0.03)
    start = np.random.default_rng(seed).integers(-1, 3, 80)
    for group in list_groups(run_leiden(from_networkx(graph).adjacency, start=start)[-1]):
        assert nx.is_connected(graph.subgraph(group))


@pytest.mark.parametrize("name", ["louvain", "leiden"])
def test_warm_start_retains_partition_among_equal_optima(name):
    ring, method = [from_networkx(nx.cycle_graph(36))] * 8, registry.load_method(name)
    warm, cold = (detect_series(method, ring, method.parameters(warm_start=start)) for start in (True, False))
    assert compute_agreement(warm[-2].memberships.label, warm[-1].memberships.label).ari == 1
    assert compute_agreement(cold[-2].memberships.label, cold[-1].memberships.label).ari < 1


def test_finest_level_avoids_resolution_limit():
    ring = from_networkx(nx.ring_of_cliques(30, 5))
    assert (
        list_groups(run_method("louvain", ring).details["levels"][0])
        == np.arange(150).reshape(30, 5).tolist()
    )
