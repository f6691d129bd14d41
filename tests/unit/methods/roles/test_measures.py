from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import distance

from anabranch.errors import LimitError
from anabranch.methods.contract import Step
from anabranch.methods.roles.measures import MEASURES, Comparison, build_measure, find_best_matches
from tests.support.graphs import (
    BARBELL,
    CLASSROOM,
    CLASSROOM_EDGES,
    KARATE,
    build_graph,
    build_random_graph,
    from_networkx,
    parse_one_based_edges,
)


def compute_measure_matrix(graph, measure, attributes=None, **options):
    return build_measure(Step(graph, attributes=attributes), Comparison(measure, **options))(
        np.arange(len(graph.nodes))
    )


def parse_matrix(text):
    return np.array([row.split() for row in text.split("/")], float)


def test_classroom_hamming_distances():
    expected = parse_matrix(
        "0 0 2 2 2 4 5 5 / 2 2 0 0 2 4 5 5 / 2 2 2 2 0 6 5 5 / 4 4 4 4 6 0 1 1 / 5 5 5 5 5 1 0 0"
    )
    assert np.array_equal(compute_measure_matrix(CLASSROOM, "hamming"), expected[[0, 0, 1, 1, 2, 3, 4, 4]])


def test_strict_convention_includes_pair_columns():
    assert compute_measure_matrix(CLASSROOM, "hamming", convention="strict")[6, 7] == 2


def test_classroom_relaxed_correlations():
    assert compute_measure_matrix(CLASSROOM, "pearson")[[0, 0, 4], [2, 4, 5]] == pytest.approx(
        [0.25, 0.5, -1]
    )


def test_relaxed_convention_ignores_edge_between_pair():
    graph = parse_one_based_edges(CLASSROOM_EDGES + " 1-2")
    assert compute_measure_matrix(graph, "hamming")[0].tolist() == [0, 0, 1, 1, 1, 5, 6, 6]


@pytest.mark.parametrize(
    ("measure", "value"),
    [("cosine", 0.5164), ("pearson", 0.0667), ("overlap", 1), ("leicht-holme-newman", 1.0667), ("dice", 0.5)],
)
def test_classroom_similarities(measure, value):
    assert compute_measure_matrix(CLASSROOM, measure, convention="strict")[0, 4] == pytest.approx(
        value, abs=5e-5
    )


def test_directed_structural_equivalence():
    a, b, c, d, e = range(5)
    graph = build_graph([(a, b), (a, c), (b, d), (b, e), (c, d), (c, e), (d, d), (d, e), (e, d)])
    distances = compute_measure_matrix(graph, "hamming", directed=True)
    assert distances[b, c] == 0 < distances[a, b]


def test_karate_hamming_distances():
    distances = np.triu(compute_measure_matrix(KARATE, "hamming") + 1, 1) - 1
    assert np.sum(distances == 0) == 11
    near = [[5, 6], [7, 11], [8, 14], [10, 29], [12, 13], [12, 18], [12, 22], [18, 20], [20, 22]]
    assert (np.argwhere(distances == 1) + 1).tolist() == near
    assert (np.argwhere(distances >= 25) + 1).tolist() == [[1, 34]]
    assert distances.max() == 25


def test_bridge_endpoints_are_regularly_but_not_structurally_equivalent():
    assert compute_measure_matrix(BARBELL, "hamming")[2, 3] == 4
    assert (
        compute_measure_matrix(BARBELL, "rege")[2, 3] == compute_measure_matrix(BARBELL, "catrege")[2, 3] == 1
    )


def test_measures_are_finite_for_isolated_nodes():
    graph = build_graph([(0, 1), (0, 2), (0, 3)], 6)
    assert all(np.isfinite(compute_measure_matrix(graph, measure)).all() for measure in MEASURES)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("convention", ["relaxed", "strict"])
def test_profile_measures_match_scipy(directed, convention):
    graph = build_random_graph(5, 12, 0.5, weighted=True, directed=directed, loops=True)
    dense = nx.to_numpy_array(graph)
    oracles = {
        "hamming": lambda x, y: np.sum(x != y),
        "manhattan": distance.cityblock,
        "euclidean": distance.euclidean,
        "correlation": distance.correlation,
    }
    for measure, oracle in oracles.items():
        actual = compute_measure_matrix(
            from_networkx(graph), measure, directed=directed, convention=convention
        )
        for i, j in np.ndindex(12, 12):
            columns = np.setdiff1d(np.arange(12), [i, j] if convention == "relaxed" else [])
            profiles = np.hstack([dense[:, columns], dense.T[:, columns]][: 1 + directed])
            assert actual[i, j] == pytest.approx(oracle(profiles[i], profiles[j]), abs=1e-9)


def test_neighbour_measures_match_networkx():
    graph = build_random_graph(0, 15, 0.4)
    with_self_loop = build_graph([*graph.edges(), (3, 3)])
    common = compute_measure_matrix(with_self_loop, "common-neighbours")
    dice = compute_measure_matrix(with_self_loop, "dice")
    for i, j, jaccard in nx.jaccard_coefficient(graph, combinations(graph, 2)):
        assert common[i, j] == len(nx.common_neighbors(graph, i, j))
        assert dice[i, j] == pytest.approx(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("has_prior", [False, True])
def test_katz_measures_solve_their_equations(directed, has_prior):
    graph = build_random_graph(1, 110, 0.1, weighted=True, directed=directed)
    weights, features = nx.to_numpy_array(graph), np.random.default_rng(0).random((110, 3))
    source = 1 - distance.cdist(features, features, "cosine") if has_prior else np.eye(110)
    katz, normalised, two_sided = (
        compute_measure_matrix(
            from_networkx(graph), measure, features if has_prior else None, directed=directed, decay=0.8
        )
        for measure in ("katz", "katz-normalised", "katz-two-sided")
    )
    bound, degrees = np.linalg.norm(weights, 2), np.diag(weights.sum(axis=1))
    assert np.allclose(katz, 0.8 / bound * weights @ katz + source)
    assert np.allclose(normalised, np.linalg.solve(degrees - 0.8 * weights, degrees @ source))
    assert np.allclose(two_sided, 0.8 / bound**2 * weights @ two_sided @ weights.T + source)


def test_rege_matches_dense_formula():
    graph = build_random_graph(2, 9, 0.4, weighted=True, directed=True)
    x, similarity = nx.to_numpy_array(graph), np.ones((9, 9))
    common = np.minimum(x[:, None, :, None], x[None, :, None, :]) + np.minimum(
        x.T[:, None, :, None], x.T[None, :, None, :]
    )
    degrees = x.sum(axis=0) + x.sum(axis=1)
    for _ in range(3):
        matched = (common * similarity).max(axis=3).sum(axis=2)
        similarity = (matched + matched.T) / np.add.outer(degrees, degrees)
    assert np.allclose(compute_measure_matrix(from_networkx(graph), "rege", directed=True), similarity)


def test_catrege_distinguishes_edge_categories_but_not_multiplicity():
    graph = build_graph([(0, 1, 1), (0, 2, 1), (3, 4, 1), (5, 6, 2)])
    assert compute_measure_matrix(graph, "catrege", directed=True)[0, [3, 5]].tolist() == [1, 0]


def test_best_matches_need_no_dense_matrix():
    size = 200_000
    source = np.arange(size - 1)
    path = Step(build_graph(zip(source.tolist(), (source + 1).tolist(), strict=True)))
    matches, values = find_best_matches(path, 10, Comparison("cosine"), 5)
    assert (matches.tolist(), values.tolist()) == ([8, 12], [0.5, 0.5])
    assert find_best_matches(path, 10, Comparison("hamming"), 1)[1] == 2
    with pytest.raises(LimitError, match="catrege"):
        find_best_matches(path, 10, Comparison("rege"), 5)
