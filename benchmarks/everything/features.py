"""The timed features, and the time budget (baseline) of each."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from anabranch.generating.tables import DAY
from anabranch.methods.roles.blockmodel import MAX_POSITIONS
from anabranch.service.catalog import load_operations
from anabranch.service.export import TABLE_NAMES
from benchmarks import networkit_script
from benchmarks.everything.interfaces import PythonInterface, WorkerInterface
from benchmarks.everything.shapes import Shape
from benchmarks.reporting import time_call

QUERY_SECONDS, STEP_SECONDS, ROW_SECONDS, MEMBERSHIP_SECONDS = 0.02, 0.03, 1e-6, 1e-7
"""Time budgets for a query, storing a step, reading or writing a row, and scanning a membership."""
PAGE_SIZE = 100
SINGLE_STEP_QUERIES = (
    "why",
    "bridges",
    "flows",
    "makeup",
    "similar",
    "blockmodel",
    "quality",
    "clustering",
    "levels",
    "cut",
)
FULL_HISTORY_QUERIES = ("moves", "movers", "compare", "diff")
EXCLUDED_OPERATIONS = {
    "cancel",
    "retry",
    "dendrogram",
    "retract",
    "forget",
    "prune",
    "windows",
    "set-default",
    "rename",
    "delete",
}
"""cancel and retry need an unfinished job, `toolbox` times dendrogram, and the rest are timed separately."""


class Feature(NamedTuple):
    name: str
    run: Callable[[], object]
    baseline: float
    rounds: int = 1


class Workload:
    """The input files of a shape at one size: the bulk, the last 1% of rows, and 1% from the middle."""

    def __init__(self, shape: Shape, size: int, directory: Path) -> None:
        self.shape, self.directory, self.rows = shape, directory, shape.rows(size)
        batch_size, middle = self.rows.height // 100, self.rows.height // 2
        self.bulk = pl.concat([self.rows[:middle], self.rows[middle + batch_size : -batch_size]])
        self.files = {name: directory / f"{name}.csv" for name in ("bulk", "new", "late", "teams")}
        nodes = self.rows["source"].unique().to_frame("node")
        teams = nodes.with_columns(team=pl.int_range(pl.len()) % 7)
        parts = self.bulk, self.rows[-batch_size:], self.rows[middle : middle + batch_size], teams
        for file, frame in zip(self.files.values(), parts, strict=True):
            frame.write_csv(file)
        self.step_seconds, self.step_rows, self.membership_count = self._measure_baseline()

    def _measure_baseline(self) -> tuple[list[float], list[int], int]:
        """Time NetworKit's PLM on each window. Return seconds and rows by step, and the membership count."""
        node_ids = pl.concat([self.rows["source"], self.rows["target"]]).rank("dense")
        rows = self.rows.with_columns(
            source=node_ids[: self.rows.height], target=node_ids[self.rows.height :]
        )
        days = rows["time"] // DAY - rows["time"][0] // DAY
        seconds, sizes, membership_count = [], [], 0
        for day in range(days[-1] + 1):
            first = days.search_sorted(0 if self.shape.span is None else max(day + 1 - self.shape.span, 0))
            window = rows[first : days.search_sorted(day + 1)]
            partition, duration = time_call(partial(networkit_script.detect_communities, window))
            seconds.append(duration + STEP_SECONDS)
            sizes.append(window.height)
            membership_count += partition.height
        return seconds, sizes, membership_count


def iter_features(interface: PythonInterface, workload: Workload) -> Iterator[Feature]:
    """Yield the features in dependency order: each relies on the state that the earlier ones leave."""
    network = interface.network
    step_seconds = workload.step_seconds
    analysis_seconds = sum(workload.step_seconds)
    batch_seconds = QUERY_SECONDS + ROW_SECONDS * workload.rows.height / 100
    settings = workload.shape.settings

    def ingest_and_analyze(file: str) -> None:
        interface.ingest_file(workload.files[file])
        interface.analyze_network()

    if workload.shape.daily_versions:
        yield Feature(
            "a version a day",
            partial(_feed_daily, interface, workload),
            analysis_seconds + QUERY_SECONDS * len(step_seconds),
        )
    else:
        yield Feature(
            "ingest",
            partial(interface.ingest_file, workload.files["bulk"]),
            QUERY_SECONDS + ROW_SECONDS * workload.bulk.height,
        )
        yield Feature("analyze", partial(interface.analyze_network, **settings), analysis_seconds)
    yield Feature(
        "new data",
        partial(ingest_and_analyze, "new"),
        batch_seconds + sum(step_seconds[-max(1, len(step_seconds) // 100) :]),
    )
    yield Feature(
        "late data",
        partial(ingest_and_analyze, "late"),
        batch_seconds + sum(step_seconds[len(step_seconds) // 2 :]),
    )
    if not isinstance(interface, WorkerInterface):
        yield Feature(
            "attributes", partial(interface.ingest_attributes, workload.files["teams"]), 10 * batch_seconds
        )
        yield from _iter_query_features(interface, workload)
        yield from _iter_output_features(interface, workload)
        yield Feature(
            "windows", partial(interface.execute, "windows", network=network, widths="1d"), analysis_seconds
        )
    yield Feature(
        "hindsight", partial(interface.analyze_network, **settings, hindsight=True), 1.5 * analysis_seconds
    )
    yield Feature(
        "louvain", partial(interface.analyze_network, **settings, method="louvain"), analysis_seconds
    )
    if not isinstance(interface, WorkerInterface):
        first, latest = interface.client.analyses(network)["analysis"].head(2)
        yield Feature(
            "set-default",
            partial(interface.execute, "set-default", network=network, analysis=latest),
            QUERY_SECONDS,
        )
        yield from _iter_query_features(interface, workload, only=("levels", "cut"))
        yield Feature(
            "prune",
            partial(interface.execute, "prune", network=network, analysis=first, keep=1),
            100 * batch_seconds,
        )
        last_batch = interface.client.batches(network)["batch"][-1]
        yield Feature(
            "retract", partial(interface.execute, "retract", network=network, batch=last_batch), batch_seconds
        )
        node = workload.rows["source"][0]
        yield Feature(
            "forget",
            partial(interface.execute, "forget", network=network, node=node, detach=True),
            100 * batch_seconds,
        )
        yield Feature(
            "rename", partial(interface.execute, "rename", network=network, new_name="renamed"), QUERY_SECONDS
        )
        yield Feature(
            "delete", partial(interface.execute, "delete", network="renamed", yes=True), 100 * batch_seconds
        )


def _feed_daily(interface: PythonInterface, workload: Workload) -> None:
    """Create one version per day. This is setup, so it uses the Python client for every interface."""
    for day in workload.bulk.with_columns(day=pl.col("time") // DAY).partition_by("day", include_key=False):
        interface.client.ingest(interface.network, day)
        interface.client.analyze(interface.network, **workload.shape.settings)


def _iter_query_features(
    interface: PythonInterface, workload: Workload, only: tuple[str, ...] = ()
) -> Iterator[Feature]:
    community = interface.client.lifespans(interface.network, limit=1)["community"][0]
    node, other = interface.client.members(interface.network, community, limit=2)["node"]
    required = {"network": interface.network, "community": community, "node": node, "other": other}
    required |= {"attribute": "team", "name": "Named", "job": 1}
    exceeds_position_limit = (
        interface.client.communities(interface.network, limit=1).facts["communities"] > MAX_POSITIONS
    )
    excluded = {*EXCLUDED_OPERATIONS, "levels", "cut", *["blockmodel"] * exceeds_position_limit}
    for name, operation in load_operations().items():
        if name in only or not (only or name in excluded):
            arguments = {
                option.name: required[option.name] for option in operation.arguments if option.required
            }
            arguments |= {"compare": {"attribute": "team"}, "cut": {"level": 1}}.get(name, {})
            arguments |= {} if operation.writes else {"limit": PAGE_SIZE}
            scan_seconds = ROW_SECONDS * workload.step_rows[-1] * (name in SINGLE_STEP_QUERIES)
            scan_seconds += MEMBERSHIP_SECONDS * workload.membership_count * (name in FULL_HISTORY_QUERIES)
            yield Feature(
                name,
                partial(interface.execute, name, **arguments),
                QUERY_SECONDS + scan_seconds,
                1 if interface.startup_seconds else 2,
            )


def _iter_output_features(interface: PythonInterface, workload: Workload) -> Iterator[Feature]:
    for table_name in TABLE_NAMES:
        row_count = sum(workload.step_rows) if table_name == "edges" else workload.membership_count
        yield Feature(
            f"export {table_name}",
            partial(interface.export_table, workload.directory / "out.csv", table_name),
            QUERY_SECONDS + ROW_SECONDS * row_count,
        )
    yield Feature(
        "report",
        partial(interface.write_report, workload.directory / "out.html"),
        1 + ROW_SECONDS * workload.membership_count,
    )
