"""Chunks: blobs of interactions, in Arrow IPC format with LZ4 compression, sorted by time.

A chunk has the columns source and target (node ids) and time; weight, kind and id where its rows have them;
and batch where it spans several batches. Chunks are immutable. Those that are not `counted` hold a batch's
duplicates, which count again if the batch with the original rows is retracted.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import polars as pl
import sqlalchemy as sa

from anabranch.readers.spool import concat_frames, sort_by_time
from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.schema.networks import interaction_chunks as table
from anabranch.tuning import get_tuning

MAX_CACHED_ROWS = 1 << 20

type Span = tuple[int, int]
"""An inclusive time range."""

ALL_TIMES: Span = (-(2**63), 2**63 - 1)


class Chunk(NamedTuple):
    id: int
    counted: bool
    first_batch: int
    last_batch: int
    first_time: int
    last_time: int
    rows: int


_CHUNKS = sa.select(*table.c[Chunk._fields]).where(table.c.network_id == sa.bindparam("network"))
_COUNTED = table.c.counted == sa.bindparam("counted")
_OVERLAPPING = _CHUNKS.where(
    _COUNTED, table.c.last_time >= sa.bindparam("first"), table.c.first_time <= sa.bindparam("last")
).order_by(table.c.first_time, table.c.id)
# With `=`, the planner would use the index on `counted`, and read every chunk's row.
_SMALL_CHUNKS = _CHUNKS.where(
    table.c.counted != sa.bindparam("counted"),
    table.c["rows"].between(sa.bindparam("min_rows"), sa.bindparam("max_rows")),
).limit(sa.bindparam("chunk_count"))
_DATA = sa.select(table.c.data).where(table.c.id == sa.bindparam("id"))
_TOTAL_SPAN = sa.select(sa.func.min(table.c.first_time), sa.func.max(table.c.last_time)).where(
    table.c.network_id == sa.bindparam("network"), _COUNTED
)

_cache_by_pool: WeakKeyDictionary[Any, OrderedDict[Chunk, pl.DataFrame]] = WeakKeyDictionary()
_cache_lock = threading.Lock()


def list_overlapping_chunks(
    connection: sa.Connection, network_id: int, span: Span = ALL_TIMES, *, counted: bool = True
) -> list[Chunk]:
    """Return the chunks that overlap `span`, ordered by their first time."""
    parameters = {"network": network_id, "counted": counted, "first": span[0], "last": span[1]}
    return [Chunk(*row) for row in connection.execute(_OVERLAPPING, parameters)]


def find_total_span(connection: sa.Connection, network_id: int) -> Span | None:
    first_time, last_time = connection.execute(_TOTAL_SPAN, {"network": network_id, "counted": True}).one()
    return None if first_time is None else (first_time, last_time)


def load_chunk(connection: sa.Connection, chunk: Chunk) -> pl.DataFrame:
    data = connection.scalar(_DATA, {"id": chunk.id})
    if data is None:
        raise LookupError(f"Chunk {chunk.id} was replaced while it was read. Read in one `Database.read()`.")
    return pl.read_ipc_stream(data)


def load_cached_chunk(connection: sa.Connection, chunk: Chunk) -> pl.DataFrame:
    """Load `chunk` through an LRU cache, because consecutive steps often share a chunk."""
    with _cache_lock:
        cache = _cache_by_pool.setdefault(connection.engine.pool, OrderedDict())
        if chunk in cache:
            cache.move_to_end(chunk)
            return cache[chunk]
    rows = load_chunk(connection, chunk)
    with _cache_lock:
        cache[chunk] = rows
        while (
            len(cache) > 4 * get_tuning().chunks_per_merge or sum(key.rows for key in cache) > MAX_CACHED_ROWS
        ):
            cache.popitem(last=False)
    return rows


def load_chunk_with_batch(connection: sa.Connection, chunk: Chunk) -> pl.DataFrame:
    """Load `chunk`, adding the column batch if it is not stored."""
    rows = load_chunk(connection, chunk)
    if "batch" in rows.columns:
        return rows
    return rows.hstack([pl.Series("batch", [chunk.first_batch], pl.Int32).new_from_index(0, rows.height)])


def insert_chunks(
    connection: sa.Connection,
    network_id: int,
    rows: pl.DataFrame,
    batch: int | None = None,
    *,
    counted: bool = True,
) -> None:
    """Store the time-sorted `rows`. If `batch` is None, they must have the column batch."""
    parts = list(rows.iter_slices(get_tuning().chunk_rows))
    columns = {
        "network_id": network_id,
        "counted": counted,
        "first_batch": batch or [part["batch"].min() for part in parts],
        "last_batch": batch or [part["batch"].max() for part in parts],
        "first_time": [part["time"][0] for part in parts],
        "last_time": [part["time"][-1] for part in parts],
        "rows": [part.height for part in parts],
        "data": [_encode_chunk(part) for part in parts],
    }
    insert_columns(connection, table, columns)


def replace_chunks(
    connection: sa.Connection, network_id: int, old_chunks: Sequence[Chunk], rows: pl.DataFrame
) -> None:
    """Replace `old_chunks` by `rows`, which must have the column batch."""
    delete_chunks(connection, old_chunks)
    insert_chunks(connection, network_id, rows, counted=old_chunks[0].counted)


def delete_chunks(connection: sa.Connection, old_chunks: Iterable[Chunk]) -> None:
    connection.execute(
        table.delete().where(table.c.id == sa.bindparam("chunk")),
        [{"chunk": chunk.id} for chunk in old_chunks],
    )


def merge_small_chunks(connection: sa.Connection, network_id: int) -> None:
    """Compact the small chunks of a feed. Size-tiered merging rewrites each row only a few times."""
    for lower_bound, upper_bound in pairwise((0, *get_tuning().merge_tier_rows)):
        parameters = {
            "network": network_id,
            "counted": False,
            "min_rows": lower_bound + 1,
            "max_rows": upper_bound,
            "chunk_count": get_tuning().chunks_per_merge,
        }
        small_chunks = [Chunk(*row) for row in connection.execute(_SMALL_CHUNKS, parameters)]
        if len(small_chunks) < get_tuning().chunks_per_merge:
            return
        rows = concat_frames([load_chunk_with_batch(connection, chunk) for chunk in small_chunks])
        replace_chunks(connection, network_id, small_chunks, sort_by_time(rows))


def _encode_chunk(rows: pl.DataFrame) -> bytes:
    # A slice of a string column shares buffers with the adjacent rows. Arrow's oldest layout omits those.
    return (
        rows.rechunk()
        .write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest())
        .getvalue()
    )
