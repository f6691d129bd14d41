"""Find the rows of a batch that duplicate earlier rows.

An id identifies a message, which has one source, one time, and an interaction for each of its targets. Two
rows are duplicates if they have the same id and target. Rows without an id are compared as multisets: if
earlier batches contain a row twice and this batch three times, two are duplicates and one is new.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa

from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.backends.lookup import lookup_values
from anabranch.storage.interactions import chunks
from anabranch.storage.schema.networks import interaction_ids

_CONTENT_COLUMNS = ["source", "target", "time", "weight", "kind"]
_COLUMNS_WITH_ID = [*_CONTENT_COLUMNS, "id"]


class Matches(NamedTuple):
    is_duplicate: pl.Series
    conflict: tuple[str, str] | None = None
    """An id that is stored with different content, and the field that differs. Its rows are duplicates."""


def find_duplicates_in_batch(rows: pl.DataFrame, *, by_content: bool) -> pl.Series:
    """Return a mask of rows with an id that equal an earlier row, and of others that an earlier file has."""
    is_duplicate = _build_false_mask(rows)
    if by_content and "file" in rows.columns and _has_overlapping_files(rows):
        keyed = _normalize_columns(rows).with_columns(rows["file"])
        keyed = keyed.with_columns(occurrence=pl.int_range(pl.len()).over(*_CONTENT_COLUMNS, "file"))
        is_duplicate = keyed.select(
            ~pl.struct(*_CONTENT_COLUMNS, "occurrence").is_first_distinct()
        ).to_series()
    if "id" in rows.columns:
        is_copy = rows.select(~pl.struct(pl.exclude("file")).is_first_distinct()).to_series()
        is_duplicate = is_duplicate.zip_with(rows["id"].is_null(), is_copy)
    return is_duplicate


def match_stored_rows(
    connection: sa.Connection, network_id: int, batch: int, rows: pl.DataFrame, *, by_content: bool
) -> Matches:
    """Find the `rows` that are counted already, and register the ids that are new."""
    if "id" not in rows.columns:
        return Matches(
            _match_by_content(connection, network_id, batch, rows) if by_content else _build_false_mask(rows)
        )
    is_duplicate, has_id = _build_false_mask(rows), rows["id"].is_not_null()
    if by_content and not has_id.all():
        is_duplicate.scatter(
            (~has_id).arg_true(), _match_by_content(connection, network_id, batch, rows.filter(~has_id))
        )
    matches = _match_by_id(connection, network_id, batch, rows.filter(has_id))
    return matches._replace(is_duplicate=is_duplicate.scatter(has_id.arg_true(), matches.is_duplicate))


def release_ids(connection: sa.Connection, network_id: int, removed_rows: pl.DataFrame) -> None:
    """Unregister the ids of `removed_rows`, except those that still have a row for another target."""
    if "id" not in removed_rows.columns:
        return
    remaining = _load_rows_with_ids(connection, network_id, removed_rows)
    if ids := removed_rows.join(remaining, "id", "anti")["id"].drop_nulls().unique().to_list():
        delete = interaction_ids.delete().where(
            interaction_ids.c.network_id == network_id, interaction_ids.c.id == sa.bindparam("released")
        )
        connection.execute(delete, [{"released": released_id} for released_id in ids])


def _match_by_id(connection: sa.Connection, network_id: int, batch: int, rows: pl.DataFrame) -> Matches:
    ids = rows["id"].unique().sort()
    batch_numbers = lookup_values(
        connection, interaction_ids.c.batch, interaction_ids.c.id, network_id, ids.to_list()
    )
    is_registered = pl.Series(batch_numbers, dtype=pl.Int32).is_not_null()
    new_ids = ids.filter(~is_registered).to_list()
    insert_columns(connection, interaction_ids, {"network_id": network_id, "id": new_ids, "batch": batch})
    if len(new_ids) == rows.height:
        return Matches(_build_false_mask(rows))
    has_registered_id = rows["id"].is_in(ids.filter(is_registered).implode())
    stored = _load_rows_with_ids(connection, network_id, rows.filter(has_registered_id))
    # The first row of an id determines source and time; the first of an id and a target, weight and kind.
    keys = {"source": ["id"], "time": ["id"], "weight": ["id", "target"], "kind": ["id", "target"]}
    flags = (
        pl.concat([stored, _normalize_columns(rows, _COLUMNS_WITH_ID)])
        .select(
            **{field: pl.col(field) != pl.col(field).first().over(key) for field, key in keys.items()},
            is_copy=~pl.struct("id", "target").is_first_distinct(),
        )
        .tail(rows.height)
        # A registered id with no stored row at these times was stored with a different time.
        .with_columns(pl.col("time") | (has_registered_id & ~rows["id"].is_in(stored["id"].implode())))
    )
    conflicts = ((rows["id"].filter(flags[field])[0], field) for field in keys if flags[field].any())
    return Matches(flags.select(pl.any_horizontal(pl.all())).to_series(), next(conflicts, None))


def _load_rows_with_ids(connection: sa.Connection, network_id: int, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the counted rows that have both an id and a time of `rows`."""
    stored = [frame for frame in _load_rows_at_times(connection, network_id, rows) if "id" in frame.columns]
    frames = [_normalize_columns(frame, _COLUMNS_WITH_ID) for frame in (rows.clear(), *stored)]
    return pl.concat(frames).join(rows, "id", "semi")


def _match_by_content(
    connection: sa.Connection, network_id: int, batch: int, rows: pl.DataFrame
) -> pl.Series:
    """Return a mask of duplicates. `rows` must include all of the batch's rows at each of their times."""
    stored = [_normalize_columns(frame) for frame in _load_rows_at_times(connection, network_id, rows, batch)]
    if not stored:
        return _build_false_mask(rows)
    return _match_multisets(_normalize_columns(rows), pl.concat(stored, rechunk=True))


def _load_rows_at_times(
    connection: sa.Connection, network_id: int, rows: pl.DataFrame, before_batch: int = 2**31 - 1
) -> Iterator[pl.DataFrame]:
    """Yield the counted rows from before `before_batch` that share a time with the time-sorted `rows`."""
    times = rows["time"].to_numpy()
    if not len(times):
        return
    for chunk in chunks.list_overlapping_chunks(connection, network_id, (int(times[0]), int(times[-1]))):
        start, stop = times.searchsorted(chunk.first_time), times.searchsorted(chunk.last_time, "right")
        if chunk.first_batch < before_batch and start < stop:
            stored = chunks.load_chunk_with_batch(connection, chunk)
            stored_times = stored["time"].to_numpy()
            indices = start + times[start:stop].searchsorted(stored_times)
            shares_time = times[indices.clip(max=stop - 1)] == stored_times
            yield stored.filter((stored["batch"] < before_batch) & pl.Series(shares_time))


def _match_multisets(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.Series:
    """Return a mask of the `rows` whose nth copy has an nth copy in `stored`. Hash matches are verified."""
    hashes, stored_hashes = rows.hash_rows().to_numpy(), stored.hash_rows().to_numpy()
    order, stored_order = hashes.argsort(), stored_hashes.argsort()
    hashes, stored_hashes = hashes[order], stored_hashes[stored_order]
    ranks = stored_hashes.searchsorted(hashes) + np.arange(len(hashes)) - hashes.searchsorted(hashes)
    has_candidate = ranks < len(stored_hashes)
    row_indices, stored_indices = order[has_candidate], stored_order[ranks[has_candidate]]
    equal_cells = rows[row_indices] == stored[stored_indices]
    is_match = np.zeros(rows.height, bool)
    is_match[row_indices] = equal_cells.select(pl.all_horizontal(pl.all())).to_series().to_numpy()
    return pl.Series(is_match)


def _normalize_columns(rows: pl.DataFrame, columns: list[str] = _CONTENT_COLUMNS) -> pl.DataFrame:
    weight = pl.col("weight") if "weight" in rows.columns else pl.lit(1.0)
    kind = pl.col("kind").fill_null("") if "kind" in rows.columns else pl.lit("")
    return rows.with_columns(weight=weight, kind=kind).select(columns)


def _has_overlapping_files(rows: pl.DataFrame) -> bool:
    time, file = rows["time"].to_numpy(), rows["file"].to_numpy()
    return bool(((time[1:] == time[:-1]) & (file[1:] != file[:-1])).any())


def _build_false_mask(rows: pl.DataFrame) -> pl.Series:
    return pl.Series([False]).new_from_index(0, rows.height)
