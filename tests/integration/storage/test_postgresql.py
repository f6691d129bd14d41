"""Non-default PostgreSQL configurations either work or raise an error that names the cause."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import anabranch
from anabranch.errors import AnabranchError
from anabranch.storage.backends.base import get_driver_connection
from tests.support.networks import build_cliques, build_labels, build_planted_network
from tests.support.servers import PgBouncer


def execute_sql(postgresql, url, statement):
    postgresql.run_client("psql", url, "--quiet", "--set=ON_ERROR_STOP=1", "--command", statement)


def create_database_with_setting(postgresql, setting):
    url = postgresql.create_database()
    execute_sql(postgresql, url, f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    return url


def ingest_concurrently(db):
    with ThreadPoolExecutor(4) as executor:
        return sorted(
            executor.map(
                lambda day: db.ingest("net", build_cliques(day, build_labels("é", 5))).batch, range(12)
            )
        )


@pytest.mark.parametrize(
    "setting",
    [
        "default_transaction_isolation = serializable",
        "default_transaction_isolation = 'repeatable read'",
        "client_encoding = SQL_ASCII",
    ],
)
def test_database_defaults_do_not_affect_results(postgresql, setting):
    with anabranch.connect(create_database_with_setting(postgresql, setting)) as db:
        assert ingest_concurrently(db) == list(range(1, 13))
        db.analyze("net", "1d", method="louvain")
        assert db.nodes("net")["node"].to_list() == build_labels("é", 5)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_non_utf8_encoding_is_rejected(postgresql, encoding):
    with pytest.raises(AnabranchError, match=f"encoding {encoding}.*ENCODING 'UTF8'"):
        anabranch.connect(postgresql.create_database(f"ENCODING '{encoding}' TEMPLATE template0"))


@pytest.mark.parametrize("has_tables", [False, True])
def test_missing_privilege_error_suggests_grant(postgresql, has_tables):
    url, role = postgresql.create_database(), f"role_{uuid.uuid4().hex}"
    execute_sql(postgresql, url, f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    if has_tables:
        anabranch.connect(url).close()
    with pytest.raises(AnabranchError, match=r"permission denied.*GRANT"):
        anabranch.connect(url.replace("anabranch@", f"{role}@"))


def test_role_that_owns_only_the_tables_can_forget(postgresql):
    url, role = postgresql.create_database(), f"role_{uuid.uuid4().hex}"
    execute_sql(postgresql, url, f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA public TO {role}")
    with anabranch.connect(url.replace("anabranch@", f"{role}@")) as db:
        db.ingest("net", build_cliques(0, build_labels("a", 5)))
        db.forget("net", "a0")
        assert db.networks()["nodes"].item() == 4


def test_read_only_error_suggests_primary_server(postgresql):
    with pytest.raises(AnabranchError, match="primary server"):
        anabranch.connect(create_database_with_setting(postgresql, "default_transaction_read_only = on"))


def test_ingest_run_and_forget_work_behind_pgbouncer(postgresql):
    with PgBouncer(postgresql, postgresql.create_database()) as pooler, anabranch.connect(pooler.url) as db:
        assert ingest_concurrently(db) == list(range(1, 13))
        db.run(build_planted_network(12), "1d", network="planted")
        db.forget("planted", "1")
        assert db.timeline("planted").version == 2


def test_direct_connection_prepares_statements_and_has_a_tcp_timeout(postgresql):
    with anabranch.connect(postgresql.create_database()) as db, db.database.connect() as connection:
        assert get_driver_connection(connection).prepare_threshold is not None
        assert get_driver_connection(connection).info.get_parameters()["tcp_user_timeout"] == "25000"
