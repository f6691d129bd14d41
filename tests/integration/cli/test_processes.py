"""The command line, run as a subprocess."""

import os
import signal
import subprocess
import sys

import polars as pl
import pytest
import sqlalchemy as sa

from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage import jobs
from anabranch.storage.database import open_database
from anabranch.storage.schema.networks import interaction_chunks
from tests.support.cluster import ANABRANCH
from tests.support.networks import (
    build_cliques,
    build_labels,
    build_planted_network,
    execute_operation,
    read_partitions,
    select_days,
)
from tests.support.servers import wait_until


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start_cli(*arguments, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*ANABRANCH, *map(str, arguments)], env=os.environ | environment, **pipes)


def wait_for_output(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return output


def compute_reference_partitions(database, rows):
    ingest_batch(database, "replay", rows)
    analyze_network(database, "replay", AnalysisOptions(window="1d"))
    return read_partitions(database, "replay")


def test_run_of_corrected_file_publishes_new_version(url):
    ann, bob = ["007", "NA", *build_labels("a", 8)], build_labels("b", 8)
    for version, groups in enumerate([(ann, bob, build_labels("typo", 5)), (ann, bob)], 1):
        pl.DataFrame(build_cliques(0, *groups) + build_cliques(1, *groups)).write_csv("chat.csv")
        output = wait_for_output(
            start_cli("run", "chat.csv", "--window", "1d", "--out", "found.csv", "--db", url)
        )
        assert f"version {version}" in output
    memberships = pl.read_csv("found.csv", infer_schema=False)
    assert memberships.columns == ["step", "start", "node", "community", "strength"]
    expected = {
        (str(day), f"2024-01-0{day + 1}T00:00:00Z", node, "1" if node in ann else "2")
        for day in (0, 1)
        for node in ann + bob
    }
    assert set(memberships.drop("strength").iter_rows()) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "chat.csv", "--window", "often"], "not a length of time"),
        (["run", "chat.csv", "--set", "colour=red"], "no parameter 'colour'"),
        (["run", "chat.csv", "--out", "chat.csv"], "would be overwritten"),
        (["analyze", "chat"], "no Anabranch database"),
        (["figure", "chat", "--out", "chat.csv"], "should end in .svg"),
        (["worker"], "Set ANABRANCH_BROKER"),
    ],
)
def test_invalid_arguments_print_one_line_and_store_nothing(arguments, cause):
    pl.DataFrame(build_cliques(0, build_labels("a", 4))).write_csv("chat.csv")
    process = start_cli(*arguments)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert cause in errors
    assert errors.count("\n") == 1
    assert os.listdir() == ["chat.csv"]  # noqa: PTH208


def test_help_and_simple_queries_import_no_slow_library(sqlite):
    compute_reference_partitions(sqlite, build_cliques(0, build_labels("a", 4)))
    for arguments in (["--help"], ["versions", "replay", "--db", str(sqlite)]):
        command = [sys.executable, "-X", "importtime", "-m", "anabranch", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "anabranch.cli" in imported
        assert not imported & {"numba", "polars", "scipy", "alembic", "celery", "fastapi"}


def test_concurrent_processes_with_different_hash_seeds_match_one_process(sqlite):
    rows = build_planted_network(20).with_columns(
        pl.format("n{}", pl.col("source")).alias("source"), pl.format("n{}", pl.col("target")).alias("target")
    )
    select_days(rows, 0, 9).write_csv("early.csv")
    select_days(rows, 10, 19).write_csv("late.csv")
    for pair in (
        [("ingest", "net", "late.csv"), ("ingest", "net", "early.csv")],
        [("analyze", "net", "--window", "1d")] * 2,
    ):
        for process in [
            start_cli(*arguments, PYTHONHASHSEED=str(seed)) for seed, arguments in enumerate(pair, 1)
        ]:
            wait_for_output(process)
    with open_database("anabranch.db") as database:
        assert read_partitions(database, "net") == compute_reference_partitions(sqlite, rows)
        assert len(execute_operation(database, "versions", network="net").rows) == 1


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_job_resumes(sqlite, signal_number):
    expected = compute_reference_partitions(sqlite, build_planted_network(80, nodes=60))
    process = start_cli("analyze", "replay", "--window", "1d", "--seed", 0, "--recompute", "--db", sqlite)

    def read_job():
        with sqlite.read() as connection:
            return jobs.find_job(connection, 2)

    wait_until(lambda: read_job() and read_job().done >= 3)
    process.send_signal(signal_number)
    assert "Traceback" not in process.communicate()[1]
    assert not read_job().is_finished
    progress = []
    assert analyze_network(sqlite, "replay", watch=lambda job: progress.append(job.done)).job == 2
    assert min(progress) >= 3
    assert read_partitions(sqlite, "replay", version=2) == expected


def test_an_ingest_killed_half_way_stores_nothing(postgresql, sqlite):
    url, rows = postgresql.create_database(), build_planted_network(5)
    rows.write_csv("rows.csv")
    with open_database(url) as database:
        # Block the ingest's last write, so that it is killed with its interactions inserted.
        with database.write() as blocker:
            blocker.exec_driver_sql("LOCK TABLE changes")
            process = start_cli("ingest", "net", "rows.csv", "--db", url)
            waiting = sa.text(
                "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'changes'::regclass"
            )
            wait_until(lambda: blocker.scalar(waiting))
            process.kill()
            process.communicate()
        with database.read() as connection:
            assert connection.execute(sa.select(interaction_chunks.c.id)).all() == []
        assert ingest_batch(database, "net", "rows.csv").added == rows.height
        analyze_network(database, "net", AnalysisOptions(window="1d"))
        assert read_partitions(database, "net") == compute_reference_partitions(sqlite, rows)


def test_escape_codes_in_a_file_name_do_not_reach_the_terminal():
    name = "a\x1b]0;title\x07\x9b.csv"
    pl.DataFrame(build_cliques(0, build_labels("a", 5))).write_csv(name)
    for arguments in (
        ["run", name, "--method", "louvain", "--network", "net", "--out", f"out-{name}"],
        ["ingest", "net", name, "--source", "absent"],
        ["ingest", "net", f"absent-{name}"],
        ["batches", "net"],
        ["batches", "net", name],
        ["export", "net", name],
        ["networks", "--db", f"absent-{name}"],
    ):
        output = "".join(start_cli(*arguments).communicate(timeout=120))
        assert "title" in output
        assert not set(output) & {"\x1b", "\x07", "\x9b"}, arguments
