"""Read a network's interactions by time range, without duplicates.

`kinds`, unless empty, selects the kinds of interaction, and `through_batch` is the last batch to include.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa

from anabranch.storage.interactions import chunks
from anabranch.storage.interactions.chunks import ALL_TIMES, Chunk, Span


class Interactions(NamedTuple):
    """Parallel arrays in unspecified order. Sort them before summing weights, for reproducible rounding."""

    source: np.ndarray  # int32 node ids
    target: np.ndarray  # int32
    time: np.ndarray  # int64 ticks
    weight: np.ndarray | None  # float64, positive; None if all are 1


def read_interactions(
    connection: sa.Connection,
    network_id: int,
    start: int | None = None,
    end: int | None = None,
    kinds: Collection[str] = (),
    through_batch: int | None = None,
) -> Interactions:
    """Return the interactions with a time in [start, end)."""
    span = _to_inclusive_span(start, end)
    frames = [
        rows
        for chunk in chunks.list_overlapping_chunks(connection, network_id, span)
        if (rows := _select_chunk_rows(connection, chunk, span, kinds, through_batch)).height
    ]

    def concat_column(name: str, dtype: type) -> np.ndarray:
        arrays = [rows[name].to_numpy() if name in rows.columns else np.ones(rows.height) for rows in frames]
        return np.concatenate(arrays) if arrays else np.empty(0, dtype)

    return Interactions(
        concat_column("source", np.int32),
        concat_column("target", np.int32),
        concat_column("time", np.int64),
        concat_column("weight", np.float64) if any("weight" in rows.columns for rows in frames) else None,
    )


def find_next_time(
    connection: sa.Connection,
    network_id: int,
    at_or_after: int | None,
    kinds: Collection[str] = (),
    through_batch: int | None = None,
) -> int | None:
    span, min_time = _to_inclusive_span(at_or_after, None), None
    for chunk in chunks.list_overlapping_chunks(connection, network_id, span):
        if min_time is not None and chunk.first_time >= min_time:
            break
        if chunk_span := _find_chunk_span(connection, chunk, span, kinds, through_batch):
            min_time = chunk_span[0] if min_time is None else min(min_time, chunk_span[0])
    return min_time


def find_time_span(
    connection: sa.Connection, network_id: int, kinds: Collection[str] = (), through_batch: int | None = None
) -> Span | None:
    """Return the first and the last time, or None if no interaction matches."""
    if not kinds and through_batch is None:
        return chunks.find_total_span(connection, network_id)
    span, all_chunks = None, chunks.list_overlapping_chunks(connection, network_id)
    # The outer chunks come first, so that the inner ones need not be loaded.
    for chunk in [*all_chunks[:1], *reversed(all_chunks[1:])]:
        if not span or chunk.last_time > span[1]:
            span = merge_spans(span, _find_chunk_span(connection, chunk, ALL_TIMES, kinds, through_batch))
    for chunk in all_chunks:
        if span and chunk.first_time < span[0]:
            span = merge_spans(span, _find_chunk_span(connection, chunk, ALL_TIMES, kinds, through_batch))
    return span


def count_interactions(connection: sa.Connection, network_id: int) -> int:
    return sum(chunk.rows for chunk in chunks.list_overlapping_chunks(connection, network_id))


def get_row_span(rows: pl.DataFrame) -> Span | None:
    """Return the first and the last time of the time-sorted `rows`."""
    return (rows["time"][0], rows["time"][-1]) if rows.height else None


def merge_spans(left: Span | None, right: Span | None) -> Span | None:
    """Return the smallest span that contains both."""
    return (min(left[0], right[0]), max(left[1], right[1])) if left and right else left or right


def _to_inclusive_span(start: int | None, end: int | None) -> Span:
    min_time, max_time = ALL_TIMES
    return (
        min_time if start is None else max(int(start), min_time),
        max_time if end is None else min(int(end) - 1, max_time),
    )


def _find_chunk_span(
    connection: sa.Connection, chunk: Chunk, span: Span, kinds: Collection[str], through_batch: int | None
) -> Span | None:
    includes_all_batches = through_batch is None or chunk.last_batch <= through_batch
    if not kinds and chunk.first_time >= span[0] and includes_all_batches:
        return chunk.first_time, chunk.last_time
    return get_row_span(_select_chunk_rows(connection, chunk, span, kinds, through_batch))


def _select_chunk_rows(
    connection: sa.Connection, chunk: Chunk, span: Span, kinds: Collection[str], through_batch: int | None
) -> pl.DataFrame:
    if through_batch is not None and chunk.first_batch > through_batch:
        return pl.DataFrame()
    rows = chunks.load_cached_chunk(connection, chunk)
    times = rows["time"].to_numpy()
    start, stop = int(times.searchsorted(span[0], "left")), int(times.searchsorted(span[1], "right"))
    rows = rows.slice(start, max(stop - start, 0))
    if through_batch is not None and chunk.last_batch > through_batch:
        rows = rows.filter(rows["batch"] <= through_batch)
    if kinds:
        return rows.filter(rows["kind"].is_in(list(kinds))) if "kind" in rows.columns else pl.DataFrame()
    return rows
