"""Accuracy of the default method, untuned, against peers that are tuned to each case's ground truth.

The score is the mean AMI over the steps. The peers take about ten minutes; `--quick` skips them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from anabranch.metrics.agreement import compute_agreement
from benchmarks import peers
from benchmarks.networks import LABELLED, PLANTED, Series, detect_communities, load_series
from benchmarks.reporting import create_parser, print_table

SEED_COUNT = 3


def compute_mean_ami(case: Series, labels: list[np.ndarray]) -> float:
    pairs = zip(case.truth, labels, strict=True)
    return float(
        np.mean(
            [compute_agreement(truth[truth >= 0], predicted[truth >= 0]).ami for truth, predicted in pairs]
        )
    )


def measure_accuracy(names: Sequence[str], quick: bool) -> Iterator[Sequence[object]]:
    for name in names:
        cases = [load_series(name, seed) for seed in range(1 if quick else SEED_COUNT)]
        online_scores, hindsight_scores = (
            [
                compute_mean_ami(case, detect_communities(case.snapshots, hindsight, 1000 * seed)[0])
                for seed, case in enumerate(cases)
            ]
            for hindsight in (False, True)
        )
        row = [
            name,
            f"{online_scores[0]:.3f} ({min(online_scores):.3f})",
            f"{hindsight_scores[0]:.3f} ({min(hindsight_scores):.3f})",
        ]
        if not quick:
            peer_scores = [
                (compute_mean_ami(cases[0], run()), peer)
                for peer, run in peers.iter_configurations(cases[0].snapshots)
            ]
            best_score, peer = max(peer_scores)
            row += [
                f"{peer_scores[0][0]:.3f}",
                f"{best_score:.3f} {peer}",
                f"{(1 - hindsight_scores[0]) / (1 - best_score):.2f}",
            ]
        yield row


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("cases", nargs="*", default=[*PLANTED, *LABELLED])
    arguments = parser.parse_args()
    header = [
        "case",
        "live (worst seed)",
        "hindsight (worst seed)",
        "Leiden per step",
        "best tuned peer",
        "error against it",
    ]
    print_table(header[: 3 if arguments.quick else None], measure_accuracy(arguments.cases, arguments.quick))


if __name__ == "__main__":
    main()
