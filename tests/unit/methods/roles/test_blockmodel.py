import numpy as np
import pytest

from anabranch.methods.roles.blockmodel import build_blockmodel
from tests.support.graphs import (
    CLASSROOM,
    build_graph,
)


def parse_matrix(text):
    return np.array([row.split() for row in text.split("/")], float)


def test_classroom_exact_blockmodel_has_no_errors():
    model = build_blockmodel(CLASSROOM, np.array([0, 0, 1, 1, 2, 3, 4, 4]))
    expected = parse_matrix("0 1 1 0 0 / 1 0 1 0 0 / 1 1 nan 1 0 / 0 0 1 nan 1 / 0 0 0 1 1")
    np.testing.assert_array_equal(model.density, expected)
    assert (model.errors.sum(), model.overall_density) == (0, pytest.approx(3 / 7))


def test_classroom_two_position_blockmodel():
    coarse = build_blockmodel(CLASSROOM, np.array([0, 0, 0, 0, 0, 1, 1, 1]))
    assert coarse.density == pytest.approx(np.array([[0.8, 1 / 15], [1 / 15, 1]]))
    assert coarse.image.tolist() == [[True, False], [False, True]]
    assert coarse.errors.tolist() == [[4, 1], [1, 0]]


def test_directed_blockmodel_preserves_direction_and_skips_unassigned_nodes():
    model = build_blockmodel(
        build_graph([(0, 1, 4), (0, 2, 2), (3, 0), (1, 1)]), np.array([7, 9, 9, -1]), directed=True
    )
    np.testing.assert_array_equal(model.density, [[np.nan, 1], [0, 0]])
    assert model.mean_weight[0, 1] == 3
