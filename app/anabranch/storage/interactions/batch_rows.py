"""Insert and retract the rows of a batch. The caller holds the network's lock."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa

from anabranch.errors import ConflictError
from anabranch.readers.spool import concat_frames, sort_by_time
from anabranch.storage import networks
from anabranch.storage.interactions import batches, chunks, deduplication, nodes
from anabranch.storage.interactions.chunks import Chunk, Span
from anabranch.storage.interactions.range_scans import get_row_span, merge_spans
from anabranch.storage.networks import Network
from anabranch.storage.results import node_sets
from anabranch.storage.schema.networks import interaction_chunks, interaction_ids


@dataclass
class InsertSummary:
    added: int = 0
    repeats: int = 0
    forgotten: int = 0
    changed: Span | None = None


class RetractionSummary(NamedTuple):
    removed_count: int
    restored_count: int  # Duplicates in later batches that now count instead of the removed rows.
    changed_span: Span | None


def insert_batch_rows(
    connection: sa.Connection,
    network: Network,
    batch: int,
    labels: pl.Series,
    frames: Iterable[pl.DataFrame],
    *,
    by_content: bool,
    feed: bool,
) -> InsertSummary:
    """Store the time-sorted `frames`, whose source and target are indices into `labels`.

    Unless `by_content`, only rows with an id can be duplicates.
    """
    summary = InsertSummary()
    node_ids = nodes.register_labels(connection, network, labels.to_list(), use_cache=feed)
    has_forgotten_node = (node_ids == nodes.ABSENT).any()
    is_active = np.zeros(node_ids.max(initial=0) + 1, bool)
    for frame in frames:
        source, target = (
            pl.Series(name, np.take(node_ids, frame[name].to_numpy())) for name in ("source", "target")
        )
        rows = pl.DataFrame([source, target, *frame.drop("source", "target")])
        if has_forgotten_node:
            rows = rows.filter((source != nodes.ABSENT) & (target != nodes.ABSENT))
            summary.forgotten += frame.height - rows.height
        if not (input_count := rows.height):
            continue
        rows = _drop_rows(rows, deduplication.find_duplicates_in_batch(rows, by_content=by_content))
        rows = rows.drop("file", strict=False)
        is_duplicate, conflict = deduplication.match_stored_rows(
            connection, network.id, batch, rows, by_content=by_content
        )
        if conflict:
            interaction_id, field = conflict
            raise ConflictError(
                f"The id {interaction_id[:100]!r} came before with another {field}, so this is no repeat. "
                "Nothing was stored. Give each message an id of its own, or ignore the ids with --id none."
            )
        if is_duplicate.any():
            chunks.insert_chunks(connection, network.id, rows.filter(is_duplicate), batch, counted=False)
        rows = _drop_rows(rows, is_duplicate)
        chunks.insert_chunks(connection, network.id, rows, batch)
        _mark_nodes(is_active, rows)
        summary.added += rows.height
        summary.repeats += input_count - rows.height
        summary.changed = merge_spans(summary.changed, get_row_span(rows))
    chunks.merge_small_chunks(connection, network.id)
    node_sets.add_active_nodes(connection, network.id, np.flatnonzero(is_active))
    return summary


def retract_batch(connection: sa.Connection, network_id: int, batch: int) -> RetractionSummary:
    """Restore the interactions that the network would have if `batch` had never been ingested."""
    removed_count, restored_count, span, has_ids = 0, 0, None, False
    for chunk in chunks.list_overlapping_chunks(connection, network_id):
        if chunk.first_batch <= batch <= chunk.last_batch:
            rows = chunks.load_chunk_with_batch(connection, chunk)
            if (removed := rows.filter(batch=batch)).height:
                chunks.replace_chunks(connection, network_id, [chunk], rows.filter(pl.col("batch") != batch))
                deduplication.release_ids(connection, network_id, removed)
                removed_count, span = removed_count + removed.height, merge_spans(span, get_row_span(removed))
                has_ids = has_ids or "id" in removed.columns
    duplicate_chunks = chunks.list_overlapping_chunks(connection, network_id, counted=False)
    if obsolete_chunks := [chunk for chunk in duplicate_chunks if chunk.first_batch == batch]:
        chunks.delete_chunks(connection, obsolete_chunks)
    for group in _group_overlapping_chunks(chunk for chunk in duplicate_chunks if chunk.first_batch > batch):
        # A duplicate stored under schema 0001 may share only its id, and not its time, with the removed row.
        if span and (has_ids or (group[0].first_time <= span[1] and group[-1].last_time >= span[0])):
            restored = _restore_duplicates(connection, network_id, group)
            restored_count, span = restored_count + restored.height, merge_spans(span, get_row_span(restored))
    batches.mark_retracted(connection, network_id, batch)
    if span:
        _recount_active_nodes(connection, network_id)
    if batches.find_newest_live_batch(connection, network_id) is None:
        networks.update_network(connection, network_id, time_kind=None)
    return RetractionSummary(removed_count, restored_count, span)


def retract_all_batches(connection: sa.Connection, network_id: int) -> Span | None:
    """Return the time span of the removed interactions."""
    span = chunks.find_total_span(connection, network_id)
    for table in (interaction_chunks, interaction_ids):
        connection.execute(table.delete().where(table.c.network_id == network_id))
    for batch in batches.list_live_batch_numbers(connection, network_id):
        batches.mark_retracted(connection, network_id, batch)
    networks.update_network(connection, network_id, time_kind=None, active_nodes=None, active_node_count=0)
    return span


def erase_nodes(connection: sa.Connection, network_id: int, node_ids: Sequence[int]) -> Span | None:
    """Delete every interaction of `node_ids`, duplicates included. Return the span of the counted ones."""
    span = None
    for counted in (True, False):
        for chunk in chunks.list_overlapping_chunks(connection, network_id, counted=counted):
            rows = chunks.load_chunk_with_batch(connection, chunk)
            is_erased = rows["source"].is_in(node_ids) | rows["target"].is_in(node_ids)
            if is_erased.any():
                chunks.replace_chunks(connection, network_id, [chunk], rows.filter(~is_erased))
                if counted:
                    deduplication.release_ids(connection, network_id, rows.filter(is_erased))
                    span = merge_spans(span, get_row_span(rows.filter(is_erased)))
    _recount_active_nodes(connection, network_id)
    return span


def _recount_active_nodes(connection: sa.Connection, network_id: int) -> None:
    is_active = np.zeros(networks.get_network_by_id(connection, network_id).node_count, bool)
    for chunk in chunks.list_overlapping_chunks(connection, network_id):
        _mark_nodes(is_active, chunks.load_chunk(connection, chunk))
    node_sets.set_active_nodes(connection, network_id, is_active)


def _mark_nodes(mask: np.ndarray, rows: pl.DataFrame) -> None:
    mask[rows["source"].to_numpy()] = mask[rows["target"].to_numpy()] = True


def _group_overlapping_chunks(duplicate_chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    """Yield, in batch order, groups of chunks that belong to one batch and overlap in time."""
    group: list[Chunk] = []
    for chunk in sorted(duplicate_chunks, key=attrgetter("first_batch", "first_time", "last_time")):
        if group and (chunk.first_batch != group[-1].first_batch or chunk.first_time > group[-1].last_time):
            yield group
            group = []
        group.append(chunk)
    if group:
        yield group


def _restore_duplicates(connection: sa.Connection, network_id: int, group: list[Chunk]) -> pl.DataFrame:
    """Move the rows of `group` that no longer duplicate a counted row to counted chunks, and return them."""
    batch = group[0].first_batch
    rows = sort_by_time(concat_frames([chunks.load_chunk_with_batch(connection, chunk) for chunk in group]))
    rows = _drop_rows(rows, deduplication.find_duplicates_in_batch(rows, by_content=False))
    is_duplicate, _ = deduplication.match_stored_rows(connection, network_id, batch, rows, by_content=True)
    if (restored := rows.filter(~is_duplicate)).height:
        chunks.replace_chunks(connection, network_id, group, rows.filter(is_duplicate))
        chunks.insert_chunks(connection, network_id, restored)
        batches.reclassify_duplicates(connection, network_id, batch, restored.height)
    return restored


def _drop_rows(rows: pl.DataFrame, mask: pl.Series) -> pl.DataFrame:
    return rows.filter(~mask) if mask.any() else rows
