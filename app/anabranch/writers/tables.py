"""Streaming table writers for CSV, TSV, Parquet, JSON and JSON Lines."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import polars as pl

from anabranch.writers.destination import Destination, open_atomic, resolve_format
from anabranch.writers.formulas import FORMULA_PREFIX_PATTERN, SAFE_VALUE_PATTERN, escape_formula

TABLE_FORMATS = ("csv", "tsv", "parquet", "json", "jsonl")
BATCH_ROWS = 1 << 18


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    destination: Destination,
    format: str | None = None,
    batch_rows: int = BATCH_ROWS,
) -> int:
    """Write `frames` and return the row count. There must be at least one frame, and all share a schema."""
    format = resolve_format(destination, format, TABLE_FORMATS)
    row_count = 0

    def iter_frames() -> Iterator[pl.DataFrame]:
        nonlocal row_count
        for frame in [frames] if isinstance(frames, pl.DataFrame) else frames:
            row_count += frame.height
            yield frame

    batches = _rebatch_frames(iter_frames(), batch_rows)
    with open_atomic(destination) as file:
        if format == "parquet":
            _write_parquet(batches, file)
        else:
            for chunk in _iter_text_chunks(batches, format):
                file.write(chunk)
    return row_count


def _iter_text_chunks(frames: Iterable[pl.DataFrame], format: str) -> Iterator[bytes]:
    started = False
    for frame in frames:
        frame = frame.with_columns(_format_times(column) for column in frame if column.dtype == pl.Datetime)
        if format in ("csv", "tsv"):
            separator = "," if format == "csv" else "\t"
            yield _escape_cells(frame).write_csv(include_header=not started, separator=separator).encode()
        elif format == "jsonl":
            yield frame.write_ndjson().encode()
        elif frame.height:
            records = frame.write_ndjson().encode()[:-1].replace(b"\n", b",\n")
            yield (b",\n" if started else b"[\n") + records
        else:
            continue
        started = True
    if format == "json":
        yield b"\n]\n" if started else b"[]\n"


def _rebatch_frames(frames: Iterable[pl.DataFrame], batch_rows: int) -> Iterator[pl.DataFrame]:
    """Split and concatenate `frames` into batches of about `batch_rows` rows."""
    pending: list[pl.DataFrame] = []
    row_count = 0
    for frame in frames:
        for chunk in frame.iter_slices(batch_rows) if frame.height else [frame]:
            pending.append(chunk)
            row_count += chunk.height
            if 2 * row_count >= batch_rows:
                yield pl.concat(pending, rechunk=True)
                pending, row_count = [], 0
    if pending:
        yield pl.concat(pending, rechunk=True)


def _format_times(times: pl.Series) -> pl.Series:
    """Format `times` as ISO 8601. Step times repeat, so each unique value is formatted only once."""
    unique = times.drop_nulls().unique()
    pattern = "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if times.dtype.time_zone else "")  # type: ignore[attr-defined]
    formatted = unique.dt.to_string(pattern).str.replace("+00:00", "Z", literal=True)
    return times.to_physical().replace_strict(
        unique.to_physical(), formatted, default=None, return_dtype=pl.String
    )


def _escape_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert nested and categorical columns to strings, and escape spreadsheet formulas."""
    columns = []
    for cells in frame:
        if cells.dtype == pl.List:
            cells = cells.cast(pl.List(pl.String)).list.join(" ")
        elif cells.dtype == pl.Struct:
            cells = cells.struct.json_encode()
        elif cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if cells.dtype == pl.String and (has_prefix := cells.str.contains(FORMULA_PREFIX_PATTERN)).any():
            is_formula = has_prefix & ~cells.str.contains(SAFE_VALUE_PATTERN)
            cells = ("'" + cells).zip_with(is_formula, cells).alias(cells.name)
        columns.append(cells.alias(escape_formula(cells.name)))
    return pl.DataFrame(columns)


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars streams only from files, so `frames` are first spooled to temporary Arrow files."""
    with tempfile.TemporaryDirectory() as spool_directory:
        paths = []
        for index, frame in enumerate(frames):
            paths.append(Path(spool_directory, f"{index}.arrow"))
            frame.write_ipc(paths[-1], compression="lz4")
        pl.scan_ipc(paths).sink_parquet(file)
