"""Precision and recall of events and moves, against CDlib and Jaccard matching.

A detected event is correct if a true event of its kind is within one step and their members have a Jaccard
similarity of at least 0.3. A true event matches at most once. The peers run on Louvain's partitions, as their
users would run them, and on ours. Jaccard matching is reported at the best of three thresholds.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.snapshots.graph import Snapshot
from anabranch.tracking.frames import iter_step_contexts
from anabranch.tracking.move_detection import detect_moves
from anabranch.tracking.series import TrackedSeries, track_series
from benchmarks.networks import LABELLED, PLANTED, load_series
from benchmarks.reporting import create_parser, print_table
from tests.support.graphs import generate_friendship_steps

KINDS = ("birth", "death", "merge", "split")
MIN_JACCARD = 0.3
MIN_OVERLAP_SIZE = 5

Groups = dict[int, frozenset[int]]


class Event(NamedTuple):
    """`members` are taken after a birth or a merge, and before a death or a split."""

    step: int
    kind: str
    members: frozenset[int]


def main() -> None:
    quick = create_parser(__doc__).parse_args().quick
    counts_by_method: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for seed in range(1 if quick else 5):
        steps = list(PLANTED["events"](seed))
        groups = [group_by_label(step.active_nodes, step.labels + 1) for step in steps]
        expected = [
            Event(t, event.kind, groups[t - (event.kind in ("death", "split"))][event.community + 1])
            for t, step in enumerate(steps)
            for event in step.events
        ]
        for name, detected in run_detectors([step.snapshot for step in steps]):
            counts_by_method[name] += count_matches(detected, expected)
    print_scores("Planted", counts_by_method, [(kind,) for kind in KINDS])
    counts_by_method = defaultdict(Counter)
    for seed in range(1 if quick else 5):
        rng = np.random.default_rng(seed)
        labels_by_step = simulate_groups(rng)
        expected = list(
            derive_true_events(
                [group_by_label(np.arange(labels_by_step.shape[1]), labels + 1) for labels in labels_by_step]
            )
        )
        for name, detected in run_detectors(
            list(generate_friendship_steps(rng, labels_by_step, friendly=0.25))
        ):
            counts_by_method[name] += count_matches(detected, expected)
    print_scores("Friendships", counts_by_method, [("merge", "split"), ("move",)])
    if "travian" in LABELLED:
        snapshots, truth = load_series("travian")
        true_groups = [
            group_by_label(graph.nodes, labels + 1) for graph, labels in zip(snapshots, truth, strict=True)
        ]
        expected = list(derive_true_events(true_groups))
        nodes_by_step = [frozenset().union(*groups.values()) for groups in true_groups]
        counts_by_method = {
            name: count_matches(
                [event for event in detected if event.members & nodes_by_step[event.step]], expected
            )
            for name, detected in run_detectors(snapshots)
        }
        print_scores("Travian", counts_by_method, [("merge", "split"), ("move",)])


def simulate_groups(rng: np.random.Generator, node_count: int = 600, step_count: int = 15) -> np.ndarray:
    """Return labels by step and node. 1% of nodes move at each step; odd steps merge or split groups."""
    labels_by_step = [rng.integers(24, size=node_count)]
    for step in range(1, step_count):
        labels = labels_by_step[-1].copy()
        first, second = rng.choice(np.unique(labels), 2, replace=False)
        if step % 4 == 1:
            labels[labels == first] = second
        elif step % 4 == 3:
            labels[rng.permutation(np.flatnonzero(labels == first))[::2]] = 100 + step
        is_moving = rng.random(node_count) < 0.01
        labels[is_moving] = rng.choice(labels, is_moving.sum())
        labels_by_step.append(labels)
    return np.array(labels_by_step)


def run_detectors(snapshots: list[Snapshot]) -> Iterator[tuple[str, list[Event]]]:
    default_history = track_communities("dirichlet", snapshots, hindsight=True)
    yield "Anabranch", list(iter_events(default_history))
    yield "Anabranch, confirmed only", list(iter_events(default_history, tentative=False))
    yield (
        "Anabranch, no hindsight",
        list(iter_events(track_communities("dirichlet", snapshots, hindsight=False))),
    )
    for source, history in (
        ("Louvain", track_communities("louvain", snapshots, False)),
        ("our groups", default_history),
    ):
        groups = [
            group_by_label(frame.membership_table.node, frame.membership_table.community)
            for frame in history.frames
        ]
        yield f"CDlib on {source}", list(detect_with_cdlib(groups))
        for threshold in (0.1, 0.2, 0.3):
            yield (
                f"Jaccard matching on {source} @{threshold}",
                list(detect_with_jaccard_matching(groups, threshold)),
            )


def track_communities(name: str, snapshots: list[Snapshot], hindsight: bool) -> TrackedSeries:
    method = registry.load_method(name)
    results = detect_series(method, snapshots, method.parameters(), hindsight=hindsight)
    steps = ((t, snapshots[t].nodes, result.memberships) for t, result in enumerate(results))
    return track_series(steps, method.lasting_labels)


def iter_events(history: TrackedSeries, tentative: bool = True) -> Iterator[Event]:
    groups = [
        group_by_label(frame.membership_table.node, frame.membership_table.community)
        for frame in history.frames
    ]
    for event in (event for event in history.events if tentative or event.confirmed):
        search_order = (
            groups[event.step - 1 :: -1] if event.kind in ("death", "split") else groups[event.step :]
        )
        yield Event(
            event.step,
            event.kind,
            next(step[event.community] for step in search_order if event.community in step),
        )
    for step_context in iter_step_contexts(history.frames, 0):
        moves = detect_moves(step_context)
        for node in moves.node[moves.confirmed | tentative].tolist():
            yield Event(step_context.future[0].step, "move", frozenset([node]))


def detect_with_jaccard_matching(groups: list[Groups], threshold: float) -> Iterator[Event]:
    """Greene, Doyle and Cunningham (2010): derive events from links between groups of adjacent steps."""
    for t, (before, after) in enumerate(pairwise(groups), 1):
        links = {(a, b) for a in before for b in after if compute_jaccard(before[a], after[b]) > threshold}
        for side, side_index, unlinked_kind, multilinked_kind in (
            (before, 0, "death", "split"),
            (after, 1, "birth", "merge"),
        ):
            degree = Counter(link[side_index] for link in links)
            for group, members in side.items():
                if degree[group] != 1:
                    yield Event(t, multilinked_kind if degree[group] else unlinked_kind, members)
        for (a, b), nodes in compute_overlaps(before, after).items():
            if (a, b) not in links:
                yield from (Event(t, "move", frozenset([node])) for node in nodes)


def detect_with_cdlib(groups: list[Groups]) -> Iterator[Event]:
    """Yield each group's most typical forward and backward event. CDlib reports no moves."""
    from cdlib import LifeCycle, NodeClustering, TemporalClustering

    clusterings = TemporalClustering()
    for t, step in enumerate(groups):
        clusterings.add_clustering(NodeClustering([list(members) for members in step.values()], None, ""), t)
    cycle = LifeCycle(clusterings)
    cycle.compute_events("facets")
    forward_kinds = {"Death": "death", "Dispersion": "death", "Split": "split", "Disassemble": "split"}
    backward_kinds = {"Birth": "birth", "Accumulation": "birth", "Merge": "merge", "Reorganization": "merge"}
    for name, event in cycle.get_events().items():
        t, members = int(name.split("_")[0]), frozenset(cycle.cm.get_group(name))
        for weights, kinds, step in (
            (event.to_event, forward_kinds, t + 1),
            (event.from_event, backward_kinds, t),
        ):
            if weights and 0 < step < len(groups) and (kind := kinds.get(max(weights, key=weights.get))):
                yield Event(step, kind, members)


def derive_true_events(true_groups: list[Groups]) -> Iterator[Event]:
    """Yield the true events, given ground-truth groups whose ids are not stable across steps.

    A merge joins several overlaps of at least MIN_OVERLAP_SIZE nodes, each at least half of its old group; a
    split is the reverse. A move is a node outside such an overlap and outside the largest overlap of its old
    group.
    """
    for t, (before, after) in enumerate(pairwise(true_groups), 1):
        overlaps = compute_overlaps(before, after)
        continuing_pairs = set()
        for kind, side_index, subjects in (("merge", 0, after), ("split", 1, before)):
            totals: Counter[int] = Counter()
            for pair, nodes in overlaps.items():
                totals[pair[side_index]] += len(nodes)
            large_pairs = [
                pair
                for pair, nodes in overlaps.items()
                if len(nodes) >= max(MIN_OVERLAP_SIZE, totals[pair[side_index]] / 2)
            ]
            event_groups = [
                group
                for group, count in Counter(pair[1 - side_index] for pair in large_pairs).items()
                if count > 1
            ]
            yield from (Event(t, kind, subjects[group]) for group in event_groups)
            continuing_pairs.update(large_pairs)
        largest_pairs = {pair[0]: pair for pair in sorted(overlaps, key=lambda pair: len(overlaps[pair]))}
        for pair in overlaps.keys() - continuing_pairs - set(largest_pairs.values()):
            yield from (Event(t, "move", frozenset([node])) for node in overlaps[pair])


def count_matches(detected: Sequence[Event], expected: Sequence[Event]) -> Counter[tuple[str, str]]:
    counts = Counter(
        [(event.kind, "detected") for event in detected] + [(event.kind, "true") for event in expected]
    )
    unmatched = list(expected)
    for event in sorted(detected, key=lambda event: event.step):
        candidates = (
            candidate
            for candidate in unmatched
            if candidate.kind == event.kind and abs(candidate.step - event.step) <= 1
        )
        if match := next(
            (
                candidate
                for candidate in candidates
                if compute_jaccard(event.members, candidate.members) >= MIN_JACCARD
            ),
            None,
        ):
            unmatched.remove(match)
            counts[event.kind, "correct"] += 1
    return counts


def print_scores(
    title: str, counts_by_method: dict[str, Counter[tuple[str, str]]], columns: list[tuple[str, ...]]
) -> None:
    def sum_counts(counts: Counter[tuple[str, str]], kinds: Sequence[str], outcome: str) -> int:
        return sum(counts[kind, outcome] for kind in kinds)

    def format_scores(get_count: Callable[[str], int]) -> str:
        correct, detected, expected = map(get_count, ("correct", "detected", "true"))
        return f"{correct / detected:.2f} / {correct / expected:.2f}" if detected else "none"

    def compute_f1(name: str) -> float:
        counts = [partial(sum_counts, counts_by_method[name], kinds) for kinds in columns]
        return sum(get_count("correct") / (get_count("detected") + get_count("true")) for get_count in counts)

    best_variants = {name.partition(" @")[0]: name for name in sorted(counts_by_method, key=compute_f1)}
    visible_names = [name for name in counts_by_method if name in best_variants.values()]
    header = [
        f"{' and '.join(kinds)} ({sum_counts(counts_by_method[visible_names[0]], kinds, 'true')})"
        for kinds in columns
    ]
    rows = (
        [name, *(format_scores(partial(sum_counts, counts_by_method[name], kinds)) for kinds in columns)]
        for name in visible_names
    )
    print_table([f"{title}: precision / recall", *header], rows)


def group_by_label(nodes: np.ndarray, labels: np.ndarray) -> Groups:
    """Return the nodes of each label, except label 0, which means unassigned."""
    return {
        label: frozenset(nodes[labels == label].tolist()) for label in np.unique(labels).tolist() if label
    }


def compute_overlaps(before: Groups, after: Groups) -> dict[tuple[int, int], frozenset[int]]:
    return {(a, b): overlap for a in before for b in after if (overlap := before[a] & after[b])}


def compute_jaccard(first: frozenset[int], second: frozenset[int]) -> float:
    intersection_size = len(first & second)
    return intersection_size / (len(first) + len(second) - intersection_size)


if __name__ == "__main__":
    main()
