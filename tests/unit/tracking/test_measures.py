import networkx as nx
import numpy as np
import pytest

from anabranch.methods.contract import Memberships
from anabranch.snapshots.builder import build_snapshot
from anabranch.tracking.measures import compute_measures


@pytest.mark.parametrize("seed", range(5))
def test_measures_match_networkx(seed):
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(30, 120, seed)
    source, target = np.array(graph.edges).T
    weight = rng.random(len(source)) + 0.1
    graph.add_weighted_edges_from(zip(source, target, weight, strict=True))
    snapshot, labels = build_snapshot(source, target, weight, np.negative), rng.integers(-1, 3, 30)
    measures, modularity = compute_measures(snapshot, Memberships.from_labels(labels))

    groups = [set(snapshot.nodes[labels == label].tolist()) for label in range(3)]
    singletons = [{node} for node in snapshot.nodes[labels < 0].tolist()]
    assert modularity == pytest.approx(nx.community.modularity(graph, groups + singletons))
    for label, group in enumerate(groups):
        subgraph = graph.subgraph(group)
        assert measures.density[label] == pytest.approx(nx.density(subgraph))
        assert measures.conductance[label] == pytest.approx(nx.conductance(graph, group, weight="weight"))
        degrees = dict(subgraph.degree(weight="weight"))
        core = [degrees[node] for node in measures.core[label] if node >= 0]
        assert core == pytest.approx(sorted(degrees.values(), reverse=True)[:5])


def test_self_loop_counts_twice_in_degree():
    snapshot = build_snapshot(np.array([0, 0, 1, 2]), np.array([0, 1, 2, 3]), None, np.positive)
    assert compute_measures(snapshot, Memberships.from_labels(np.array([0, 0, 1, 1])))[1] == 0.21875
