"""List networks and batches, retract a batch, and rename a network."""

from dataclasses import dataclass
from typing import Any

from anabranch.errors import BadInputError, NotFoundError
from anabranch.formatting import format_count
from anabranch.jobs.scheduler import schedule_updates
from anabranch.readers.summary import format_ticks
from anabranch.storage import networks
from anabranch.storage.database import Database
from anabranch.storage.interactions import batch_rows, batches, range_scans
from anabranch.storage.interactions.changes import mark_changed
from anabranch.storage.pagination import Page


@dataclass(frozen=True)
class RetractionResult:
    network: str
    batch: int
    removed: int
    kept: int
    """Rows of the batch that remain because a later batch also contained them."""

    def format_lines(self) -> list[str]:
        kept = (
            f" Kept {format_count(self.kept, 'row{s}')} that another batch also brought." if self.kept else ""
        )
        removed = format_count(self.removed, "interaction{s}")
        return [f"Retracted batch {self.batch} of {self.network}: removed {removed}.{kept}"]


def list_networks(database: Database) -> list[dict[str, Any]]:
    with database.read() as connection:
        return [
            {
                "network": network.name,
                "interactions": range_scans.count_interactions(connection, network.id),
                "nodes": network.active_node_count,
                "batches": batches.count_live_batches(connection, network.id),
                "time": network.time_kind,
                **_format_span(range_scans.find_time_span(connection, network.id), network.time_kind),
            }
            for network in networks.list_networks(connection)
        ]


def list_batches(database: Database, network: str, page: Page | None = None) -> list[dict[str, Any]]:
    with database.read() as connection:
        target = networks.get_network(connection, network)
        return [
            {
                "batch": batch.number,
                "name": batch.name,
                "origin": batch.origin,
                "interactions": batch.rows,
                "repeats": batch.repeats,
                "skipped": batch.skipped,
                **_format_span((batch.first_time, batch.last_time), batch.understood["time_kind"]),
                "stored": batch.created_at,
                "retracted": batch.retracted_at,
            }
            for batch in batches.list_batches(connection, target.id, page)
        ]


def retract_batch(database: Database, network: str, batch: int) -> RetractionResult:
    """Remove the rows that only this batch added. Existing versions do not change."""
    with database.write() as connection:
        target = networks.lock_network(connection, networks.get_network(connection, network).id)
        stored = batches.find_batch(connection, target.id, batch)
        if stored is None:
            raise NotFoundError(f"{network} has no batch {batch}. `anabranch batches {network}` lists them.")
        if stored.retracted_at:
            raise BadInputError(f"Batch {batch} of {network} is retracted already.")
        removed, kept, changed = batch_rows.retract_batch(connection, target.id, batch)
        if changed:
            mark_changed(connection, target.id, *changed, f"batch {batch} retracted", removal=True)
    schedule_updates(database, target.id)
    return RetractionResult(network, batch, removed - kept, kept)


def rename_network(database: Database, network: str, new_name: str) -> None:
    with database.write() as connection:
        networks.rename_network(connection, networks.get_network(connection, network).id, new_name)


def _format_span(span: tuple[int | None, int | None] | None, time_kind: str | None) -> dict[str, str | None]:
    first, last = span or (None, None)
    if first is None or last is None or time_kind in (None, "none"):
        return {"first": None, "last": None}
    return {"first": format_ticks(first, str(time_kind)), "last": format_ticks(last, str(time_kind))}
