import pytest

from tests.support.graphs import (
    build_graph,
    list_groups,
    run_method,
)


@pytest.mark.parametrize("measure", ["rege", "catrege"])
def test_tree_levels_are_regular_positions(measure):
    tree = build_graph([(0, 1), (0, 2), (0, 3), (1, 4), (1, 5), (2, 6), (3, 7), (3, 8)])
    result = run_method("regular-equivalence", tree, measure=measure, directed=True)
    assert list_groups(result) == [[0], [1, 2, 3], [4, 5, 6, 7, 8]]
