"""Speed of the default method against NetworKit, interleaved in one run, and scaling of time and memory."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import networkit
import numpy as np

from anabranch.generating import tables
from anabranch.generating.planted import Recipe, planted
from anabranch.methods.contract import Step
from anabranch.methods.temporal.dirichlet import METHOD, Settings
from anabranch.metrics.agreement import compute_agreement
from anabranch.metrics.modularity import compute_primary_labels
from anabranch.snapshots.matrices import list_edges
from benchmarks.networks import LARGE, detect_communities, load_series
from benchmarks.reporting import create_parser, measure_peak_megabytes, print_table, time_call

Rows = Iterator[Sequence[object]]
ANABRANCH = Path(sys.executable).with_name("anabranch")
PEERS = {"NetworKit PLM": networkit.community.PLM, "NetworKit label propagation": networkit.community.PLP}


def measure_steps(recipe: Recipe) -> Rows:
    """Time one step of each method, excluding the construction of its graph representation."""
    detect_communities(load_series("events").snapshots[:4], hindsight=False)  # Compiles.
    measurements: dict[str, list[tuple[float, float]]] = {name: [] for name in ("dirichlet", *PEERS)}
    state = None
    for index, step in enumerate(planted(recipe)):
        node_count = len(step.snapshot.nodes)
        low, high, weight = list_edges(step.snapshot.adjacency)
        graph = networkit.GraphFromCoo(
            (weight, (low.astype(np.uint64), high.astype(np.uint64))), node_count, True
        )
        result, seconds = time_call(partial(METHOD.detect, Step(step.snapshot, index, state), Settings()))
        state = result.state
        measurements["dirichlet"].append(
            (
                seconds,
                compute_agreement(step.labels, compute_primary_labels(result.memberships, node_count)).ari,
            )
        )
        for name, peer in PEERS.items():
            algorithm, seconds = time_call(peer(graph).run)
            measurements[name].append(
                (seconds, compute_agreement(step.labels, np.array(algorithm.getPartition().getVector())).ari)
            )
    for name, samples in measurements.items():
        seconds, scores = zip(*samples, strict=True)
        yield name, seconds[0], statistics.median(seconds), statistics.mean(seconds), statistics.mean(scores)


def measure_command(*command: object, **environment: str) -> tuple[float, int]:
    """Return the seconds and peak megabytes of `command`, run in a new directory with a new database."""
    with tempfile.TemporaryDirectory() as directory:
        variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment
        peak, seconds = time_call(lambda: measure_peak_megabytes(command, cwd=directory, env=variables))
        return seconds, peak


def measure_run(path: Path, *extra_arguments: str) -> tuple[float, int]:
    return measure_command(ANABRANCH, "run", path, "--window", "1d", "--out", "found.csv", *extra_arguments)


def write_network(recipe: Recipe, directory: Path) -> Path:
    tables.write_tables(planted(recipe), directory)
    return tables.list_table_paths(directory)[0]


def measure_jobs(recipe: Recipe, directory: Path) -> Rows:
    path = write_network(recipe, directory)
    jobs = {
        "NetworKit script, nothing stored": partial(
            measure_command, sys.executable, "-m", "benchmarks.networkit_script", path, "found.csv"
        ),
        "`run --no-hindsight`": partial(measure_run, path, "--no-hindsight"),
        "`run`": partial(measure_run, path),
    }
    rounds = [[job() for job in jobs.values()] for _ in range(3)]
    for name, samples in zip(jobs, zip(*rounds, strict=True), strict=True):
        yield name, *sorted(samples)[1]


def measure_scaling(recipe: Recipe, directory: Path) -> Rows:
    for node_factor, step_factor in (1, 1), (1, 10), (10, 1):
        scaled_recipe = replace(recipe, nodes=recipe.nodes * node_factor, steps=recipe.steps * step_factor)
        yield (
            f"{scaled_recipe.nodes:,}",
            scaled_recipe.steps,
            *measure_run(write_network(scaled_recipe, directory), "--no-hindsight"),
        )


def measure_startup(directory: Path) -> Rows:
    for title in "demo, first run (compiles)", "demo, afterwards":
        yield title, *measure_command(ANABRANCH, "demo", NUMBA_CACHE_DIR=str(directory / "compiled"))


def main() -> None:
    recipe = replace(LARGE, nodes=5_000) if create_parser(__doc__).parse_args().quick else LARGE
    print_table(["one step", "first (s)", "median (s)", "mean (s)", "ARI"], measure_steps(recipe))
    with tempfile.TemporaryDirectory() as directory:
        print_table(["whole job", "seconds", "peak MB"], measure_jobs(recipe, Path(directory)))
        print_table(
            ["nodes", "steps", "seconds", "peak MB"],
            measure_scaling(replace(recipe, nodes=recipe.nodes // 2), Path(directory)),
        )
        print_table(["start", "seconds", "peak MB"], measure_startup(Path(directory)))


if __name__ == "__main__":
    main()
