import sqlite3
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from anabranch.errors import AnabranchError, NotFoundError
from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.database import UnavailableError, open_database
from anabranch.storage.schema import REVISION, metadata
from anabranch.storage.schema.networks import networks, node_keys, nodes


def test_schema_matches_migrations(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "anabranch_schema"})
        assert compare_metadata(context, metadata) == []
    assert database.get_schema_revision() == REVISION


def test_concurrent_opens_migrate_once(url):
    with ThreadPoolExecutor(2) as pool:
        databases = list(pool.map(open_database, [url, url]))
    assert [database.get_schema_revision() for database in databases] == [REVISION, REVISION]
    for database in databases:
        database.close()


@pytest.mark.parametrize("row_count", [0, 1, 512, 1100])
def test_bulk_insert_preserves_values(database, row_count):
    labels = [None if index == 7 else f"'\\\t{index}é" for index in range(row_count)]
    with database.write() as connection:
        insert_columns(connection, nodes, {"network_id": 1, "id": np.arange(row_count), "label": labels})
    with database.read() as connection:
        assert connection.scalars(sa.select(nodes.c.label).order_by(nodes.c.id)).all() == labels


def test_failed_transaction_is_rolled_back(database):
    def insert_and_raise():
        with database.write() as connection:
            insert_columns(connection, nodes, {"network_id": 1, "id": [0], "label": "a"})
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        insert_and_raise()
    with database.read() as connection:
        assert connection.execute(sa.select(nodes)).all() == []


def test_read_transaction_has_snapshot_isolation(database):
    with database.read() as reader:
        assert reader.execute(sa.select(networks)).all() == []
        with database.write() as writer:
            writer.execute(networks.insert(), {"name": "new"})
        assert reader.execute(sa.select(networks)).all() == []


@pytest.mark.parametrize(("revision", "advice"), [("9999", "Upgrade the program"), ("0000", "db upgrade")])
def test_schema_revision_error_distinguishes_newer_from_older(database, url, revision, advice):
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE anabranch_schema SET version_num = '{revision}'")
    with pytest.raises(AnabranchError, match=advice):
        open_database(url)


def test_foreign_keys_are_enforced_after_migration(url):
    with open_database(url) as database, pytest.raises(sa.exc.IntegrityError), database.write() as connection:
        connection.execute(node_keys.insert(), {"network_id": 1, "page": 0, "data": b""})


def test_open_without_create_creates_no_file(tmp_path):
    with pytest.raises(NotFoundError):
        open_database(tmp_path / "absent.db", create=False)
    assert list(tmp_path.iterdir()) == []


def test_non_database_file_is_rejected(tmp_path):
    (tmp_path / "notes.txt").write_text("some notes\n" * 100)
    with pytest.raises(UnavailableError, match="not a database"):
        open_database(tmp_path / "notes.txt")


def test_database_with_conflicting_table_is_rejected(tmp_path):
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE jobs (title)").connection.close()
    with pytest.raises(AnabranchError, match="another program's table 'jobs'"):
        open_database(tmp_path / "other.db")
