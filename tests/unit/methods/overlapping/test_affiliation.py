"""The affiliation model and its continuous relaxation, BigCLAM."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from anabranch.generating.demo_scenario import generate_demo_steps
from anabranch.methods import registry
from anabranch.methods.overlapping import affiliation
from anabranch.methods.overlapping.affinities import Affinities, fit_affinities
from anabranch.methods.overlapping.covers import cover, flattened
from anabranch.methods.series import detect_series
from tests.support.graphs import (
    build_clique,
    build_graph,
    build_random_graph,
    from_networkx,
    list_groups,
    run_method,
)

COMMUNITIES = [range(60), range(45, 105), range(90, 150), range(150, 190)]

PLANTED_MODEL = affiliation.Affiliation(np.array([0.3, 0.4, 0.35, 0.5]), 0.005)

MEMBERSHIPS = cover(*flattened(COMMUNITIES))


def compute_min_jaccard(detected, truth):
    """Return the minimum, over the true groups, of the Jaccard index with the best match."""
    return min(max(len({*a} & {*b}) / len({*a} | {*b}) for b in detected) for a in truth)


def test_fit_recovers_planted_probabilities():
    fit = affiliation.fit(affiliation.sample(MEMBERSHIPS, 200, PLANTED_MODEL).adjacency, MEMBERSHIPS)
    assert fit.chances == pytest.approx(PLANTED_MODEL.chances, abs=0.04)
    assert fit.background == pytest.approx(PLANTED_MODEL.background, abs=0.002)


def test_log_likelihood_equals_sum_over_pairs():
    graph = affiliation.sample(MEMBERSHIPS, 200, PLANTED_MODEL)
    edges, expected = set(zip(graph.source, graph.target, strict=True)), 0
    for i, j in combinations(range(200), 2):
        complements = [
            1 - p
            for community, p in zip(COMMUNITIES, PLANTED_MODEL.chances, strict=True)
            if i in community and j in community
        ]
        probability = 1 - np.prod(complements) if complements else PLANTED_MODEL.background
        expected += np.log(probability if (i, j) in edges else 1 - probability)
    assert affiliation.log_likelihood(graph.adjacency, MEMBERSHIPS, PLANTED_MODEL) == pytest.approx(expected)


def test_fit_maximises_log_likelihood():
    graph = affiliation.sample(MEMBERSHIPS, 200, PLANTED_MODEL)
    best = affiliation.fit(graph.adjacency, MEMBERSHIPS)
    maximum = affiliation.log_likelihood(graph.adjacency, MEMBERSHIPS, best)
    for perturbation in 0.002 * np.vstack([np.eye(4), -np.eye(4)]):
        assert (
            affiliation.log_likelihood(
                graph.adjacency, MEMBERSHIPS, best._replace(chances=best.chances + perturbation)
            )
            < maximum
        )


def test_bigclam_converges_to_local_maximum_of_dense_likelihood():
    graph = build_random_graph(0, 30, 0.3)
    edges, initial = nx.to_numpy_array(graph) > 0, Affinities.create_empty(30)
    initial.labels[:, :3], initial.values[:, :3] = np.arange(3), np.random.default_rng(0).random((30, 3))

    def compute_likelihood(fit):
        dense = np.zeros((30, 4))
        np.put_along_axis(dense, fit.labels, fit.values, axis=1)
        rates = 0.01 + dense @ dense.T
        return np.triu(np.where(edges, np.log(-np.expm1(-rates)), -rates), 1).sum()

    once = fit_affinities(from_networkx(graph).adjacency, initial, 0.01)
    twice = fit_affinities(from_networkx(graph).adjacency, once, 0.01)
    assert (
        compute_likelihood(initial) + 50
        < compute_likelihood(once)
        <= compute_likelihood(twice)
        < compute_likelihood(once) + 1
    )


@pytest.mark.parametrize("communities", [4, None])
def test_bigclam_recovers_planted_overlaps(communities):
    detected = list_groups(
        run_method("bigclam", affiliation.sample(MEMBERSHIPS, 200, PLANTED_MODEL), communities=communities)
    )
    assert len(detected) == 4
    assert compute_min_jaccard(detected, COMMUNITIES) > 0.9


def test_bigclam_recovers_evolving_communities():
    steps, method = list(generate_demo_steps()), registry.load_method("bigclam")
    for step, result in zip(
        steps, detect_series(method, [s.snapshot for s in steps], method.parameters()), strict=True
    ):
        assert compute_min_jaccard(list_groups(result), list_groups(step.labels)) > 0.75


def test_bigclam_with_excess_count_has_no_duplicates_or_unassigned_nodes():
    graph = build_graph([*build_clique(range(5)), *build_clique(range(4, 9)), (9, 10)])
    assert list_groups(run_method("bigclam", graph, communities=10)) == [
        [0, 1, 2, 3, 4],
        [4, 5, 6, 7, 8],
        [9, 10],
    ]
