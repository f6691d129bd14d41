"""The default method's kernels against dense arithmetic."""

import math

import numpy as np
import pytest
import scipy.sparse

from anabranch.methods.temporal.dirichlet.beliefs import SLOTS, Beliefs, product, totals
from anabranch.methods.temporal.dirichlet.evidence import Prices, best_partners, carving_gains, grouped
from anabranch.methods.temporal.dirichlet.propagation import Messages, Model, Tallies, sweep
from anabranch.methods.temporal.dirichlet.ties import BANDS, Pairs, joined
from anabranch.metrics.prediction import score_prediction
from tests.support.graphs import build_clique, build_graph

SEEDS = range(5)


def random_pairs(rng, size, count):
    first, second = rng.integers(size, size=(2, count), dtype=np.int32)
    return Pairs(first, second, rng.uniform(1.1, 3, count).astype(np.float32)).where(first != second)


def matrix(ties):
    return scipy.sparse.csr_array((ties.weights, ties.indices, ties.indptr), (ties.size,) * 2).toarray()


def random_beliefs(rng, size, named=1.0):
    odds = -np.sort(-rng.dirichlet(np.full(SLOTS, 3), size)) * named
    return Beliefs(np.argsort(rng.random((size, SLOTS))).astype(np.int32), odds.astype(np.float32))


def dense(beliefs):
    rows = np.zeros((len(beliefs.labels), SLOTS + 1))
    np.put_along_axis(rows, beliefs.labels.astype(int), beliefs.odds, axis=1)
    return rows[:, :SLOTS]


def log_posterior(ties, labels, prices):
    weights, total = matrix(ties), 0.0
    for label in np.unique(labels):
        members = labels == label
        share = weights[members].sum() / weights.sum()
        total += weights[np.ix_(members, members)].sum() / 2 * math.log1p(prices.contrast / share)
        total += math.lgamma(members.sum() + 1) - prices.group
    return total


@pytest.mark.parametrize("seed", SEEDS)
def test_joined_pairs_are_the_symmetric_sum(seed):
    pairs = random_pairs(np.random.default_rng(seed), 12, 80)
    expected = scipy.sparse.coo_array((pairs.strength, pairs[:2]), (12, 12)).toarray()
    ties = joined(12, pairs)
    np.testing.assert_allclose(matrix(ties), expected + expected.T, rtol=1e-6)
    np.testing.assert_array_equal(ties.indices[ties.reverse], ties.rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_gains_are_differences_of_the_log_posterior(seed):
    rng = np.random.default_rng(seed)
    ties, labels = joined(30, random_pairs(rng, 30, 200)), np.arange(30, dtype=np.int32) % 3
    groups, prices = grouped(ties, labels, 3), Prices(1.5, 2.0, 1.0, 1.0)
    before = log_posterior(ties, labels, prices)
    partners, gains = best_partners(ties, groups, np.ones(3, bool), prices)
    for group in range(3):
        merged = np.where(labels == group, partners[group], labels)
        assert gains[group] == pytest.approx(log_posterior(ties, merged, prices) - before, abs=1e-3)
    candidate = np.where(rng.permutation(30) < 9, 0, -1).astype(np.int32)
    (gain,) = carving_gains(ties, groups, grouped(ties, candidate, 1), prices)
    carved = np.where(candidate == 0, 3, labels)
    assert gain == pytest.approx(log_posterior(ties, carved, prices) - before, abs=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_update_is_the_prior_times_each_tie_s_likelihood(seed):
    rng = np.random.default_rng(seed)
    ties = joined(40, random_pairs(rng, 40, 150))
    ties = ties.weighted(np.ones(len(ties.indices)))
    beliefs, prior, shares = random_beliefs(rng, 40), random_beliefs(rng, 40, 0.8), rng.dirichlet(np.ones(4))
    others = ties.degrees[1:] @ dense(beliefs)[1:]
    neighbours = dense(beliefs)[ties.indices[: ties.indptr[1]]]
    expected = 0.7 * dense(prior)[0] + (1 - 0.7 * 0.8) * shares
    expected *= np.prod(0.3 + 0.7 * neighbours / (others / others.sum()), axis=0)

    model = Model(prior, 0.7, shares, np.full(BANDS, 0.3), totals(beliefs, ties.degrees, 4))
    nobody = np.zeros(40, bool)
    messages = Messages(np.empty((len(ties.indices), SLOTS), np.float32), *(nobody.copy() for _ in range(3)))
    sweep(ties, model, beliefs, messages, 40, Tallies(*np.zeros((2, BANDS)), np.ones(1), np.zeros(0)))
    np.testing.assert_allclose(dense(beliefs)[0], expected / expected.sum(), atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_product_of_two_priors(seed):
    rng = np.random.default_rng(seed)
    first, second = random_beliefs(rng, 20, 0.9), random_beliefs(rng, 20)
    shares = rng.dirichlet(np.full(4, 5))
    expected = (0.8 * dense(first) + 0.28 * shares) * (0.6 * dense(second) + 0.4 * shares) / shares
    found = dense(product(first, 0.8, second, 0.6, shares))
    found += (1 - found.sum(axis=1, keepdims=True)) * shares
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-3)


def test_prediction_counts_only_new_ties_between_members():
    before = build_graph([(0, 1), (2, 3), (4, 5), (5, 6)])
    labels = np.array([0, 0, 0, 1, 1, 1, -1])
    ties, inside, _ = score_prediction(
        before, labels, build_graph([(1, 0), (0, 2), (3, 4), (2, 5), (6, 0), (7, 1)])
    )
    assert (ties, inside) == (3, 2)


def test_prediction_expects_what_it_finds_when_all_pairs_are_tied():
    before = build_graph([(node, node) for node in range(8)])
    ties, inside, expected = score_prediction(before, np.arange(8) % 2, build_graph(build_clique(range(8))))
    assert (ties, inside, expected) == (28, 12, pytest.approx(12))
