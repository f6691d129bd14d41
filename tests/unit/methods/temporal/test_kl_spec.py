from itertools import islice

import numpy as np
import pytest
from scipy.special import rel_entr, xlogy

from anabranch.generating.demo_scenario import generate_demo_steps
from anabranch.generating.four_groups import generate_four_groups
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.methods.temporal.kl_spec import iterate_updates
from anabranch.metrics.agreement import compute_agreement
from anabranch.snapshots.matrices import build_sparse_matrix
from tests.support.graphs import build_random_graph, from_networkx


def compute_mean_pair_error(steps, name, **values):
    results = detect_series(
        registry.load_method(name), [step.snapshot for step in steps], registry.parse_parameters(name, values)
    )
    pairs = zip(steps, results, strict=True)
    return np.mean(
        [compute_agreement(step.labels, result.memberships.label).pair_error for step, result in pairs]
    )


def run_iterations(seed, alpha, iterations):
    rng = np.random.default_rng(seed)
    weights = build_sparse_matrix(
        from_networkx(build_random_graph(seed, 20, 0.3, weighted=True, loops=True)).adjacency
    )
    weights, prior = weights / weights.sum(), rng.random((20, 3))
    prior[:4] = 0  # New nodes have no prior.
    prior /= prior.sum()
    return weights.toarray(), prior, list(islice(iterate_updates(weights, prior, prior, alpha), iterations))


def compute_edge_probabilities(joint):
    return joint / joint.sum(axis=0) @ joint.T


@pytest.mark.parametrize("alpha", [0.5, 0.8, 1.0])
def test_objective_equals_log_posterior_and_kl_divergence(alpha):
    weights, prior, iterates = run_iterations(0, alpha, 6)
    constant = alpha * xlogy(weights, weights).sum() + (1 - alpha) * xlogy(prior, prior).sum()
    for joint, objective in iterates:
        posterior = (
            xlogy(weights, compute_edge_probabilities(joint)).sum()
            + (1 - alpha) / alpha * xlogy(prior, joint).sum()
        )
        divergence = (
            alpha * rel_entr(weights, compute_edge_probabilities(joint)).sum()
            + (1 - alpha) * rel_entr(prior, joint).sum()
        )
        assert objective == pytest.approx(posterior)
        assert divergence == pytest.approx(constant - alpha * objective)


@pytest.mark.parametrize("seed", range(5))
def test_objective_is_non_decreasing(seed):
    objectives = [objective for _, objective in run_iterations(seed, 0.7, 80)[2]]
    assert np.diff(objectives).min() > -1e-12
    assert objectives[-1] > objectives[0] + 0.01


def test_sparse_update_matches_dense_formula():
    weights, prior, ((joint, _), (next_joint, _)) = run_iterations(1, 0.8, 2)
    expected_counts = joint * (weights / compute_edge_probabilities(joint) @ (joint / joint.sum(axis=0)))
    columns, masses = 1.6 * expected_counts + 0.2 * prior, (0.8 * expected_counts + 0.2 * prior).sum(axis=0)
    assert next_joint == pytest.approx(columns / columns.sum(axis=0) * masses / masses.sum())


def test_temporal_methods_outperform_spectral_in_published_experiment():
    steps = list(generate_four_groups())
    baseline = compute_mean_pair_error(steps, "spectral", communities=4)
    assert compute_mean_pair_error(steps, "kl-spec", communities=4) <= 0.67 * baseline
    for preserve in ("membership", "quality"):
        assert (
            compute_mean_pair_error(steps, "evolutionary-spectral", communities=4, preserve=preserve)
            < 0.85 * baseline
        )


@pytest.mark.parametrize("name", ["spectral", "evolutionary-spectral", "kl-spec"])
def test_community_count_follows_merges_splits_and_births(name):
    assert compute_mean_pair_error(list(generate_demo_steps()), name) == 0
