from collections import Counter

import numpy as np
import pytest

from anabranch.snapshots.builder import build_snapshot


class RandomRows:
    """Interactions with repeated pairs and self-loops. `seed` selects unit, integer or real weights."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        count, self.keys = rng.integers(1, 400), rng.permutation(40)
        self.source, self.target = rng.integers(0, rng.integers(1, 20), (2, count)) * 2
        weights = [np.ones(count), rng.integers(1, 9, count).astype(float), rng.random(count) + 0.01]
        self.weight, self.is_weighted = weights[seed % 3], seed % 3 > 0
        self.fresh = rng.random(count) < seed / 12

    def build_snapshot(self, order=slice(None)):
        weight = self.weight[order] if self.is_weighted else None
        return build_snapshot(
            self.source[order], self.target[order], weight, self.keys.take, self.fresh[order]
        )


@pytest.fixture(params=range(12))
def rows(request):
    return RandomRows(request.param)


def test_snapshot_is_independent_of_row_order(rows):
    expected, shuffled = rows.build_snapshot(), rows.build_snapshot(rows.rng.permutation(len(rows.source)))
    for name in ("nodes", "source", "target", "weight", "fresh"):
        np.testing.assert_array_equal(getattr(shuffled, name), getattr(expected, name))


def test_nodes_are_sorted_by_order_key(rows):
    assert list(rows.build_snapshot().nodes) == sorted({*rows.source, *rows.target}, key=rows.keys.take)


def test_arc_weights_are_sums_of_rows(rows):
    totals, fresh_totals = Counter(), Counter()
    for source, target, weight, fresh in zip(rows.source, rows.target, rows.weight, rows.fresh, strict=True):
        totals[source, target] += weight
        fresh_totals[source, target] += weight * fresh
    snapshot = rows.build_snapshot()
    arcs = list(zip(snapshot.nodes[snapshot.source], snapshot.nodes[snapshot.target], strict=True))
    assert dict(zip(arcs, snapshot.weight, strict=True)) == pytest.approx(totals)
    assert dict(zip(arcs, snapshot.fresh, strict=True)) == pytest.approx(fresh_totals)


def test_adjacency_matches_symmetrized_dense_matrix(rows):
    snapshot = rows.build_snapshot()
    directed = np.zeros((len(snapshot.nodes),) * 2)
    directed[snapshot.source, snapshot.target] = snapshot.weight
    symmetric, graph = directed + directed.T, snapshot.adjacency
    np.testing.assert_array_equal(graph.loops, directed.diagonal())
    np.fill_diagonal(symmetric, 0)
    np.testing.assert_array_equal([graph.rows, graph.indices], symmetric.nonzero())
    np.testing.assert_array_equal(graph.weights, symmetric[symmetric > 0])
