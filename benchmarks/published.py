"""Repeat the published experiment: the pair error of kl-spec and its baselines on four drifting groups."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from anabranch.generating.four_groups import (
    CLEAR_PROBABILITIES,
    FUZZY_PROBABILITIES,
    GROUP_COUNT,
    NODE_COUNT,
    generate_four_groups,
)
from anabranch.generating.steps import PlantedStep
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.metrics.agreement import compute_agreement
from anabranch.metrics.modularity import compute_primary_labels
from benchmarks.reporting import create_parser, print_table

CASES = {
    "clear, 10% move": (CLEAR_PROBABILITIES, 0.1),
    "clear, 30% move": (CLEAR_PROBABILITIES, 0.3),
    "fuzzy, 10% move": (FUZZY_PROBABILITIES, 0.1),
    "fuzzy, 30% move": (FUZZY_PROBABILITIES, 0.3),
}
METHODS = {
    "spectral, plain": ("spectral", {"laplacian": "plain"}),
    "spectral, normalised": ("spectral", {}),
    "evolutionary-spectral, quality": ("evolutionary-spectral", {"preserve": "quality"}),
    "evolutionary-spectral, membership": ("evolutionary-spectral", {"preserve": "membership"}),
    "kl-spec": ("kl-spec", {}),
}
SWEPT_METHODS = list(METHODS)[2:]
ALPHAS = (0.5, 0.6, 0.7, 0.8, 0.9)
COLORS = dict(zip(METHODS, ("#999999", "#000000", "#E69F00", "#009E73", "#0072B2"), strict=True))

Curves = Mapping[str, Mapping[str, np.ndarray]]


def compute_pair_errors(runs: list[list[PlantedStep]], method_label: str, **overrides: float) -> np.ndarray:
    """Return the pair errors of one method, with a row for each network and a column for each step."""
    name, values = METHODS[method_label]
    parameters = registry.parse_parameters(name, {"communities": GROUP_COUNT, **values, **overrides})
    pair_errors = np.empty((len(runs), len(runs[0])))
    for run, steps in enumerate(runs):
        results = detect_series(registry.load_method(name), [step.snapshot for step in steps], parameters)
        for index, (step, result) in enumerate(zip(steps, results, strict=True)):
            labels = compute_primary_labels(result.memberships, len(step.labels))
            pair_errors[run, index] = compute_agreement(step.labels, labels).pair_error
    return pair_errors


def plot_curves(curves: Curves, x_values: np.ndarray, x_label: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True)
    for panel, (case, lines) in zip(panels, curves.items(), strict=True):
        for method_label, line in lines.items():
            panel.plot(x_values, line, label=method_label, color=COLORS[method_label], linewidth=1.3)
        panel.set(xlabel=x_label)
        panel.set_title(case, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="pair error", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--plots", type=Path, help="the output directory for the two plots")
    arguments = parser.parse_args()
    seed_count, step_count = (1, 8) if arguments.quick else (10, 50)
    networks = {
        case: [list(generate_four_groups(*settings, step_count, seed)) for seed in range(seed_count)]
        for case, settings in CASES.items()
    }
    scores = {
        case: {name: compute_pair_errors(runs, name) for name in METHODS} for case, runs in networks.items()
    }
    print(
        f"Pair error on {NODE_COUNT} nodes: "
        f"mean ± deviation over {step_count} steps of {seed_count} networks."
    )
    print_table(
        ["method", *CASES],
        (
            [
                name,
                *(
                    f"{by_method[name].mean():.0f} ± {by_method[name].std():.0f}"
                    for by_method in scores.values()
                ),
            ]
            for name in METHODS
        ),
    )
    sweep = {
        case: {
            name: np.array([compute_pair_errors(runs, name, alpha=alpha).mean() for alpha in ALPHAS])
            for name in SWEPT_METHODS
        }
        for case, runs in networks.items()
    }
    print_table(
        ["kl-spec, α", *CASES],
        (
            [alpha, *(f"{by_method['kl-spec'][index]:.0f}" for by_method in sweep.values())]
            for index, alpha in enumerate(ALPHAS)
        ),
    )
    if arguments.plots:
        arguments.plots.mkdir(parents=True, exist_ok=True)
        means = {
            case: {name: errors.mean(axis=0) for name, errors in by_method.items()}
            for case, by_method in scores.items()
        }
        plot_curves(means, np.arange(step_count), "step", arguments.plots / "published-steps.png")
        plot_curves(sweep, np.array(ALPHAS), "α", arguments.plots / "published-alpha.png")


if __name__ == "__main__":
    main()
