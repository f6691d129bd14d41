"""Properties that every registered method must have."""

import os
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from anabranch.errors import LimitError
from anabranch.generating.planted import Recipe, planted
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.snapshots.graph import Snapshot
from tests.support.graphs import (
    build_clique,
    build_graph,
    build_random_graph,
    from_networkx,
    list_groups,
    run_method,
)

for_all_methods = pytest.mark.parametrize("name", registry.MODULES)

GRAPHS = {
    "no nodes": build_graph([], 0),
    "no edges": build_graph([], 3),
    "one loop": build_graph([(0, 0)]),
    "only loops": build_graph([(0, 0), (1, 1, 2.5), (2, 2)]),
    "one edge": build_graph([(0, 1)]),
    "disconnected": build_graph([*build_clique(range(4)), (4, 5), (6, 7), (7, 8), (9, 9)]),
    "complete": build_graph(build_clique(range(16))),
    "weighted": from_networkx(build_random_graph(1, weighted=True, loops=True)),
    "directed": from_networkx(build_random_graph(2, directed=True)),
    "extreme weights": build_graph([(0, 1, 1e-12), (1, 2, 1e12), (0, 2, 1), (2, 3, 1e-3), (3, 4, 1e9)]),
}


def run_and_validate(name, snapshots):
    method = registry.load_method(name)
    results = detect_series(method, snapshots, method.parameters(), hindsight=True)
    for graph, result in zip(snapshots, results, strict=True):
        node, label, strength = result.memberships
        assert (node.dtype, label.dtype, strength.dtype) == (np.int32, np.int32, np.float32)
        assert np.all(np.diff(node) >= (0 if method.overlapping else 1))
        assert len(set(zip(node, label, strict=True))) == len(node) == len(strength)
        assert np.all(
            (node >= 0) & (node < len(graph.nodes)) & (label >= 0) & (strength > 0) & (strength <= 1)
        )
        assert np.isfinite(list(result.figures.values())).all()
        for array in (*result.state.values(), *result.details.values()):
            assert array.dtype.kind in "biuf"
            assert not np.isnan(array).any()
    return results


@for_all_methods
@pytest.mark.parametrize("graph", GRAPHS)
def test_degenerate_graphs_give_valid_results(name, graph):
    run_and_validate(name, [GRAPHS[graph]] * 2)


@for_all_methods
def test_state_is_valid_for_any_next_graph(name):
    non_empty = [graph for graph in GRAPHS.values() if len(graph.weight)]
    disjoint_nodes = replace(non_empty[-2], nodes=non_empty[-2].nodes + 100)
    disjoint_edges = [build_graph([(0, 1), (2, 3)]), build_graph([(0, 2), (1, 3)])]
    run_and_validate(name, [*non_empty, disjoint_nodes, *reversed(non_empty), *disjoint_edges])


@for_all_methods
def test_node_indices_are_in_range_for_atlas_graphs(name, atlas):
    for graph in atlas:
        assert run_method(name, graph).memberships.node.max(initial=0) < len(graph.nodes)


@pytest.fixture(scope="module")
def atlas():
    """Return all 1,252 graphs under CI; otherwise those of up to five nodes and a sample of the rest."""
    graphs = nx.graph_atlas_g()[1:]
    return [from_networkx(graph) for graph in graphs[:52] + graphs[52 :: 1 if os.environ.get("CI") else 23]]


@for_all_methods
def test_result_is_independent_of_node_ids(name):
    recipe = Recipe(nodes=60, steps=3, degree=7, smallest=12, largest=20, mixing=0.2, absence=0.1)
    snapshots = [step.snapshot for step in planted(recipe)]
    ids = np.random.default_rng(0).permutation(200).astype(np.int32)
    relabelled = run_and_validate(name, [replace(graph, nodes=ids[graph.nodes]) for graph in snapshots])
    for first, second in zip(run_and_validate(name, snapshots), relabelled, strict=True):
        assert list_groups(first) == list_groups(second)
        assert np.array_equal(first.memberships.strength, second.memberships.strength)


@for_all_methods
def test_direction_is_ignored_by_default(name):
    graph = GRAPHS["directed"]
    reversed_graph = build_graph(zip(graph.target, graph.source, graph.weight, strict=True), len(graph.nodes))
    assert list_groups(run_method(name, graph)) == list_groups(run_method(name, reversed_graph))


@pytest.mark.parametrize("name", [name for name in registry.MODULES if name != "regular-equivalence"])
def test_disjoint_cliques_are_detected(name):
    cliques = [list(range(8)), list(range(8, 16)), list(range(16, 24))]
    assert (
        list_groups(
            run_method(name, build_graph([edge for nodes in cliques for edge in build_clique(nodes)]))
        )
        == cliques
    )


@pytest.mark.parametrize(
    "name",
    ["louvain", "leiden", "girvan-newman", "fast-greedy", "walktrap", "hierarchical", "spectral", "kl-spec"],
)
def test_heavy_edges_determine_communities(name):
    assert list_groups(run_method(name, build_graph([(0, 1, 10), (1, 2, 1), (2, 3, 10), (3, 0, 1)]))) == [
        [0, 1],
        [2, 3],
    ]
    assert list_groups(run_method(name, build_graph([(0, 1, 1), (1, 2, 10), (2, 3, 1), (3, 0, 10)]))) == [
        [0, 3],
        [1, 2],
    ]


def run_methods_on_large_star():
    leaves = np.arange(1, 50_001, dtype=np.int32)
    star = Snapshot(np.arange(50_001, dtype=np.int32), 0 * leaves, leaves, np.ones(len(leaves)))
    for name in registry.MODULES:
        try:
            run_and_validate(name, [star])
            print(f"{name}: completed")
        except LimitError as error:
            print(f"{name}: {error}")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory.")
def test_large_star_completes_or_raises_limit_error_within_two_gigabytes(pytestconfig):
    set_memory_limit = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))"
    command = [
        sys.executable,
        "-c",
        f"{set_memory_limit}; from tests.unit.methods.test_contract import *; run_methods_on_large_star()",
    ]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        command, cwd=pytestconfig.rootpath, env=environment, text=True, timeout=300
    )
    outcomes = dict(line.split(": ", 1) for line in output.splitlines())
    assert list(outcomes) == list(registry.MODULES)
    assert outcomes["dirichlet"] == outcomes["leiden"] == "completed"
    for outcome in outcomes.values():
        assert outcome == "completed" or ("handles up to" in outcome and "instead" in outcome)
