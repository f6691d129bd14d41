"""Parse, infer and validate interactions, and sort them by time for storage."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers.formats.detection import parse_input
from anabranch.readers.inference.schema import TableSchema, infer_schemas
from anabranch.readers.labels import LabelEncoder, find_similar_labels
from anabranch.readers.options import ReadOptions
from anabranch.readers.prefetch import prefetch_blocks
from anabranch.readers.projection import project_groups
from anabranch.readers.spool import Spool
from anabranch.readers.summary import ReadSummary, format_roles
from anabranch.readers.table import LINE
from anabranch.readers.validation.row_errors import ErrorLog
from anabranch.readers.validation.rows import RowValidator
from anabranch.readers.validation.time_outliers import StoredRows, TimeOutlierDetector

type ProgressCallback = Callable[[int], None]
"""Called with the number of rows read so far."""

_TIME_KIND_DESCRIPTIONS = {"calendar": "dates", "number": "plain numbers", "none": "no time"}


@dataclass(frozen=True)
class NetworkContext:
    """Properties of the network's stored data that affect how times are parsed and validated."""

    time_kind: str | None = None
    stored_rows: StoredRows | None = None
    allowed_span: tuple[int, int] | None = None
    """The time range that the network's default analysis can cover within the step limit."""


@dataclass(frozen=True)
class ReadResult:
    understood: ReadSummary
    labels: pl.Series
    iter_chunks: Callable[[], Iterator[pl.DataFrame]]
    """Yields frames in time order, no two of which share a time. The columns are source and target (indices
    into `labels`) and time; weight, kind and id if the input has them; and `file` if there are several."""


@contextmanager
def read_interactions(
    inputs: list[Any],
    options: ReadOptions,
    context: NetworkContext | None = None,
    progress: ProgressCallback | None = None,
) -> Iterator[ReadResult]:
    """Read `inputs`, a result of `open_inputs`. All input errors are raised on entering the context."""
    context = context or NetworkContext()
    tables = [parse_input(source, options) for source in inputs]
    schemas = infer_schemas(tables, options, context.time_kind)
    check_time_kind({schema.time_kind: schema.table.name for schema in schemas}, context.time_kind)
    with closing(Spool()) as spool:
        yield _validate_tables(schemas, options, context, spool, progress)


def check_time_kind(input_kinds: dict[str, str], stored_kind: str | None) -> None:
    """Raise `BadInputError` if time kinds conflict. `input_kinds` maps each to the name of a file."""
    kinds = {stored_kind: "the network", **input_kinds} if stored_kind else input_kinds
    if len(kinds) > 1:
        conflict = ", but ".join(
            f"{name} has {_TIME_KIND_DESCRIPTIONS[kind]}" for kind, name in kinds.items()
        )
        raise BadInputError(
            f"A network has one kind of time: {conflict}. "
            "Give --time, --time-format or --at, or use another network."
        )


def _validate_tables(
    schemas: list[TableSchema],
    options: ReadOptions,
    context: NetworkContext,
    spool: Spool,
    progress: ProgressCallback | None,
) -> ReadResult:
    """Validate the rows of all tables, encode their labels and add them to `spool`."""
    first_schema = schemas[0]
    error_log, encoder = ErrorLog(options.skip_bad_rows), LabelEncoder()
    detector = TimeOutlierDetector(first_schema.time_kind, error_log, keep_outliers=options.keep_far_times)
    for file_index, schema in enumerate(schemas):
        for rows in prefetch_blocks(_iter_edge_blocks(schema, options, error_log)):
            if not (rows := detector.filter_to_span(schema.table, rows, context.allowed_span)).height:
                continue
            schema.table.check_row_count(spool.row_count + rows.height)
            detector.add_rows(schema.table, rows)
            endpoints = [encoder.encode_labels(rows[role]) for role in ("source", "target")]
            other_columns = (cells for cells in rows if cells.name not in (LINE, "source", "target"))
            rows = pl.DataFrame([*endpoints, *other_columns])
            spool.add_block(
                rows.with_columns(file=pl.lit(file_index, pl.Int32)) if len(schemas) > 1 else rows
            )
            if progress:
                progress(spool.row_count)
    inliers, outliers = detector.split_outliers(context.stored_rows)
    if not inliers:
        reasons = " ".join(error_log.format_notes())
        raise BadInputError(f"There are no interactions in {first_schema.table.name}. {reasons}".strip())
    labels = encoder.get_labels()
    summary = ReadSummary(
        files=[schema.table.name for schema in schemas],
        columns=first_schema.column_titles,
        time_kind=first_schema.time_kind,
        time_meaning=first_schema.time_description,
        first_time=min(interval.first for interval in inliers),
        last_time=max(interval.last for interval in inliers),
        rows=sum(interval.row_count for interval in inliers),
        nodes=len(labels),
        skipped=error_log.skipped_count,
        notes=[*_collect_notes(schemas, labels), *error_log.format_notes()],
    )

    def iter_frames() -> Iterator[pl.DataFrame]:
        for rows in prefetch_blocks(spool.iter_sorted_frames()):
            yield (
                rows.filter(rows["time"].is_between(summary.first_time, summary.last_time))
                if outliers
                else rows
            )

    return ReadResult(summary, labels, iter_frames)


def _iter_edge_blocks(
    schema: TableSchema, options: ReadOptions, error_log: ErrorLog
) -> Iterable[pl.DataFrame]:
    blocks: Iterable[pl.DataFrame] = RowValidator(schema, options, error_log)
    if not schema.columns.time:
        blocks = (rows.with_columns(time=pl.lit(schema.constant_time, pl.Int64)) for rows in blocks)
    if schema.columns.group and (blocks := list(blocks)):
        return project_groups(pl.concat(blocks), options, error_log, schema.table)
    return blocks


def _collect_notes(schemas: list[TableSchema], labels: pl.Series) -> list[str]:
    notes = [note for schema in schemas for note in schema.table.notes]
    for schema in schemas:
        if unused := schema.unused_titles:
            notes.append(f"Not used: {', '.join(unused[:12])}{', ...' * (len(unused) > 12)}.")
        if schema.column_titles != schemas[0].column_titles:
            notes.append(f"In {schema.table.name}: {format_roles(schema.column_titles)}.")
    if schemas[0].table.is_file and (pair := find_similar_labels(labels)):
        notes.append(f"Labels such as {pair[0]!r} and {pair[1]!r} look alike, but are separate nodes.")
    return list(dict.fromkeys(notes))
