import numpy as np
import pytest
from scipy.spatial import distance
from sklearn.metrics import silhouette_score

from anabranch.methods.roles.structural import compute_silhouette
from tests.support.graphs import (
    CLASSROOM,
    build_graph,
    list_groups,
    run_method,
)


def test_classroom_cut_by_height():
    fine = run_method("structural-equivalence", CLASSROOM, height=0.5)
    assert fine.details["heights"].tolist() == [0, 0, 0, 1, 2, 2, 6]
    assert list_groups(fine) == [[0, 1], [2, 3], [4], [5], [6, 7]]


def test_classroom_cut_into_two_positions():
    assert list_groups(run_method("structural-equivalence", CLASSROOM, communities=2)) == [
        [0, 1, 2, 3, 4],
        [5, 6, 7],
    ]


def test_star_with_isolated_nodes_has_three_positions():
    graph = build_graph([(0, 1), (0, 2), (0, 3)], 6)
    assert list_groups(run_method("structural-equivalence", graph)) == [[0], [1, 2, 3], [4, 5]]


def test_silhouette_matches_scikit_learn():
    rng = np.random.default_rng(0)
    points, labels = rng.random((30, 2)), np.append(rng.integers(3, size=29), 3)
    assert compute_silhouette(distance.cdist(points, points), labels) == pytest.approx(
        silhouette_score(points, labels)
    )
