"""Each node's likeliest communities through a stretch of steps, with a price on every change (Viterbi)."""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.stretch import Stretch

MOVE_COST = 5.0  # nats
# Ties come in bunches, so a step's case against a community grows only slowly beyond this.
AMPLE_EVIDENCE = 12.0
# Against a path that starts elsewhere than expected, and for each step that it spends in the favourite.
START_COST, FAVOUR = 0.7 * MOVE_COST, 0.2


class Anchors(NamedTuple):
    """What is known of each node from beyond the stretch: a label, or -1."""

    before: np.ndarray
    after: np.ndarray
    favourite: np.ndarray


class _Evidence(NamedTuple):
    tie: np.ndarray  # by slot: what a tie to it says for its community
    missing: np.ndarray  # by node and step: what the lack of one says
    all_missing: np.ndarray  # by label and step: the sum of that over the members
    trust: np.ndarray  # by step


def likeliest_paths(
    stretch: Stretch, labels: np.ndarray, anchors: Anchors, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Labels by node and step, given those of the neighbours; and by how much each last one leads."""
    cohesion = stretch.cohesion(labels)
    stranger, member = stretch.chances(cohesion, stretch.sizes(labels))
    missing = np.log1p(-member) - np.log1p(-stranger)
    tie = np.log(member / stranger) - missing
    # A step at which everybody mixes says little about anybody.
    evidence = _Evidence(tie.ravel(), missing, stretch.totals(labels, missing, count), cohesion**2)
    return _paths(stretch.indptr, stretch.indices, labels, evidence, anchors)


@jit_kernel
def _paths(
    indptr: np.ndarray, indices: np.ndarray, labels: np.ndarray, evidence: _Evidence, anchors: Anchors
) -> tuple[np.ndarray, np.ndarray]:
    nodes, steps = labels.shape
    by_slot, count = labels.ravel(), len(evidence.all_missing)
    paths, leads = labels.copy(), np.zeros(nodes)
    place, options, scores = np.full(count, -1, np.int32), np.empty(count, np.int32), np.zeros((count, steps))
    for node in range(nodes):
        if labels[node, -1] < 0:
            continue
        found = 0
        for label in (labels[node, -1], anchors.before[node], anchors.after[node], anchors.favourite[node]):
            if label >= 0 and place[label] < 0:
                place[label], options[found], found = found, label, found + 1
        for step in range(steps):
            for other in indices[indptr[node * steps + step] : indptr[node * steps + step + 1]]:
                label = by_slot[other]
                if label >= 0:
                    if place[label] < 0:
                        place[label], options[found], found = found, label, found + 1
                    scores[place[label], step] += evidence.tie[other]
        _accumulate(node, indptr, labels, options[:found], scores, evidence, anchors)
        leads[node] = _trace_back(options[:found], scores, anchors.after[node], paths[node])
        for option in range(found):
            place[options[option]] = -1
            for step in range(steps):
                scores[option, step] = 0.0
    return paths, leads


@jit_kernel
def _accumulate(
    node: int,
    indptr: np.ndarray,
    labels: np.ndarray,
    options: np.ndarray,
    scores: np.ndarray,
    evidence: _Evidence,
    anchors: Anchors,
) -> None:
    """Turn what the ties say for each option and step into the score of the best path that ends there."""
    steps, best = scores.shape[1], 0.0
    for step in range(steps):
        active = indptr[node * steps + step + 1] > indptr[node * steps + step]
        top, reached = 0.0, -np.inf
        for option, label in enumerate(options):
            own = evidence.missing[node, step] * (label == labels[node, step])
            scores[option, step] += evidence.all_missing[label, step] - own
            top = max(top, scores[option, step])
        for option, label in enumerate(options):
            doubt = AMPLE_EVIDENCE * np.log1p((top - scores[option, step]) / AMPLE_EVIDENCE)
            gain = FAVOUR * (label == anchors.favourite[node]) - evidence.trust[step] * doubt
            if step:
                earlier = max(scores[option, step - 1], best - MOVE_COST)
            else:
                earlier = -START_COST * (anchors.before[node] >= 0 and anchors.before[node] != label)
            scores[option, step] = earlier + active * gain
            reached = max(reached, scores[option, step])
        best = reached


@jit_kernel
def _trace_back(options: np.ndarray, scores: np.ndarray, after: int, path: np.ndarray) -> float:
    """Fill in the path from its end, and return the lead of its last label."""
    lead = 0.0
    for step in range(len(path) - 1, -1, -1):
        first, second = -np.inf, -np.inf
        for option, label in enumerate(options):
            score = scores[option, step] - MOVE_COST * (after >= 0 and after != label)
            second = max(second, min(first, score))
            if score > first:
                first, path[step] = score, label
        after = path[step]
        if step == len(path) - 1:
            lead = first - second
    return lead
