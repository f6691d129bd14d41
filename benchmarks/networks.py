"""The dynamic networks that the default method is measured on: planted ones, and real ones if present."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from anabranch.generating.four_groups import CLEAR_PROBABILITIES, generate_four_groups
from anabranch.generating.planted import Recipe, planted
from anabranch.generating.steps import PlantedStep
from anabranch.generating.tables import DAY, WEEK
from anabranch.methods.series import detect_series
from anabranch.methods.temporal.dirichlet import METHOD, Settings
from anabranch.metrics.modularity import compute_primary_labels
from anabranch.snapshots.graph import Snapshot
from benchmarks.reporting import SHARED_DIRECTORY

HOUR = 3600
LARGE = Recipe(nodes=200_000, steps=10, absence=0.05, upheaval=0.02)
RECIPES = {
    "sparse": Recipe(degree=4, mixing=0.35),
    "noisy": Recipe(mixing=0.6),
    "events": Recipe(mixing=0.35, absence=0.15, upheaval=0.08),
    "bursty": Recipe(degree=8, mixing=0.35, absence=0.1, kept_ties=0.5, bursty=True),
    "shock": Recipe(degree=8, mixing=0.35, shock=10),
}
PLANTED: dict[str, Callable[[int], Iterable[PlantedStep]]] = {
    "clear-10": partial(generate_four_groups, CLEAR_PROBABILITIES, 0.1, 50),
    "clear-30": partial(generate_four_groups, CLEAR_PROBABILITIES, 0.3, 50),
    **{name: lambda seed, r=recipe: planted(replace(r, seed=seed)) for name, recipe in RECIPES.items()},
}
DATA_DIRECTORY = SHARED_DIRECTORY / "data"
_LABELLED = {"primary-school": HOUR, "high-school-2012": HOUR, "workplace-2013": DAY, "travian": DAY}
_UNLABELLED = {"CollegeMsg": WEEK, "email-Eu-core-temporal": WEEK, "sx-mathoverflow": 30 * DAY}
LABELLED, UNLABELLED = (_LABELLED, _UNLABELLED) if DATA_DIRECTORY.is_dir() else ({}, {})


class Series(NamedTuple):
    snapshots: list[Snapshot]
    truth: list[np.ndarray]
    """A label for each node of each snapshot; negative if unknown."""


def load_series(name: str, seed: int = 0) -> Series:
    if name in PLANTED:
        steps = list(PLANTED[name](seed))
        return Series([step.snapshot for step in steps], [step.labels for step in steps])
    if name in LABELLED:
        rows = pl.read_csv(DATA_DIRECTORY / "labelled" / name / "interactions.csv.gz")
        ground_truth = pl.read_csv(
            DATA_DIRECTORY / "labelled" / name / "truth.csv", schema_overrides={"community": pl.String}
        )
    else:
        columns = ["source", "target", "time"]
        rows = pl.read_csv(
            DATA_DIRECTORY / "raw" / f"{name}.txt.gz", separator=" ", has_header=False, new_columns=columns
        )
        ground_truth = pl.DataFrame(schema={"step": pl.Int64, "node": pl.Int64, "community": pl.String})
    ground_truth = ground_truth.with_columns(pl.col("community").rank("dense"))
    window_index = pl.col("time") // (LABELLED | UNLABELLED)[name]
    node_count, steps = max(rows["source"].to_numpy().max(), rows["target"].to_numpy().max()) + 1, []
    for step_rows in (
        rows.with_columns(step=window_index - window_index.min()).sort("step").partition_by("step")
    ):
        truth, step_truth = np.full(node_count, -1), ground_truth.filter(step=step_rows["step"][0])
        truth[step_truth["node"].to_numpy()] = step_truth["community"].to_numpy()
        steps.append(PlantedStep(step_rows["source"].to_numpy(), step_rows["target"].to_numpy(), truth))
    return Series([step.snapshot for step in steps], [step.labels for step in steps])


def detect_communities(
    snapshots: list[Snapshot], hindsight: bool, seed: int = 0
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the default method's labels (negative for none) and strengths, by step and node."""
    labels, strengths = [], []
    for snapshot, result in zip(
        snapshots, detect_series(METHOD, snapshots, Settings(), hindsight=hindsight, seed=seed), strict=True
    ):
        labels.append(compute_primary_labels(result.memberships, len(snapshot.nodes)))
        strengths.append(
            np.bincount(result.memberships.node, result.memberships.strength, len(snapshot.nodes))
        )
    return labels, strengths
