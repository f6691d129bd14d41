"""Sort any number of rows by time in bounded memory."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import polars as pl

from anabranch.tuning import get_tuning


class _SortedRun(NamedTuple):
    first_time: int
    rows: pl.DataFrame | slice
    """The rows, or their byte range in the temporary file."""


class Spool:
    """An external merge sort. Blocks are sorted and split into runs, which are merged by time."""

    def __init__(self) -> None:
        self.row_count = 0
        self._runs: list[_SortedRun] = []
        self._file: IO[bytes] | None = None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add_block(self, block: pl.DataFrame) -> None:
        for rows in sort_by_time(block).iter_slices(get_tuning().sorted_run_rows):
            self.row_count += rows.height
            stored_rows = rows if self.row_count <= get_tuning().max_rows_in_memory else self._spill_run(rows)
            self._runs.append(_SortedRun(rows["time"][0], stored_rows))

    def iter_sorted_frames(self) -> Iterator[pl.DataFrame]:
        """Yield all rows in time order. Rows with the same time are in the same frame."""
        pending: list[pl.DataFrame] = []
        loaded_count = 0
        for first_time, rows in sorted(self._runs, key=lambda run: run.first_time):
            if loaded_count >= get_tuning().merge_rows and pending[0]["time"][0] < first_time:
                splits = [(run, int(run["time"].search_sorted(first_time, "left"))) for run in pending]
                yield sort_by_time(concat_frames([run[:index] for run, index in splits if index]))
                pending, loaded_count = [run[index:] for run, index in splits if index < run.height], 0
                pending.sort(key=lambda run: run["time"][0])
            pending.append(rows if isinstance(rows, pl.DataFrame) else self._load_run(rows))
            loaded_count += pending[-1].height
        if pending:
            yield sort_by_time(concat_frames(pending))

    def _spill_run(self, rows: pl.DataFrame) -> slice:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = self._file.seek(0, io.SEEK_END)
        return slice(start, start + self._file.write(rows.write_ipc_stream(None).getbuffer()))

    def _load_run(self, byte_range: slice) -> pl.DataFrame:
        assert self._file
        self._file.seek(byte_range.start)
        return pl.read_ipc_stream(self._file.read(byte_range.stop - byte_range.start))


def concat_frames(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate `frames`, which may differ in their optional columns. A missing weight becomes 1."""
    if len(frames) == 1:
        return frames[0]
    rows = pl.concat(frames, how="diagonal", rechunk=True)
    return rows.with_columns(rows["weight"].fill_null(1.0)) if "weight" in rows.columns else rows


def sort_by_time(rows: pl.DataFrame) -> pl.DataFrame:
    # NumPy's argsort is far faster than Polars' sort here.
    return rows if rows["time"].is_sorted() else rows[rows["time"].to_numpy().argsort()]
