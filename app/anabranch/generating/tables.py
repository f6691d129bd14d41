"""Conversion of synthetic steps to tables of interactions and ground truth."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from anabranch.generating import demo_scenario
from anabranch.generating.steps import PlantedStep

START_TIMESTAMP = 1_704_067_200  # 2024-01-01, a Monday, so that days and weeks both start here.
DAY, WEEK = 86_400, 604_800

_EVENT_COLUMNS = pl.Schema({"step": pl.Int64, "kind": pl.String, "community": pl.Int64, "other": pl.Int64})


class Tables(NamedTuple):
    interactions: pl.DataFrame
    """source, target, time: sorted by time, in seconds since 1970."""
    truth: pl.DataFrame
    """step, node, community: for the nodes that interact in the step."""
    events: pl.DataFrame
    """step, kind, community, other"""


def tables(steps: Iterable[PlantedStep], width: int = DAY) -> Tables:
    """Build the tables of `steps`, spacing each step's interactions evenly over `width` seconds."""
    return Tables(*(pl.concat(frames) for frames in zip(*_iter_step_tables(steps, width), strict=True)))


def list_table_paths(output_directory: Path) -> list[Path]:
    return [output_directory / f"{name}.csv" for name in ("interactions", "truth", "events")]


def write_tables(steps: Iterable[PlantedStep], output_directory: Path) -> int:
    """Write one CSV file per table, step by step, and return the number of interactions."""
    output_directory.mkdir(parents=True, exist_ok=True)
    row_count = 0
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in list_table_paths(output_directory)]
        for index, frames in enumerate(_iter_step_tables(steps, DAY)):
            row_count += len(frames.interactions)
            for frame, file in zip(frames, files, strict=True):
                frame.write_csv(file, include_header=index == 0)
    return row_count


def build_demo_tables(seed: int = 0) -> Tables:
    """Return the demo scenario, with person and club names instead of ids, and with datetimes."""
    interactions, truth, events = tables(demo_scenario.generate_demo_steps(seed), WEEK)
    person_names = demo_scenario.list_person_names()
    return Tables(
        interactions.with_columns(
            _map_to_names(person_names, "source", "target"), time=pl.from_epoch("time")
        ),
        truth.with_columns(
            _map_to_names(person_names, "node"), _map_to_names(demo_scenario.CLUBS, "community")
        ),
        events.with_columns(_map_to_names(demo_scenario.CLUBS, "community", "other")),
    )


def _map_to_names(names: Sequence[str], *columns: str) -> pl.Expr:
    return pl.col(*columns).replace_strict(dict(enumerate(names)))


def _iter_step_tables(steps: Iterable[PlantedStep], width: int) -> Iterator[Tables]:
    for index, step in enumerate(steps):
        count = len(step.source)
        time = START_TIMESTAMP + index * width + np.arange(count) * width // max(count, 1)
        truth = {
            "step": np.full(len(step.active_nodes), index),
            "node": step.active_nodes,
            "community": step.labels,
        }
        yield Tables(
            pl.DataFrame({"source": step.source, "target": step.target, "time": time}),
            pl.DataFrame(truth),
            pl.DataFrame([(index, *event) for event in step.events], _EVENT_COLUMNS, orient="row"),
        )
