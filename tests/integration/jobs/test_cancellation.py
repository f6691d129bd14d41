"""A step inside igraph can be cancelled, and keeps its lease."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import anabranch
from anabranch.cancellation import CancelledError, bind_token
from anabranch.jobs import scheduler
from anabranch.methods import registry
from anabranch.methods.contract import Step
from anabranch.snapshots.builder import build_snapshot
from anabranch.subprocesses import call_in_subprocess
from tests.support.cluster import ANABRANCH
from tests.support.networks import build_planted_network, build_random_edges, read_partitions
from tests.support.processes import SLOW_EDGES, SLOW_SETTINGS, find_busy_descendants, is_running
from tests.support.servers import wait_until


def queue_slow_job(db):
    db.ingest("slow", SLOW_EDGES)
    return db.analyze("slow", **SLOW_SETTINGS, detach=True).job


def test_cancel_ends_the_step_of_a_waiting_caller(db):
    job = queue_slow_job(db)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(scheduler.wait_for_job, db.database, job)
        [pid] = wait_until(lambda: find_busy_descendants(os.getpid()))
        db.cancel(job)
        with pytest.raises(scheduler.JobError, match="cancelled"):
            future.result(timeout=5)
    assert not is_running(pid)


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_step_ends_with_its_command(sqlite, stop_signal):
    job = queue_slow_job(anabranch.Client(sqlite))
    with subprocess.Popen([*ANABRANCH, "watch", str(job), "--db", str(sqlite)]) as command:
        [pid] = wait_until(lambda: find_busy_descendants(command.pid))
        command.send_signal(stop_signal)
    wait_until(lambda: not is_running(pid), 5, "the step's process to end")


def test_step_that_outlasts_the_lease_is_not_claimed_again(db, monkeypatch):
    monkeypatch.setenv("ANABRANCH_LEASE", "2")
    job = queue_slow_job(db)
    with subprocess.Popen(
        [*ANABRANCH, "watch", str(job), "--db", db.database.url.render_as_string()]
    ) as command:
        wait_until(lambda: find_busy_descendants(command.pid, cpu_seconds=3))
        expired_jobs = scheduler.sweep_jobs(db.database)
        db.cancel(job)
    assert expired_jobs == []
    assert command.returncode == 1


@pytest.mark.parametrize(
    "name", [name for name in registry.MODULES if registry.load_method(name).inline_edge_limit is None]
)
def test_method_that_runs_inline_checks_for_cancellation(name):
    edges = build_random_edges(100, 500)
    snapshot = build_snapshot(edges["source"].to_numpy(), edges["target"].to_numpy(), None, lambda ids: ids)
    with bind_token() as token:
        token.cancel("Stopped.")
        with pytest.raises(CancelledError, match="Stopped"):
            registry.load_method(name).detect(Step(snapshot), registry.parse_parameters(name, {}))


def test_subprocess_gives_the_same_result_as_inline(sqlite, monkeypatch):
    db, method = anabranch.Client(sqlite), registry.load_method("evolutionary-spectral")
    db.run(
        build_planted_network(3, nodes=200),
        "1d",
        network="net",
        method="evolutionary-spectral",
        preserve="quality",
    )
    assert db.timeline("net")["edges"].min() > method.inline_edge_limit
    monkeypatch.setitem(vars(method), "inline_edge_limit", None)
    db.analyze("net", recompute=True)
    assert read_partitions(sqlite, "net", version=1) == read_partitions(sqlite, "net", version=2)


def test_subprocess_errors_reach_the_caller():
    with pytest.raises(FileNotFoundError):
        call_in_subprocess(Path("absent").read_text)
    with pytest.raises(ChildProcessError, match="status 3"):
        call_in_subprocess(os._exit, 3)
    assert call_in_subprocess(print, "output does not corrupt the response") is None
