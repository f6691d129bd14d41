"""What the default method finds, and what it declines to find."""

from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np
import pytest

from anabranch.generating.four_groups import CLEAR_PROBABILITIES, generate_four_groups
from anabranch.generating.planted import Recipe, planted
from anabranch.generating.steps import PlantedStep
from anabranch.methods.series import detect_series
from anabranch.methods.temporal.dirichlet import METHOD, Settings
from anabranch.methods.temporal.dirichlet.arranging import LONGEST_SILENCE
from anabranch.metrics.agreement import compute_agreement
from anabranch.metrics.modularity import compute_primary_labels
from tests.support.graphs import build_clique, build_graph, from_networkx, list_groups

SMALL = Recipe(nodes=800, steps=8, smallest=25, largest=100)
BOTH_WAYS = pytest.mark.parametrize("hindsight", [False, True])


def results(snapshots, hindsight=False, **settings):
    return detect_series(METHOD, snapshots, Settings(**settings), hindsight=hindsight)


def labels(snapshots, hindsight=False, **settings):
    found = results(snapshots, hindsight, **settings)
    return [
        compute_primary_labels(r.memberships, len(graph.nodes))
        for r, graph in zip(found, snapshots, strict=True)
    ]


def scores(steps, hindsight=False, **settings):
    found = labels([step.snapshot for step in steps], hindsight, **settings)
    return np.array(
        [compute_agreement(step.labels, ours).ami for step, ours in zip(steps, found, strict=True)]
    )


def count(found):
    return len(set(found.tolist()) - {-1})


def relations(rng, steps, mixed_at=()):
    """Six classes of 20 whose friendships each show at some steps; at `mixed_at`, classes mix in pairs."""
    pairs = np.array(build_clique(range(120)))
    classes = pairs // 20
    friends = rng.random(len(pairs)) < np.where(classes[:, 0] == classes[:, 1], 0.45, 0.012)
    paired = classes[:, 0] // 2 == classes[:, 1] // 2
    for step in range(steps):
        tied = paired & (rng.random(len(pairs)) < 0.2) if step in mixed_at else friends
        yield build_graph(pairs[tied & (rng.random(len(pairs)) < 0.7)].tolist(), 120)


def test_memory_and_hindsight_each_cut_the_error_on_thin_steps():
    steps = list(planted(replace(SMALL, degree=4, mixing=0.35)))
    alone, live, late = (
        1 - scores(steps, **how)[2:].mean() for how in ({"memory": 0}, {}, {"hindsight": True})
    )
    assert live < min(alone / 3, 0.08)
    assert late < live / 2


def test_four_faint_groups_are_found_though_no_step_alone_would_pay_for_them():
    steps = list(generate_four_groups(CLEAR_PROBABILITIES, 0.3, 20, 1))
    assert scores(steps)[10:].mean() > 0.35
    assert scores(steps, hindsight=True).mean() > 0.5


@BOTH_WAYS
def test_a_shock_shows_at_once(hindsight):
    assert scores(list(planted(replace(SMALL, shock=4))), hindsight)[3:5].min() > 0.9


def test_the_prior_s_weight_is_learned():
    for moving in (0.02, 0.2):
        last = results([step.snapshot for step in planted(replace(SMALL, moving=moving))])[-1]
        assert last.figures["memory"] == pytest.approx(1 - moving, abs=0.04)
        assert last.figures["mixing"] == pytest.approx(SMALL.mixing, abs=0.05)


def test_strengths_are_the_chances_of_being_right():
    steps = list(planted(replace(SMALL, nodes=3000, steps=6, degree=4, mixing=0.4, moving=0.1)))
    strength, right = [], []
    for step, result in list(zip(steps, results([step.snapshot for step in steps]), strict=True))[3:]:
        node, label, odds = result.memberships
        meant = {k: np.bincount(step.labels[node[label == k]]).argmax() for k in set(label.tolist())}
        strength += odds.tolist()
        right += (step.labels[node] == [meant[k] for k in label.tolist()]).tolist()
    strength, right = np.array(strength), np.array(right)
    for low, high in (0.5, 0.8), (0.8, 0.95), (0.95, 1):
        chosen = (low < strength) & (strength <= high)
        assert right[chosen].mean() == pytest.approx(strength[chosen].mean(), abs=0.07)


@BOTH_WAYS
@pytest.mark.parametrize(("nodes", "degree"), [(40, 4), (150, 10), (500, 8), (800, 2)])
def test_noise_yields_no_community(nodes, degree, hindsight):
    noise = [step.snapshot for step in planted(Recipe(nodes, 8, degree, mixing=1, smallest=10, largest=20))]
    assert [count(found) for found in labels(noise, hindsight)] == [0] * 8


@BOTH_WAYS
def test_noise_that_repeats_yields_no_community(hindsight):
    noise = from_networkx(nx.gnm_random_graph(150, 600, seed=1))
    assert [count(found) for found in labels([noise] * 8, hindsight)] == [0] * 8


def test_shifts_of_people_who_mix_freely_are_no_communities():
    shifts = [nx.gnm_random_graph(100, 300, seed=step) for step in range(8)]
    graphs = [
        replace(from_networkx(g), nodes=np.arange(100, dtype=np.int32) + 90 * (step % 2))
        for step, g in enumerate(shifts)
    ]
    assert [count(found) for found in labels(graphs)] == [0] * 8


def test_a_crowd_around_a_few_tight_groups_is_no_community():
    ties = [
        *nx.gnm_random_graph(400, 1200, seed=2).edges,
        *build_clique(range(400, 412)),
        *build_clique(range(412, 424)),
    ]
    (result,) = results([build_graph([*ties, (0, 400), (1, 412)])])
    assert list_groups(result) == [list(range(400, 412)), list(range(412, 424))]


def one_large_and_nine_small(large_keeps_to_itself):
    """1,050 nodes and nine groups of 50, where three ties in ten go anywhere."""
    rng, truth = np.random.default_rng(0), np.r_[np.zeros(1050, int), 1 + np.arange(450) // 50]
    for _ in range(4):
        source = rng.integers(1500, size=6000)
        fellow = np.searchsorted(truth, truth[source]) + rng.integers(np.bincount(truth)[truth[source]])
        anywhere = (rng.random(6000) < 0.3) | (truth[source] == 0) & (not large_keeps_to_itself)
        target = np.where(anywhere, rng.integers(1500, size=6000), fellow)
        yield PlantedStep(source[source != target], target[source != target], truth=truth)


@BOTH_WAYS
def test_a_community_that_dwarfs_the_others_is_found_whole(hindsight):
    assert scores(list(one_large_and_nine_small(True)), hindsight).min() > 0.85


@BOTH_WAYS
def test_a_crowd_as_large_is_neither_reported_nor_cut_up(hindsight):
    steps = list(one_large_and_nine_small(False))
    for step, found in zip(steps, labels([step.snapshot for step in steps], hindsight), strict=True):
        assert np.mean(found[step.labels == 0] >= 0) < 0.1
        assert count(found) == 9


@BOTH_WAYS
def test_renaming_the_nodes_changes_nothing(hindsight):
    graphs = [step.snapshot for step in planted(replace(SMALL, nodes=400, steps=5, degree=6, mixing=0.55))]
    rng, renamed, orders = np.random.default_rng(0), [], []
    ids = rng.permutation(400).astype(np.int32)
    for graph in graphs:
        orders.append(rng.permutation(len(graph.nodes)))
        arcs = zip(orders[-1][graph.source], orders[-1][graph.target], graph.weight, strict=True)
        renamed.append(replace(build_graph(arcs), nodes=ids[graph.nodes[np.argsort(orders[-1])]]))
    first, second = labels(graphs, hindsight), labels(renamed, hindsight)
    assert count(first[-1]) > 1
    for ours, theirs, order in zip(first, second, orders, strict=True):
        np.testing.assert_array_equal(ours, theirs[order])


@BOTH_WAYS
def test_classes_that_mix_for_two_steps_stay_themselves(hindsight):
    found = labels(list(relations(np.random.default_rng(0), 12, mixed_at=(6, 7))), hindsight)
    assert all(compute_agreement(np.arange(120) // 20, step).ami > 0.95 for step in found[3:])
    assert np.mean(found[5] == found[11]) > 0.95


def test_classes_that_go_on_mixing_have_merged():
    found = labels(list(relations(np.random.default_rng(0), 12, mixed_at=range(6, 12))))
    assert compute_agreement(np.arange(120) // 40, found[-1]).ami > 0.95


@BOTH_WAYS
def test_a_ring_of_cliques_keeps_its_labels_when_a_leaf_is_added(hindsight):
    ring = list(nx.ring_of_cliques(30, 5).edges)
    first, second = labels([build_graph(ring), build_graph([*ring, (0, 150)])], hindsight)
    assert list_groups(first) == [list(range(start, start + 5)) for start in range(0, 150, 5)]
    np.testing.assert_array_equal(first, second[:150])


@BOTH_WAYS
def test_one_node_changes_sides(hindsight):
    before = build_graph([*build_clique(range(10)), *build_clique(range(10, 20))])
    after = build_graph([*build_clique(range(9)), *build_clique(range(9, 20))])
    found = labels([before, before, after, after], hindsight)
    assert [np.flatnonzero(step != found[0]).tolist() for step in found] == [[], [], [9], [9]]


@BOTH_WAYS
@pytest.mark.parametrize("order", [1, -1])
def test_a_split_and_a_merge_show_at_their_step(order, hindsight):
    apart = [*build_clique(range(8)), *build_clique(range(8, 14)), *build_clique(range(14, 20))]
    graphs = [build_graph([*apart, *product(range(8, 14), range(14, 20))])] * 3 + [build_graph(apart)] * 3
    assert [count(found) for found in labels(graphs[::order], hindsight)] == [2, 2, 2, 3, 3, 3][::order]


@BOTH_WAYS
def test_a_lone_clique_is_a_community_and_stays_one_beside_a_larger(hindsight):
    first, second = labels(
        [
            build_graph(build_clique(range(5))),
            build_graph([*build_clique(range(5)), *build_clique(range(5, 13))]),
        ],
        hindsight,
    )
    assert list_groups(second) == [list(range(5)), list(range(5, 13))]
    assert first.tolist() == second[:5].tolist()


def test_the_karate_club_falls_in_two():
    club = nx.karate_club_graph()
    (found,) = labels([build_graph(club.edges)])
    assert (
        compute_agreement(np.array([club.nodes[node]["club"] == "Officer" for node in club]) * 1, found).ami
        > 0.65
    )


@BOTH_WAYS
@pytest.mark.parametrize("wanted", [1, 3, 40])
def test_a_given_number_of_communities(wanted, hindsight):
    # Dense enough that nobody is silent: a community of silent nodes would count, yet not show.
    graphs = [step.snapshot for step in planted(replace(SMALL, steps=3, degree=25))]
    assert [len(graph.nodes) for graph in graphs] == [SMALL.nodes] * 3
    assert [count(found) for found in labels(graphs, hindsight, communities=wanted)] == [wanted] * 3


def test_resolution_moves_between_the_levels_of_a_hierarchy():
    chances = np.kron(np.eye(4), np.full((2, 2), 0.1)) + np.eye(8) * 0.4 + 0.004
    graph = from_networkx(nx.stochastic_block_model([25] * 8, chances, seed=0))
    assert [count(labels([graph], resolution=value)[0]) for value in (0.25, 2)] == [4, 8]


def test_long_silent_nodes_leave_the_state():
    ties = build_graph([*build_clique(range(5)), *build_clique(range(5, 10))])
    graphs = [replace(ties, nodes=ties.nodes + 10 * step) for step in range(LONGEST_SILENCE + 20)]
    sizes = [sum(array.nbytes for array in result.state.values()) for result in results(graphs)]
    assert sizes[-1] == pytest.approx(sizes[LONGEST_SILENCE + 1], rel=0.01)
