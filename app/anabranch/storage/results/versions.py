"""Versions, and which rows belong to each.

The next version is a draft until it is published. Its rows (`added_in`) and the rows that it supersedes
(`replaced_in`) carry a version number that no reader requests yet, so publishing is one small transaction.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from anabranch.storage.pagination import Page
from anabranch.storage.schema.analyses import versions
from anabranch.storage.schema.events import events
from anabranch.storage.schema.steps import build_draft_filter, detections, job_records, results, snapshots

STEP_TABLES = (results, detections, snapshots)
VERSIONED_TABLES = (events, *STEP_TABLES)


class Version(NamedTuple):
    analysis_id: int
    number: int
    last_batch: int
    retracted_batches: list[int]
    first_step: int
    last_step: int
    from_step: int
    reason: str
    engine: str
    pinned: bool
    created_at: datetime
    revision: int
    node_id_limit: int
    from_feed: bool
    superseded_at: datetime | None = None


_VERSIONS = sa.select(*versions.c[Version._fields]).where(
    versions.c.analysis_id == sa.bindparam("analysis_id")
)
_BY_NUMBER = _VERSIONS.where(versions.c.number == sa.bindparam("number"))
_NEWEST_FIRST = _VERSIONS.order_by(versions.c.number.desc())


def find_version(connection: sa.Connection, analysis_id: int, number: int) -> Version | None:
    row = connection.execute(_BY_NUMBER, {"analysis_id": analysis_id, "number": number}).first()
    return Version(*row) if row else None


def list_versions(connection: sa.Connection, analysis_id: int, page: Page | None = None) -> list[Version]:
    query = (page or Page()).apply_to(_VERSIONS.order_by(versions.c.number))
    return [Version(*row) for row in connection.execute(query, {"analysis_id": analysis_id})]


def list_latest_versions(
    connection: sa.Connection, analysis_id: int, count: int, max_number: int
) -> list[Version]:
    """Return the last `count` versions up to `max_number`, newest first."""
    query = _NEWEST_FIRST.where(versions.c.number <= max_number).limit(count)
    return [Version(*row) for row in connection.execute(query, {"analysis_id": analysis_id})]


def add_version(connection: sa.Connection, version: Version) -> None:
    previous = versions.update().filter_by(analysis_id=version.analysis_id, number=version.number - 1)
    connection.execute(previous.values(superseded_at=version.created_at))
    connection.execute(versions.insert(), version._asdict())


def find_last_published(connection: sa.Connection, analysis_id: int, timestamp: datetime) -> Version | None:
    """Return the newest retained version that was published at or before `timestamp`."""
    query = _NEWEST_FIRST.where(versions.c.created_at <= timestamp).limit(1)
    row = connection.execute(query, {"analysis_id": analysis_id}).first()
    return Version(*row) if row else None


def set_pinned(connection: sa.Connection, analysis_id: int, number: int, pinned: bool) -> bool:
    """Return whether the version exists."""
    update = versions.update().filter_by(analysis_id=analysis_id, number=number)
    return connection.execute(update.values(pinned=pinned)).rowcount == 1


def supersede_steps(
    connection: sa.Connection,
    table: sa.Table,
    analysis_id: int,
    draft: int,
    step_ranges: Iterable[tuple[int, int]],
) -> None:
    """Exclude the rows of `table` in the inclusive `step_ranges` from version `draft`."""
    update = table.update().where(table.c.analysis_id == analysis_id, build_draft_filter(table))
    for first_step, last_step in step_ranges:
        in_range = table.c.step.between(first_step, last_step)
        connection.execute(update.where(in_range).values(replaced_in=draft))


def discard_draft(connection: sa.Connection, analysis_id: int, draft: int) -> None:
    for table in VERSIONED_TABLES:
        connection.execute(table.delete().filter_by(analysis_id=analysis_id, added_in=draft))
        restore = table.update().filter_by(analysis_id=analysis_id, replaced_in=draft)
        connection.execute(restore.values(replaced_in=None))
    discard_job_records(connection, analysis_id)


def discard_job_records(connection: sa.Connection, analysis_id: int) -> None:
    connection.execute(job_records.delete().where(job_records.c.owner_id == analysis_id))


def replace_provisional_steps(
    connection: sa.Connection, analysis_id: int, draft: int, open_step: int
) -> int | None:
    """Replace the provisional rows by the draft's rows from `open_step` on, and return their first step."""
    for table in STEP_TABLES:
        connection.execute(table.delete().filter_by(analysis_id=analysis_id, added_in=None))
        update = table.update().filter_by(analysis_id=analysis_id, added_in=draft).values(added_in=None)
        steps = connection.scalars(update.where(table.c.step >= open_step).returning(table.c.step)).all()
    return min(steps, default=None)


def delete_versions(connection: sa.Connection, analysis_id: int, numbers: list[int]) -> None:
    """Delete versions, and the rows that belong to no other. `numbers` must not include the newest."""
    of_analysis = versions.c.analysis_id == analysis_id
    delete = versions.delete().where(of_analysis, versions.c.number == sa.bindparam("deleted"))
    connection.execute(delete, [{"deleted": number} for number in numbers])
    for table in VERSIONED_TABLES:
        is_referenced = sa.exists().where(
            of_analysis, versions.c.number >= table.c.added_in, versions.c.number < table.c.replaced_in
        )
        is_orphan = (table.c.analysis_id == analysis_id, table.c.replaced_in.is_not(None), ~is_referenced)
        connection.execute(table.delete().where(*is_orphan))
