"""Small populated databases, one for each revision and engine, which every later release must open.

`python -m tests.support.stored_databases` writes those of the current revision. Released ones never change.
"""

import json
import lzma
import re
import tempfile
from pathlib import Path

import polars as pl
import sqlalchemy as sa

import anabranch
from anabranch.generating.planted import planted
from anabranch.generating.recipe import Recipe
from anabranch.generating.tables import tables
from anabranch.jobs import scheduler
from anabranch.service import tokens
from anabranch.service.export import TABLE_NAMES
from anabranch.storage import purging
from anabranch.storage.schema import REVISION, metadata
from tests.support.networks import execute_operation, select_days
from tests.support.servers import PostgreSQL

DIRECTORY = Path(__file__).parent / "databases"
NETWORK, LAST_DAY = "clubs", 9
FORGOTTEN, NAME, KEY = "5", "Chess é", "first"
LIVE, UNFINISHED = "dirichlet-1d", "dirichlet-1d-2"
QUERIES = {
    "analyses": {},
    "batches": {},
    "versions": {"analysis": LIVE},
    "feed": {"analysis": LIVE, "version": 3},
    "history": {"analysis": LIVE, "version": 3, "node": "7"},
    "members": {"analysis": LIVE, "version": 3, "community": NAME},
    "makeup": {"analysis": LIVE, "version": 3, "community": NAME, "attribute": "team"},
    "levels": {"analysis": "louvain-1d", "version": 1},
}


def populate_database(url, rows):
    """Fill every table. Returns a token, the half-done job and the answers."""
    with anabranch.connect(url) as client:
        client.ingest(NETWORK, select_days(rows, 0, 6), request_key=KEY, id="id")
        client.attributes(NETWORK, pl.DataFrame({"node": range(80), "team": ["red", "blue"] * 40}))
        client.analyze(NETWORK, "1d")
        client.name(NETWORK, 1, NAME)
        client.pin(NETWORK)
        client.ingest(NETWORK, select_days(rows, 3, 3), append=True)
        client.ingest(NETWORK, select_days(rows, 6, LAST_DAY), id="id")
        client.analyze(NETWORK)
        client.retract(NETWORK, 2)
        client.forget(NETWORK, FORGOTTEN)
        for method in ("louvain", "clique-percolation"):
            client.analyze(NETWORK, "1d", method=method)
        client.analyze(NETWORK, "2d", every="1d")
        job = client.analyze(NETWORK, "1d", hindsight=True, detach=True).job
        while scheduler.advance_job(client.database, job).done < LAST_DAY + 4:
            pass
        token = tokens.create_token(client.database, "reader")
        with client.database.write() as connection:
            connection.exec_driver_sql("UPDATE jobs SET holder = NULL")  # It names this machine.
            purging.request_purge(connection)
            empty = [
                name
                for name, table in metadata.tables.items()
                if not connection.execute(sa.select(table)).first()
            ]
        assert not empty, f"Put rows in {empty}."
        return {"token": token, "job": job, "answers": collect_answers(client)}


def collect_answers(client, which=None):
    """Columns of text, by what was asked: every table of every version, and some questions."""
    if which is None:
        which = [
            *(f"ask {name}" for name in QUERIES),
            *(
                f"{what} {analysis} {version}"
                for analysis, newest in client.analyses(NETWORK).select("analysis", "version").rows()
                for version in range(1, newest + 1)
                for what in TABLE_NAMES
            ),
        ]
    return {each: _collect_answer(client, *each.split()) for each in which}


def restore_database(revision, url, postgresql=None):
    """Into an empty database. Returns what was known when it was kept, and all the interactions."""
    if postgresql:
        postgresql.run_client(
            "psql", url, "-q", "--set=ON_ERROR_STOP=1", given=_read_file(revision, "postgresql.sql")
        )
    else:
        Path(sa.make_url(url).database).write_bytes(_read_file(revision, "sqlite.db"))
    known = json.loads(_read_file(revision, "postgresql.json" if postgresql else "sqlite.json"))
    return known, *(pl.read_csv(_read_file(revision, f"{name}.csv")) for name in ("interactions", "truth"))


def main():
    recipe = Recipe(nodes=80, steps=14, smallest=10, largest=16, degree=8, mixing=0.1, upheaval=0.03, seed=4)
    rows, truth, _ = tables(planted(recipe))
    rows = rows.with_row_index("id")
    _write_file("interactions.csv", rows.write_csv().encode())
    _write_file("truth.csv", truth.write_csv().encode())
    with tempfile.TemporaryDirectory() as directory, PostgreSQL() as postgresql:
        file, url = Path(directory, "kept.db"), postgresql.create_database()
        _write_file("sqlite.json", json.dumps(populate_database(file, rows)).encode())
        _write_file("sqlite.db", file.read_bytes())
        _write_file("postgresql.json", json.dumps(populate_database(url, rows)).encode())
        dump = postgresql.run_client("pg_dump", url, "--no-owner")
        _write_file(
            "postgresql.sql", re.sub(rb"(?m)^\\(un)?restrict .*$", b"", dump)
        )  # Older clients lack these.


def _collect_answer(client, what, name, version=None):
    if what == "ask":
        rows = execute_operation(client.database, name, network=NETWORK, **QUERIES[name]).to_json()["rows"]
    else:
        rows = client.table(NETWORK, what, analysis=name, version=int(version)).to_dicts()
    return {column: [str(row[column]) for row in rows] for column in (rows[0] if rows else ())}


def _read_file(revision, name):
    return lzma.decompress((DIRECTORY / revision / f"{name}.xz").read_bytes())


def _write_file(name, data):
    (DIRECTORY / REVISION).mkdir(parents=True, exist_ok=True)
    (DIRECTORY / REVISION / f"{name}.xz").write_bytes(lzma.compress(data))


if __name__ == "__main__":
    main()
