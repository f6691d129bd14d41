"""The default analysis, renaming and deleting."""

import contextvars
import os
import subprocess
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

import anabranch
from anabranch.errors import AnabranchError, BadInputError, ConflictError, NotFoundError
from anabranch.jobs import scheduler
from anabranch.storage.schema import metadata
from tests.support.cluster import ANABRANCH
from tests.support.networks import build_planted_network
from tests.support.storage_bytes import collect_statistics, contains_text

ROWS = (
    build_planted_network(4)
    .with_row_index("id")
    .with_columns(pl.format("person-{}", end).alias(end) for end in ("source", "target"))
)


def create_feed(db, network="net"):
    db.ingest(network, ROWS, id="id")
    db.attributes(network, pl.DataFrame({"node": ["person-1"], "team": ["red"]}))
    db.analyze(network, "1d")
    db.name(network, 1, "Choir")


def count_rows(database):
    with database.read() as connection:
        return {
            name: connection.scalar(sa.select(sa.func.count()).select_from(table))
            for name, table in metadata.tables.items()
        }


def test_default_of_a_feed_changes_only_by_set_default(db):
    create_feed(db)
    assert "The default analysis is still dirichlet-1d" in repr(db.analyze("net", "2d", method="louvain"))
    results = [
        db.members("net", "Choir"),
        db.feed("net"),
        db.pin("net"),
        db.analyze("net"),
        db.analyze("net", seed=0),
    ]
    assert {result.analysis for result in results} == {"dirichlet-1d"}
    db.set_default("net", "louvain-2d")
    db.analyze("net", analysis="dirichlet-1d")
    assert db.events("net").analysis == db.analyze("net").analysis == "louvain-2d"
    assert db.analyses("net").select("analysis", "default").rows() == [
        ("louvain-2d", True),
        ("dirichlet-1d", False),
    ]


def test_default_of_a_run_follows_the_last_request(db):
    db.run(ROWS, "1d", network="net")
    db.analyze("net", method="louvain")
    assert db.events("net").analysis == "louvain-1d"


def test_failed_first_analysis_does_not_stay_the_default(db):
    db.ingest("net", ROWS)
    with pytest.raises(AnabranchError, match="'age'"):
        db.analyze("net", "1d", method="k-means", attributes="age")
    with pytest.raises(NotFoundError, match="no version yet"):
        db.set_default("net", "k-means-1d")
    for method in ("louvain", "leiden"):
        db.analyze("net", method=method)
    assert db.events("net").analysis == "louvain-1d"


def test_rename_preserves_results_and_rejects_invalid_names(db):
    for network in ("net", "other"):
        create_feed(db, network)
    expected = db.table("net")
    with pytest.raises(ConflictError, match="already"):
        db.rename("net", "other")
    with pytest.raises(BadInputError, match="no slash"):
        db.rename("net", "a/b")
    db.rename("net", "club")
    assert db.table("club").equals(expected)
    assert db.networks()["network"].to_list() == ["club", "other"]


def test_deleting_a_network_removes_its_rows_and_no_others(db):
    create_feed(db, "other")
    expected = count_rows(db.database)
    create_feed(db)
    assert db.delete("net", yes=False)["deleted"].to_list() == [False]
    assert db.delete("net").select("interactions", "versions", "deleted").row(0) == (ROWS.height, 1, True)
    assert count_rows(db.database) == expected


def test_deleting_the_last_network_removes_its_bytes(db):
    create_feed(db)
    collect_statistics(db.database)
    db.delete("net")
    assert not any(count_rows(db.database).values())
    assert not contains_text(db.database, "person-")


def test_deleting_an_analysis_shrinks_the_file_and_keeps_the_data(sqlite):
    create_feed(db := anabranch.Client(sqlite))
    db.analyze("net", method="louvain")
    db.delete("net", analysis=db.analyze("net", seed=1).analysis)
    size = Path(str(sqlite)).stat().st_size
    assert "The default is now louvain-1d" in db.delete("net", analysis="dirichlet-1d").notes[1]
    assert Path(str(sqlite)).stat().st_size < size
    assert (db.events("net").analysis, db.networks()["interactions"].item()) == ("louvain-1d", ROWS.height)


def test_job_of_a_deleted_network_stores_nothing(db):
    db.ingest("net", ROWS)
    job = db.analyze("net", "1d", detach=True).job

    def delete_after_first_step(job_row):
        if job_row.done == 1:  # As from another caller: the job's own context is cancelled by the deletion.
            contextvars.Context().run(db.delete, "net")

    with pytest.raises(NotFoundError, match=f"no job {job}"):
        scheduler.wait_for_job(db.database, job, delete_after_first_step)
    assert not any(count_rows(db.database).values())


@pytest.mark.parametrize(
    ("user_input", "options", "is_deleted"),
    [(None, [], False), (None, ["--yes"], True), ("\n", [], False), ("y\n", [], True)],
)
def test_command_line_deletes_only_after_confirmation(sqlite, user_input, options, is_deleted):
    (db := anabranch.Client(sqlite)).ingest("net", ROWS)
    controller, terminal = os.openpty()
    os.write(controller, (user_input or "").encode())
    command = [*ANABRANCH, "delete", "net", "--db", str(sqlite), *options]
    process = subprocess.run(
        command, stdin=terminal if user_input else subprocess.DEVNULL, capture_output=True, text=True
    )
    for descriptor in (controller, terminal):
        os.close(descriptor)
    assert f"{ROWS.height:,} interactions" in process.stdout + process.stderr
    assert (process.returncode == 0, db.networks().is_empty()) == (is_deleted, is_deleted)
