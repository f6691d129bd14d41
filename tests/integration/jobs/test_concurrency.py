"""Prefetching and assisting workers do not change results."""

import threading

import pytest

from anabranch.jobs import scheduler
from anabranch.jobs.assist import assist_job
from anabranch.jobs.concurrency import Concurrency
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.export import export_frame
from anabranch.service.ingestion.batches import ingest_batch
from tests.support.networks import build_planted_network, read_partitions

ROWS = build_planted_network(6)
DAILY = AnalysisOptions(window="1d")


def queue_job(database, options):
    ingest_batch(database, "net", ROWS)
    return analyze_network(database, "net", options, wait=False).job


def assert_equals_sequential_run(database, options):
    ingest_batch(database, "sequential", ROWS)
    analyze_network(database, "sequential", options)
    assert export_frame(database, "net").equals(export_frame(database, "sequential"))


@pytest.mark.parametrize(("assist", "expected_request_count"), [(True, 5), (False, 0)])
def test_assisting_workers_do_not_change_results(sqlite, assist, expected_request_count):
    job, requests = queue_job(sqlite, AnalysisOptions(window="1d", method="fast-greedy")), []
    scheduler.advance_job(sqlite, job, concurrency=Concurrency(assist=assist))
    for _ in range(8):
        assist_job(sqlite, job, lambda: requests.append(1))
    scheduler.wait_for_job(sqlite, job)
    assert len(requests) == expected_request_count
    analyze_network(sqlite, "net", recompute=True)
    assert read_partitions(sqlite, "net", version=1) == read_partitions(sqlite, "net", version=2)


@pytest.mark.parametrize("hindsight", [False, True])
def test_prefetching_does_not_change_results_after_an_interrupt(database, hindsight):
    def interrupt_job(job):
        if job.done == 3:
            raise KeyboardInterrupt

    options, concurrency = AnalysisOptions(window="1d", hindsight=hindsight), Concurrency(min_arc_count=1)
    job = queue_job(database, options)
    with pytest.raises(KeyboardInterrupt):
        scheduler.wait_for_job(database, job, interrupt_job, concurrency)
    scheduler.wait_for_job(database, job, concurrency=concurrency)
    assert_equals_sequential_run(database, options)


@pytest.mark.parametrize("prefetch", [False, True])
def test_prefetch_thread_runs_only_if_enabled(sqlite, prefetch):
    thread_names = set()

    def record_threads(_):
        thread_names.update(thread.name for thread in threading.enumerate())

    concurrency = Concurrency(prefetch, min_arc_count=1)
    scheduler.wait_for_job(sqlite, queue_job(sqlite, DAILY), record_threads, concurrency)
    assert any(name.startswith("prefetch") for name in thread_names) == prefetch
    assert_equals_sequential_run(sqlite, DAILY)
