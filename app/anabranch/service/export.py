"""Results as files, or as one data frame."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import polars as pl

from anabranch.errors import BadInputError
from anabranch.formatting import format_count
from anabranch.service.export_tables import Tables
from anabranch.service.options import EXPORT_FORMATS, TABLE_NAMES
from anabranch.service.view import Period, StepSelection, View, open_view
from anabranch.snapshots.windows import format_time_value
from anabranch.storage.database import Database
from anabranch.writers.destination import Destination, check_writable, resolve_format
from anabranch.writers.graphs import StepGraph, write_gexf, write_graphml
from anabranch.writers.tables import TABLE_FORMATS, write_table


@dataclass(frozen=True)
class ExportResult:
    what: str
    destination: str
    source: str
    """The network, analysis and version."""
    provisional: bool

    def format_lines(self) -> list[str]:
        note = ["The last steps are still open, so their rows may change."] if self.provisional else []
        return [f"Wrote {self.what} to {self.destination} ({self.source}).", *note]


def check_destination(database: Database, out: Destination, format: str | None = None) -> str:
    """Raise if `out` cannot be written, and return its format. Call this before long work."""
    check_writable(out)
    is_path = isinstance(out, str | os.PathLike)
    if is_path and database.is_sqlite and os.path.realpath(str(out)) == os.path.realpath(str(database)):
        raise BadInputError(f"{out} is the database itself. Give --out another name.")
    return resolve_format(out, format, EXPORT_FORMATS)


def export_file(
    database: Database,
    network: str,
    out: Destination,
    what: str = "memberships",
    *,
    format: str | None = None,
    analysis: str | None = None,
    version: int | None = None,
    as_of: str | None = None,
    step: int | None = None,
    at: str | None = None,
) -> ExportResult:
    """Write one of `TABLE_NAMES`, or the graph with its communities, for all steps or for one."""
    format = check_destination(database, out, format)
    with open_view(database, network, analysis, version, as_of) as view:
        tables = _select_tables(view, what, step, at)
        if format in TABLE_FORMATS:
            description = (
                f"{format_count(write_table(tables.iter_frames(what), out, format), 'row{s}')} of {what}"
            )
        else:
            description = f"the graph of {format_count(_write_graph(tables, out, format), 'step{s}')}"
        is_provisional = tables.period.last > view.version.last_step
    name = os.fspath(out) if isinstance(out, str | os.PathLike) else "the stream"
    return ExportResult(description, "standard output" if name == "-" else name, view.source, is_provisional)


def export_frame(
    database: Database,
    network: str,
    what: str = "memberships",
    *,
    analysis: str | None = None,
    version: int | None = None,
    as_of: str | None = None,
    step: int | None = None,
    at: str | None = None,
) -> pl.DataFrame:
    with open_view(database, network, analysis, version, as_of) as view:
        return pl.concat(_select_tables(view, what, step, at).iter_frames(what))


def _select_tables(view: View, what: str, step: int | None, at: str | None) -> Tables:
    if what not in TABLE_NAMES:
        raise BadInputError(f"Cannot export {what[:60]!r}. Choose from: {', '.join(TABLE_NAMES)}.")
    if step is None and at is None:
        return Tables(view, Period(view.first_step, view.last_step))
    selected_step = StepSelection.from_arguments(view, step, at).step
    return Tables(view, Period(selected_step, selected_step))


def _write_graph(tables: Tables, out: Destination, format: str) -> int:
    results = tables.results
    if not results:
        raise BadInputError(
            "There are no interactions there to write as a graph. `timeline` lists the steps."
        )
    if format == "gexf":
        write_gexf(_iter_step_graphs(tables, results), out, timed=len(results) > 1)
    elif len(results) == 1:
        write_graphml(next(_iter_step_graphs(tables, results)), out)
    else:
        raise BadInputError("GraphML holds one step. Pick it with --step or --at, or write them all as GEXF.")
    return len(results)


def _iter_step_graphs(tables: Tables, results: Any) -> Iterator[StepGraph]:
    """Where windows overlap, a step lasts until the next one starts."""
    bounds = [
        (tables.view.get_start_time(result.step), tables.view.get_start_time(result.step + 1))
        for result in results
    ]
    dates_only = all(isinstance(each, datetime) and each.time() == time() for pair in bounds for each in pair)
    for result, pair in zip(results, bounds, strict=True):
        start, end = (format_time_value(each)[: 10 if dates_only else None] for each in pair)
        members = tables.build_membership_frame([result]).drop("step").rename({"node": "label"})
        strongest = members.sort("strength", descending=True, nulls_last=True, maintain_order=True)
        nodes = strongest.unique("id", keep="first", maintain_order=True)
        yield StepGraph(start, end, nodes, tables.build_edge_frame([result]).drop("step"))
