"""Reliability of the default method: stability, false positives in noise, calibration and detection delay."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from anabranch.generating.steps import PlantedStep
from anabranch.metrics.agreement import compute_agreement
from anabranch.metrics.prediction import score_prediction
from anabranch.metrics.significance import rewire_snapshot
from anabranch.snapshots.graph import Snapshot
from benchmarks.networks import LABELLED, PLANTED, UNLABELLED, detect_communities, load_series
from benchmarks.reporting import create_parser, print_table

Rows = Iterator[Sequence[object]]
Labels = list[np.ndarray]


def permute_node_ids(graph: Snapshot, permutation: np.ndarray) -> Snapshot:
    arcs = (
        np.repeat(permutation[graph.nodes[end]], graph.weight.astype(int))
        for end in (graph.source, graph.target)
    )
    return PlantedStep(*arcs, truth=permutation).snapshot


def compute_mean_ami(first: Labels, second: Labels) -> float:
    """Return the mean AMI, treating unassigned nodes as one more group."""
    return float(
        np.mean(
            [
                compute_agreement(predicted + 1, expected + 1).ami
                for predicted, expected in zip(first, second, strict=True)
            ]
        )
    )


def compute_precision(
    labels: Labels, strengths: Labels, reference: Labels, min_strength: float, max_strength: float
) -> float:
    """Return the fraction of memberships in the strength range that have their community's majority label.

    The majority label is taken from `reference`.
    """
    is_correct = []
    for predicted, strength, expected in zip(labels, strengths, reference, strict=True):
        for label in np.unique(predicted[predicted >= 0]):
            majority_label = np.bincount(expected[predicted == label] + 1, minlength=2)[1:].argmax()
            is_correct += (
                expected[(predicted == label) & (min_strength <= strength) & (strength <= max_strength)]
                == majority_label
            ).tolist()
    return float(np.mean(is_correct)) if is_correct else np.nan


def measure_stability(names: Sequence[str]) -> Rows:
    for name in names:
        graphs, rng = load_series(name).snapshots, np.random.default_rng(0)
        labels, strengths = detect_communities(graphs, hindsight=True)
        permutation = rng.permutation(max(graph.nodes.max() for graph in graphs) + 1)
        permuted_labels, _ = detect_communities(
            [permute_node_ids(graph, permutation) for graph in graphs], hindsight=True
        )
        permuted_labels = [
            row[permutation[graph.nodes].argsort().argsort()]
            for row, graph in zip(permuted_labels, graphs, strict=True)
        ]
        reseeded_labels, _ = detect_communities(graphs, hindsight=True, seed=1000)
        online_labels, _ = detect_communities(graphs, hindsight=False)
        steps = zip(pairwise(graphs), online_labels, strict=False)
        _, internal_count, expected_count = np.sum(
            [score_prediction(before, row, after) for (before, after), row in steps], axis=0
        )
        null_labels, _ = detect_communities([rewire_snapshot(graph, rng) for graph in graphs], hindsight=True)
        yield (
            name,
            compute_mean_ami(labels, permuted_labels),
            compute_mean_ami(labels, reseeded_labels),
            compute_precision(labels, strengths, reseeded_labels, 0.9, 1),
            f"{np.mean(np.concatenate(labels) < 0):.0%}",
            float(internal_count / expected_count) if expected_count else "no groups",
            float(np.mean([len(np.unique(row[row >= 0])) for row in null_labels])),
        )


def measure_calibration(names: Sequence[str]) -> Rows:
    for name in names:
        graphs, truth = load_series(name)
        yield (
            name,
            *(
                compute_precision(*detect_communities(graphs, hindsight), truth, 0.85, 0.95)
                for hindsight in (False, True)
            ),
        )


def measure_detection_delay(seed_count: int) -> Rows:
    """Yield, by event kind, the number of steps until the resulting group is detected as one community."""
    delays: dict[str, list[float]] = {"birth": [], "split": [], "merge": []}
    for seed in range(seed_count):
        steps = list(PLANTED["events"](seed))
        labels, _ = detect_communities([step.snapshot for step in steps], hindsight=False)
        for step_index, step in enumerate(steps):
            for event in (event for event in step.events if event.kind in delays):
                later_truth = (replace(other, truth=step.truth).labels for other in steps[step_index:])
                is_detected = [
                    _is_group_detected(
                        truth == (event.other if event.kind == "split" else event.community), predicted
                    )
                    for truth, predicted in zip(later_truth, labels[step_index:], strict=True)
                ]
                delays[event.kind].append(is_detected.index(True) if any(is_detected) else np.inf)
    for kind, values in delays.items():
        yield kind, len(values), float(np.median(values)), f"{np.mean(np.array(values) == 0):.0%}"


def _is_group_detected(group: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether a community has a recall of at least 0.9 and a precision of at least 2/3 for `group`."""
    in_community = labels == np.bincount(labels[group] + 1, minlength=2)[1:].argmax()
    return bool((in_community & group).sum() >= max(0.9 * group.sum(), 2 / 3 * in_community.sum()))


def main() -> None:
    quick = create_parser(__doc__).parse_args().quick
    header = [
        "network",
        "renamed (AMI)",
        "another seed (AMI)",
        "strong ones that survive it",
        "in no community",
    ]
    real_names = [*UNLABELLED, *LABELLED][: 1 if quick else None]
    print_table(
        [*header, "new ties against chance", "groups a step when rewired"], measure_stability(real_names)
    )
    print_table(
        ["strength 0.85 to 0.95", "right, live", "right, with hindsight"],
        measure_calibration([*PLANTED][: 1 if quick else None]),
    )
    print_table(
        ["event", "count", "median delay in steps", "shown at once"],
        measure_detection_delay(1 if quick else 3),
    )


if __name__ == "__main__":
    main()
