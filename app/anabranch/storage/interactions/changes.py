"""The log of changes to a network's data, which determines what a job recomputes."""

from typing import NamedTuple

import sqlalchemy as sa

from anabranch.storage.schema.analyses import analyses, changes
from anabranch.storage.schema.networks import batches, networks

ATTRIBUTES_CHANGED = "attributes changed"


class Change(NamedTuple):
    revision: int
    first_time: int
    last_time: int
    removal: bool
    reason: str


_NEXT_REVISION = (
    networks.update()
    .where(networks.c.id == sa.bindparam("network"))
    .values(revision=networks.c.revision + 1)
    .returning(networks.c.revision)
)
_INSERT = changes.insert()


def mark_changed(
    connection: sa.Connection,
    network_id: int,
    first_time: int,
    last_time: int,
    reason: str,
    *,
    removal: bool = False,
) -> int:
    """Log that interactions in an inclusive time range were added or removed, and return the new revision.

    Versions show the `reason`, such as "batch 3 added", so it must name no person. A running job can ignore
    new batches but not a `removal`, after which it plans again.
    """
    revision = connection.execute(_NEXT_REVISION, {"network": network_id}).scalar_one()
    values = {"first_time": first_time, "last_time": last_time, "reason": reason, "removal": removal}
    connection.execute(_INSERT, {"network_id": network_id, "revision": revision, **values})
    return revision


def list_changes_since(connection: sa.Connection, network_id: int, revision: int) -> list[Change]:
    query = sa.select(*changes.c[Change._fields]).where(
        changes.c.network_id == network_id, changes.c.revision > revision
    )
    return [Change(*row) for row in connection.execute(query.order_by(changes.c.revision))]


def list_retracted_batches(connection: sa.Connection, network_id: int) -> list[int]:
    query = sa.select(batches.c.number).where(
        batches.c.network_id == network_id, batches.c.retracted_at.is_not(None)
    )
    return sorted(connection.scalars(query))


def delete_processed_changes(connection: sa.Connection, network_id: int) -> None:
    """Delete the changes that every analysis of the network has processed."""
    min_revision = sa.select(sa.func.min(analyses.c.revision)).where(analyses.c.network_id == network_id)
    is_processed = changes.c.revision <= min_revision.scalar_subquery()
    connection.execute(changes.delete().where(changes.c.network_id == network_id, is_processed))
