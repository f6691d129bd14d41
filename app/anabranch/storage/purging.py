"""Remove the bytes of deleted rows from the database's files.

The transaction that deletes rows also records a pending purge. That record is deleted only when the purge
is complete, so one that fails or is interrupted is resumed.
"""

import time
from collections.abc import Callable

import sqlalchemy as sa

from anabranch.errors import AnabranchError
from anabranch.storage.backends.base import get_first_line
from anabranch.storage.database import Database, UnavailableError
from anabranch.storage.schema.purges import pending_purges
from anabranch.tuning import get_tuning

LABEL_TABLES = ("nodes", "attributes", "community_names", "batches", "networks")
"""The tables that hold names. Rewriting the others too would block every query for too long."""


class PurgeIncompleteError(AnabranchError):
    """Rows were deleted, but their bytes may still be in the database's files."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The data is gone from the tables, but its bytes may remain in the database's files: {cause}. "
            "A running server or worker finishes the erasure by itself; otherwise run `anabranch db purge`."
        )


def request_purge(connection: sa.Connection) -> None:
    connection.execute(pending_purges.insert())


def run_pending_purges(database: Database) -> bool:
    """Purge if any purge is pending, and return whether one was."""
    with database.read() as connection:
        pending_ids = connection.scalars(sa.select(pending_purges.c.id)).all()
    if not pending_ids:
        return False
    try:
        with database.connect() as connection:
            database.backend.purge_deleted_rows(connection, LABEL_TABLES, _wait_for_readers)
        with database.write() as connection:
            connection.execute(pending_purges.delete().where(pending_purges.c.id.in_(pending_ids)))
    except UnavailableError as error:
        cause = getattr(error.__cause__, "orig", error.__cause__)
        raise PurgeIncompleteError(get_first_line(cause)) from error
    return True


def reclaim_space(database: Database) -> None:
    """Shrink an SQLite file, or let PostgreSQL reuse the space of deleted rows. This waits for no reader."""
    with database.connect() as connection:
        database.backend.reclaim_space(connection)


def describe_backups(database: Database) -> list[str]:
    """Return a note for each backup that `db upgrade` made. A purge does not modify those."""
    return [
        f"The backup {backup.name} was not changed. Delete it to erase the data there too."
        for backup in database.backend.list_backups(database.url)
    ]


def _wait_for_readers(condition: Callable[[], bool]) -> None:
    """Poll with exponential backoff, because a failed attempt may have blocked other connections."""
    deadline, delay = time.monotonic() + get_tuning().purge_timeout_seconds, 0.02
    while not condition():
        if time.monotonic() > deadline:
            raise PurgeIncompleteError("another connection is still reading them")
        time.sleep(delay := min(2 * delay, 1))
