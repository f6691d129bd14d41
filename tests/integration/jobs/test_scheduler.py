"""Jobs resume after failures, and publish only consistent versions."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from anabranch.errors import BadInputError
from anabranch.jobs import leases, scheduler
from anabranch.jobs.concurrency import Concurrency
from anabranch.jobs.executor import JobExecutor
from anabranch.jobs.local_runner import LocalRunner
from anabranch.jobs.plan import Phase
from anabranch.methods.static import louvain
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.ingestion.networks import retract_batch
from anabranch.storage import jobs
from anabranch.storage.schema.columns import get_utc_now
from tests.support.networks import (
    build_cliques,
    build_labels,
    build_planted_network,
    execute_operation,
    read_communities,
    read_partitions,
    select_days,
)

ROWS = build_planted_network(6)
LOUVAIN = AnalysisOptions(window="1d", method="louvain")


@pytest.fixture
def louvain_spy(monkeypatch):
    """Return the seeds of Louvain's calls, and a dict of exceptions to raise by call number."""
    calls, errors, original = [], {}, louvain.METHOD

    def detect(step, parameters):
        calls.append(step.seed)
        if error := errors.get(len(calls)):
            raise error
        return original.detect(step, parameters)

    monkeypatch.setattr(louvain, "METHOD", replace(original, detect=detect))
    return calls, errors


def queue_job(database):
    ingest_batch(database, "net", ROWS)
    return analyze_network(database, "net", LOUVAIN, wait=False).job


def get_job_row(database, job):
    return execute_operation(database, "job", job=job).to_records()[0]


def test_interrupt_loses_only_the_running_step(database, louvain_spy):
    calls, errors = louvain_spy
    errors[4] = KeyboardInterrupt()
    job = queue_job(database)
    with pytest.raises(KeyboardInterrupt):
        scheduler.wait_for_job(database, job)
    assert (get_job_row(database, job)["done"], get_job_row(database, job)["total"]) == (3, 6)
    assert analyze_network(database, "net").job == job
    assert len(calls) == 7
    assert len(read_communities(database, "net")) == 6


def test_job_fails_after_max_attempts_and_retry_resumes_it(database, louvain_spy):
    calls, errors = louvain_spy
    errors.update(dict.fromkeys(range(2, 2 + scheduler.MAX_ATTEMPTS), MemoryError("too big")))
    job = queue_job(database)
    for _ in range(2):
        scheduler.advance_job(database, job)
    for _ in range(scheduler.MAX_ATTEMPTS + 1):
        with pytest.raises((MemoryError, scheduler.JobError)):
            scheduler.advance_job(database, job)
    assert (get_job_row(database, job)["status"], get_job_row(database, job)["error"]) == (
        "failed",
        "MemoryError: too big.",
    )
    assert scheduler.sweep_jobs(database) == []
    assert execute_operation(database, "retry", job=job).to_records()[0]["status"] == "done"
    assert len(calls) == 6 + scheduler.MAX_ATTEMPTS


def test_draft_is_invisible_while_running_and_after_cancellation(database):
    ingest_batch(database, "net", select_days(ROWS, 2, 5))
    analyze_network(database, "net", LOUVAIN)
    before = read_partitions(database, "net")
    job = queue_job(database)
    while scheduler.advance_job(database, job).phase != Phase.PUBLISH:
        assert read_partitions(database, "net") == before
    execute_operation(database, "cancel", job=job)
    with pytest.raises(scheduler.JobError, match="cancelled"):
        scheduler.wait_for_job(database, job)
    with pytest.raises(BadInputError, match="cancelled already"):
        execute_operation(database, "cancel", job=job)

    retract_batch(database, "net", 2)
    assert analyze_network(database, "net").analysis.version == 2
    assert read_partitions(database, "net") == before
    with pytest.raises(BadInputError, match="superseded"):
        execute_operation(database, "retry", job=job)


def test_worker_with_expired_lease_cannot_commit(database):
    job = queue_job(database)
    scheduler.advance_job(database, job)
    expired_job = leases.claim_job(database, job)
    assert scheduler.advance_job(database, job) is None
    with database.write() as connection:
        jobs.update_claimed_job(connection, expired_job, due_at=get_utc_now())
    assert scheduler.sweep_jobs(database) == [job]
    assert scheduler.advance_job(database, job).done == 1
    assert JobExecutor(database, Concurrency()).execute_step(expired_job, keep_claim=True) is None
    assert get_job_row(database, job)["done"] == 1


def test_batches_ingested_after_planning_go_to_the_next_job(sqlite):
    job = queue_job(sqlite)
    scheduler.advance_job(sqlite, job)
    for day in (1, 3, 9):
        ingest_batch(sqlite, "net", build_cliques(day, build_labels("late", 5)))
    assert analyze_network(sqlite, "net").analysis.version == 2
    assert [row["batches"] for row in execute_operation(sqlite, "versions", network="net").to_records()] == [
        "1",
        "1-4",
    ]
    assert not any("late0" in group[3] for group in read_partitions(sqlite, "net", version=1))


def test_retraction_during_a_job_is_excluded_from_its_version(sqlite):
    ingest_batch(
        sqlite, "net", [row for day in range(6) for row in build_cliques(day, build_labels("retracted", 5))]
    )
    job = queue_job(sqlite)
    for _ in range(3):
        scheduler.advance_job(sqlite, job)
    retract_batch(sqlite, "net", 1)
    scheduler.wait_for_job(sqlite, job)
    assert not any("retracted0" in group[3] for group in read_partitions(sqlite, "net", version=1))


def test_local_runner_creates_jobs_for_new_data(sqlite):
    def run_waiting_jobs():
        with closing(LocalRunner(sqlite, min_job_interval=timedelta(0))) as runner:
            runner.start_jobs()
        return [row["status"] for row in execute_operation(sqlite, "jobs").to_records()]

    queue_job(sqlite)
    assert (run_waiting_jobs(), run_waiting_jobs()) == (["done"], ["done"])
    ingest_batch(sqlite, "net", build_cliques(7, build_labels("new", 5)))
    assert run_waiting_jobs() == ["done", "done"]
    assert 7 in read_communities(sqlite, "net")
