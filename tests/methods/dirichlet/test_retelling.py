"""Among lasting relations, hindsight puts each change at its own step."""

from itertools import product

import numpy as np
import pytest

from anabranch.methods.series import detect_series
from anabranch.methods.temporal.dirichlet import METHOD, Settings, paths
from anabranch.methods.temporal.dirichlet.stretch import Stretch
from anabranch.metrics.modularity import compute_primary_labels
from tests.support.graphs import build_clique, build_graph, generate_friendship_steps

NODES, SIZE, STEPS = 160, 20, 12


def told(truth, seed):
    graphs = list(generate_friendship_steps(np.random.default_rng(seed), truth))
    results = detect_series(METHOD, graphs, Settings(), hindsight=True)
    assert results[-1].state["lasting"]
    return np.array([compute_primary_labels(result.memberships, NODES) for result in results])


def clubs():
    return np.tile(np.arange(NODES) // SIZE, (STEPS, 1))


@pytest.mark.parametrize("seed", range(3))
def test_moves_show_at_their_step_and_few_others_are_seen(seed):
    truth, movers = clubs(), np.arange(8) * SIZE
    for step, node in enumerate(movers, 2):
        truth[step:, node] = (truth[0, node] + 3) % 8
    found = told(truth, seed)
    changes = np.argwhere((found[1:] != found[:-1]) & (found[1:] >= 0) & (found[:-1] >= 0))
    on_time = [step + 1 == 2 + node // SIZE for step, node in changes.tolist() if node in movers]
    assert sum(on_time) >= 0.8 * max(len(movers), len(changes))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("step", [3, 10])
def test_a_merge_or_a_split_shows_at_its_step(step, order):
    truth = clubs()
    truth[step:, SIZE : 2 * SIZE] = 0
    found = told(truth[::order], 0)[::order]
    united = [np.mean(labels[:SIZE, None] == labels[SIZE : 2 * SIZE]) > 0.5 for labels in found]
    assert united == [each >= step for each in range(STEPS)]


@pytest.mark.parametrize("seed", range(4))
def test_paths_are_the_best_of_all_that_could_be_tried(seed):
    rng, nodes, steps, count = np.random.default_rng(seed), 12, 4, 3
    pairs = np.array(build_clique(range(nodes)))
    graphs = [build_graph(pairs[rng.random(len(pairs)) < 0.4].tolist(), nodes) for _ in range(steps)]
    stretch = Stretch.of(graphs, np.arange(nodes, dtype=np.int32))
    labels = rng.integers(count, size=(nodes, steps), dtype=np.int32)
    # With an anchor on each label, every path is open to every node.
    anchors = paths.Anchors(
        *rng.permuted(np.tile(np.arange(count, dtype=np.int32), (nodes, 1)), axis=1).T.copy()
    )
    found, _ = paths.likeliest_paths(stretch, labels, anchors, count)

    cohesion = stretch.cohesion(labels)
    stranger, member = stretch.chances(cohesion, stretch.sizes(labels))
    tied = np.zeros((steps, nodes, nodes), bool)
    for step, graph in enumerate(graphs):
        tied[step, graph.source, graph.target] = tied[step, graph.target, graph.source] = True

    def likelihood(node, step, label):
        chance = np.where(labels[:, step] == label, member[:, step], stranger[:, step])
        return np.delete(np.log(np.where(tied[step, node], chance, 1 - chance)), node).sum()

    for node in range(nodes):
        fits = np.array(
            [[likelihood(node, step, label) for label in range(count + 1)] for step in range(steps)]
        )
        doubt = paths.AMPLE_EVIDENCE * np.log1p((fits.max(axis=1)[:, None] - fits) / paths.AMPLE_EVIDENCE)
        gains = (
            paths.FAVOUR * (np.arange(count + 1) == anchors.favourite[node]) - doubt * cohesion[:, None] ** 2
        )
        gains *= tied[:, node].any(axis=1)[:, None]

        def worth(path, node=node, gains=gains):
            moves = np.count_nonzero(np.diff([*path, anchors.after[node]]))
            start = paths.START_COST * (path[0] != anchors.before[node])
            return gains[np.arange(steps), path].sum() - paths.MOVE_COST * moves - start

        assert worth(found[node]) == pytest.approx(max(map(worth, product(range(count), repeat=steps))))
