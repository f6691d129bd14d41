"""The SQLite backend. `base.Backend` documents its functions."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from glob import escape
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from anabranch.errors import AnabranchError
from anabranch.storage.backends.base import (
    UnavailableError,
    WaitUntil,
    format_insert_target,
    get_driver_connection,
)
from anabranch.storage.schema import REVISION

SCHEMA_EXISTS_SQL = "SELECT count(*) FROM sqlite_master WHERE name = 'anabranch_schema'"
BUSY_TIMEOUT_SECONDS = 600  # A large ingest holds the only write lock throughout.
ROWS_PER_INSERT = (512, 16, 1)


def create_engine(url: sa.URL) -> sa.Engine:
    # With no isolation level the driver begins no transaction; `begin_read` and `prepare_write` do.
    # The pool is LIFO because the page cache of the last connection used is still valid.
    engine = sa.create_engine(
        url, max_overflow=-1, pool_use_lifo=True, connect_args={"isolation_level": None, "timeout": 2}
    )
    sa.event.listen(engine, "connect", _configure_connection)
    return engine


def format_url(url: sa.URL) -> str:
    return str(url.database)


def is_missing(url: sa.URL) -> bool:
    return not Path(format_url(url)).exists()


def translate_error(error: Exception, database_name: str) -> AnabranchError | None:
    if isinstance(error, sqlite3.OperationalError) or type(error) is sqlite3.DatabaseError:
        return UnavailableError.from_driver_error(error, database_name)
    return None


def begin_read(connection: sa.Connection) -> sa.Transaction:
    get_driver_connection(connection).execute("BEGIN")
    return connection.begin()


def prepare_write(connection: sa.Connection, durable: bool) -> None:
    driver = get_driver_connection(connection)
    driver.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    # A transaction that reads first cannot wait for the write lock later.
    _execute_with_retry(driver, "BEGIN IMMEDIATE")


def insert_rows(connection: sa.Connection, table: sa.Table, columns: dict[str, list[Any]]) -> None:
    """Use multi-row statements, because per-statement overhead dominates the cost of a small row."""
    target, column_count = format_insert_target(connection, table, list(columns)), len(columns)
    values: list[Any] = [None] * sum(map(len, columns.values()))
    for index, column in enumerate(columns.values()):
        values[index::column_count] = column
    placeholders, offset = f"({', '.join('?' * column_count)})", 0
    for row_count in ROWS_PER_INSERT:
        size = row_count * column_count
        if starts := range(offset, len(values) - size + 1, size):
            statement = f"INSERT INTO {target} VALUES {', '.join([placeholders] * row_count)}"
            parameters = (values[start : start + size] for start in starts)
            get_driver_connection(connection).executemany(statement, parameters)
        offset += len(starts) * size


def build_lookup_sql(subquery: str, is_integer_key: bool) -> str:
    return f"SELECT json_group_array({subquery.format(key='k.value')}) FROM json_each(:keys) k"


@contextmanager
def begin_migration(connection: sa.Connection, database_name: str) -> Iterator[None]:
    try:
        # Rebuilding a table with foreign keys enabled would delete the rows that refer to it.
        get_driver_connection(connection).execute("PRAGMA foreign_keys = OFF")
        with connection.begin():
            prepare_write(connection, durable=True)
            yield
            if violations := connection.exec_driver_sql("PRAGMA foreign_key_check").all():
                raise AnabranchError(
                    f"Migration of {database_name} to revision {REVISION} was rolled back: "
                    f"foreign key violation in `{violations[0].table}`."
                )
    finally:
        connection.invalidate()  # With foreign keys disabled, it must not return to the pool.


def check_encoding(connection: sa.Connection, database_name: str) -> None:
    """Every SQLite encoding covers Unicode."""


def create_backup(connection: sa.Connection, revision: str) -> None:
    with closing(sqlite3.connect(f"{format_url(connection.engine.url)}.before-{revision}")) as backup:
        get_driver_connection(connection).backup(backup)


def list_backups(url: sa.URL) -> list[Path]:
    path = Path(format_url(url))
    return sorted(path.parent.glob(f"{escape(path.name)}.before-[0-9][0-9][0-9][0-9]"))


def reclaim_space(connection: sa.Connection) -> None:
    driver = get_driver_connection(connection)
    _execute_with_retry(driver, "VACUUM")
    _truncate_wal(driver)


def purge_deleted_rows(connection: sa.Connection, table_names: Sequence[str], wait_until: WaitUntil) -> None:
    driver = get_driver_connection(connection)
    # With an old reader open, VACUUM would only add a copy of the database to the log.
    wait_until(lambda: _truncate_wal(driver))
    _execute_with_retry(driver, "VACUUM")
    wait_until(lambda: _truncate_wal(driver))


def _configure_connection(driver: sqlite3.Connection, _: object) -> None:
    for pragma in ("foreign_keys = ON", "cache_size = -32000", "journal_size_limit = 67108864"):
        _execute_with_retry(driver, f"PRAGMA {pragma}")
    if _execute_with_retry(driver, "PRAGMA page_count").fetchone() == (0,):
        driver.execute("PRAGMA page_size = 16384")  # Large blobs fill most of the file.
    _execute_with_retry(driver, "PRAGMA journal_mode = WAL")


def _truncate_wal(driver: sqlite3.Connection) -> bool:
    """Return whether the write-ahead log is now empty. A blocked checkpoint raises no error."""
    # A passive checkpoint shows whether an old reader is open, without blocking writers while it waits.
    _, frame_count, copied_count = driver.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    if copied_count < frame_count:
        return False
    is_busy, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def _execute_with_retry(driver: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Retry on SQLITE_BUSY in Python, because SQLite's busy handler ignores Ctrl-C."""
    deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
    while True:
        try:
            return driver.execute(statement)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
