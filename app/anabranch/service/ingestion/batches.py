"""Store interactions as a batch, atomically.

The input is read and checked before the write transaction opens, so other writers wait only for the storing.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from anabranch.errors import BadInputError, ConflictError
from anabranch.formatting import format_count
from anabranch.jobs.scheduler import schedule_updates
from anabranch.readers.interactions import (
    NetworkContext,
    ProgressCallback,
    ReadResult,
    check_time_kind,
    read_interactions,
)
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.inputs import Inputs, open_inputs
from anabranch.readers.summary import ReadSummary
from anabranch.readers.validation.time_outliers import StoredRows
from anabranch.service.ingestion.digest import compute_batch_digest, is_same_content
from anabranch.storage import analyses, networks
from anabranch.storage.database import Database
from anabranch.storage.interactions import batch_rows, batches, chunks, range_scans
from anabranch.storage.interactions.changes import mark_changed
from anabranch.storage.networks import Network

MAX_REQUEST_KEY_LENGTH = 255
MAX_DESCRIBED_BATCHES = 5


@dataclass(frozen=True)
class IngestResult:
    network: str
    batch: int
    added: int
    repeats: int
    understood: ReadSummary
    changed: tuple[int, int] | None = None
    """The first and last time of what was added."""
    replayed: bool = False
    """Whether the same batch was stored already, so that nothing was done."""
    replaced: tuple[str, ...] = ()
    """A description of each batch that `run` retracted."""

    def format_lines(self) -> list[str]:
        if self.replayed:
            stored = f"Already stored as batch {self.batch} of {self.network}."
        else:
            row_text = format_count(self.added, "interaction{s}")
            stored = f"Stored {row_text} as batch {self.batch} of {self.network}."
        if self.repeats:
            stored += f" {format_count(self.repeats, 'row{s}')} had come before, and count once."
        return [*self.understood.format_lines(), stored, *self.describe_replacement()]

    def describe_replacement(self) -> list[str]:
        return [f"Replaced {describe_batches(self.replaced)}."] if self.replaced else []


def describe_batches(descriptions: Sequence[str]) -> str:
    omitted_count = len(descriptions) - MAX_DESCRIBED_BATCHES
    return ", ".join(descriptions[:MAX_DESCRIBED_BATCHES]) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )


def preview_input(
    inputs: Inputs, options: ReadOptions | None = None, progress: ProgressCallback | None = None
) -> ReadSummary:
    """Read and check everything, and store nothing."""
    options = options or ReadOptions()
    with (
        ExitStack() as stack,
        read_interactions(open_inputs(inputs, options, stack), options, None, progress) as read_result,
    ):
        return read_result.understood


def ingest_batch(
    database: Database,
    network: str,
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    append: bool | None = None,
    request_key: str | None = None,
    feed: bool = False,
    progress: ProgressCallback | None = None,
) -> IngestResult:
    """Add to a network, which is created if necessary.

    Rows that an earlier batch contained count once, unless `append` is set, which it is by default in a
    `feed`. There, a field called id holds the interactions' ids. The `request_key` of a batch that is not
    retracted stores nothing, and returns that batch.
    """
    options = options or ReadOptions()
    networks.check_network_name(network)
    if request_key is not None and not (
        0 < len(request_key) <= MAX_REQUEST_KEY_LENGTH and request_key.isprintable()
    ):
        raise BadInputError(f"A request key has 1 to {MAX_REQUEST_KEY_LENGTH} printable characters.")
    with ExitStack() as stack:
        sources = open_inputs(inputs, options, stack)
        if feed and options.id is None and any(isinstance(each, list) and _has_ids(each) for each in sources):
            options = replace(options, id="id")
        with database.read() as connection:
            existing = networks.find_network(connection, network)
            network_context = (
                _describe_stored_data(database, connection, existing) if existing else NetworkContext()
            )
        read_result = stack.enter_context(read_interactions(sources, options, network_context, progress))
        digest = compute_batch_digest(read_result) if request_key else None
        with database.write() as connection:
            target = (
                networks.lock_network(connection, existing.id)
                if existing
                else networks.lock_or_create_network(connection, network)
            )
            if (
                request_key
                and digest
                and (earlier := batches.find_batch_by_request_key(connection, target.id, request_key))
            ):
                if not is_same_content(str(earlier.fingerprint), digest):
                    raise ConflictError(
                        f"The request key {request_key!r} made batch {earlier.number}, which held other "
                        "interactions. Give each batch a key of its own."
                    )
                return build_replayed_result(target, earlier)
            batch_columns = {
                "origin": "feed" if feed else "ingest",
                "fingerprint": digest,
                "request_key": request_key,
            }
            stored = store_batch(
                connection,
                target,
                read_result,
                batch_columns,
                by_content=not (feed if append is None else append),
            )
    if stored.changed:
        schedule_updates(database, target.id)
    return stored


def store_batch(
    connection: sa.Connection,
    network: Network,
    read_result: ReadResult,
    batch_columns: dict[str, Any],
    *,
    by_content: bool,
) -> IngestResult:
    """The caller holds the network's lock. `batch_columns` are further columns of the batch's row."""
    summary = read_result.understood
    if network.time_kind is None:
        networks.update_network(connection, network.id, time_kind=summary.time_kind)
    check_time_kind({summary.time_kind: summary.files[0]}, network.time_kind)
    number = batches.get_last_batch_number(connection, network.id) + 1
    counts = batch_rows.insert_batch_rows(
        connection,
        network,
        number,
        read_result.labels,
        read_result.iter_chunks(),
        by_content=by_content,
        feed=batch_columns["origin"] == "feed",
    )
    batches.add_batch(
        connection,
        network.id,
        number,
        name=get_batch_name(summary),
        rows=counts.added,
        repeats=counts.repeats,
        skipped=summary.skipped,
        first_time=summary.first_time,
        last_time=summary.last_time,
        understood=vars(summary) | {"notes": []},  # Notes quote cells, which `forget` could not find.
        **batch_columns,
    )
    if counts.changed:
        mark_changed(connection, network.id, *counts.changed, f"batch {number} added")
    if counts.forgotten:
        note = f"Left out {format_count(counts.forgotten, 'row{s}')} that named someone who was forgotten."
        summary = replace(summary, notes=[*summary.notes, note])
    return IngestResult(network.name, number, counts.added, counts.repeats, summary, counts.changed)


def get_batch_name(summary: ReadSummary) -> str:
    return ", ".join(summary.files)[:1000]


def build_replayed_result(network: Network, batch: batches.Batch) -> IngestResult:
    summary = ReadSummary(**batch.understood)
    return IngestResult(network.name, batch.number, batch.rows, batch.repeats, summary, replayed=True)


def _has_ids(records: list[Any]) -> bool:
    records_with_id = [record for record in records if type(record) is dict and "id" in record]
    return any(record["id"] is not None for record in records_with_id)


def _describe_stored_data(database: Database, connection: sa.Connection, network: Network) -> NetworkContext:
    span, allowed_span = chunks.find_total_span(connection, network.id), None
    # Only the default analysis limits the input: someone's experiment with short windows must not.
    if span and (default := analyses.find_default_analysis(connection, network.id)):
        windowing = default.settings.windowing
        # Data within one step is no evidence of where the feed lies; it may be the outlier itself.
        if windowing.time_kind == network.time_kind and windowing.get_step(span[0]) < windowing.get_step(
            span[1]
        ):
            allowed_span = windowing.get_allowed_span(*span)

    def count_rows() -> int:
        with database.read() as later_connection:
            return range_scans.count_interactions(later_connection, network.id)

    return NetworkContext(network.time_kind, span and StoredRows(span, count_rows), allowed_span)
