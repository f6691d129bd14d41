"""Fault injection: the partitions must equal those of a replay without faults."""

import os
import time

import polars as pl
import pytest
import redis as redis_client

from anabranch.jobs import broker
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.ingestion.networks import retract_batch
from anabranch.storage.database import open_database
from tests.support.cluster import CELERY, start_cluster
from tests.support.networks import (
    build_cliques,
    build_labels,
    build_planted_network,
    execute_operation,
    read_partitions,
    select_days,
)
from tests.support.processes import SLOW_EDGES, SLOW_SETTINGS, find_busy_descendants
from tests.support.servers import Redis, wait_until

STEP_COUNT = 30
ROWS = build_planted_network(STEP_COUNT)
DAILY = AnalysisOptions(window="1d")
WITH_HINDSIGHT = AnalysisOptions(window="1d", hindsight=True)
STATIC = AnalysisOptions(window="1d", method="fast-greedy")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with open_database(tmp_path_factory.mktemp("replay") / "replay.db") as database:
        ingest_batch(database, "replay", ROWS)
        partitions = {}
        for name, options in {"daily": DAILY, "hindsight": WITH_HINDSIGHT, "static": STATIC}.items():
            analysis = analyze_network(database, "replay", options).analysis.name
            partitions[name] = read_partitions(database, "replay", analysis=analysis)
    assert partitions["daily"] != partitions["hindsight"]
    return partitions


@pytest.fixture(scope="module")
def cluster(expected):
    with start_cluster(lease=2) as cluster:
        cluster.start_worker()
        cluster.start_worker(CELERY)
        yield cluster


def start_job(cluster, network, options=DAILY, **arguments):
    """Return the id of a new job once it has stored two steps."""
    job = analyze_network(cluster.database, network, options, wait=False, **arguments).job
    wait_until(lambda: cluster.get_job(job).done >= 2, what="the job to store two steps")
    return job


def test_duplicate_messages_publish_one_version(cluster, expected):
    ingest_batch(cluster.database, "twice", ROWS)
    job = analyze_network(cluster.database, "twice", WITH_HINDSIGHT, wait=False).job
    holders = set()

    def repeat_message():
        broker.publish_job(job)
        holders.add(cluster.get_job(job).holder)
        return cluster.get_job(job).is_finished

    wait_until(repeat_message, 90)
    broker.publish_job(job)
    cluster.wait_until_idle()
    assert holders - {None}
    assert read_partitions(cluster.database, "twice") == expected["hindsight"]
    assert len(execute_operation(cluster.database, "versions", network="twice").rows) == 1


def test_static_method_is_distributed_over_workers(cluster, expected):
    ingest_batch(cluster.database, "spread", ROWS)
    job = cluster.get_job(analyze_network(cluster.database, "spread", STATIC).job)
    assert job.ahead <= job.plan["last_step"]
    assert read_partitions(cluster.database, "spread") == expected["static"]


def test_job_survives_a_killed_worker(cluster, expected):
    ingest_batch(cluster.database, "killed", ROWS)
    job = start_job(cluster, "killed", WITH_HINDSIGHT)
    cluster.kill_worker(wait_until(lambda: cluster.find_worker(cluster.get_job(job))))
    assert not cluster.get_job(job).is_finished
    cluster.start_worker()
    cluster.wait_until_idle()
    assert read_partitions(cluster.database, "killed") == expected["hindsight"]


def test_job_survives_redis_data_loss(cluster, expected):
    ingest_batch(cluster.database, "emptied", select_days(ROWS, 0, STEP_COUNT - 2))
    job = start_job(cluster, "emptied")
    cluster.redis.kill()
    ingest_batch(cluster.database, "emptied", select_days(ROWS, STEP_COUNT - 1, STEP_COUNT))
    assert not cluster.get_job(job).is_finished
    cluster.redis.start()
    cluster.wait_until_idle()
    assert read_partitions(cluster.database, "emptied") == expected["daily"]


def test_job_survives_a_postgresql_restart(cluster, expected):
    ingest_batch(cluster.database, "restarted", ROWS)
    start_job(cluster, "restarted", WITH_HINDSIGHT)
    cluster.postgresql.kill()
    cluster.postgresql.start()
    cluster.wait_until_idle()
    assert read_partitions(cluster.database, "restarted") == expected["hindsight"]


def test_recomputation_survives_ingestion_and_retraction(cluster, expected):
    database, late_days = cluster.database, [20, 3, 11, 0]
    on_time = [select_days(ROWS, day, day) for day in range(STEP_COUNT) if day not in late_days]
    ingest_batch(database, "busy", on_time)
    wrong_batch = ingest_batch(database, "busy", build_cliques(2, build_labels("retracted", 9))).batch
    analyze_network(database, "busy", DAILY)
    first_partitions = read_partitions(database, "busy")

    start_job(cluster, "busy", recompute=True)
    retract_batch(database, "busy", wrong_batch)
    for day in late_days:
        ingest_batch(database, "busy", select_days(ROWS, day, day))
        assert {group[0] for group in read_partitions(database, "busy")} >= {0, STEP_COUNT - 2}
    cluster.wait_until_idle()
    assert read_partitions(database, "busy") == expected["daily"]
    assert read_partitions(database, "busy", version=1) == first_partitions


def test_closed_window_is_published_without_new_data(cluster):
    now = int(time.time())
    ingest_batch(
        cluster.database,
        "live",
        [row | {"time": now + 2} for row in build_cliques(0, build_labels("a", 6), build_labels("b", 6))],
    )
    analyze_network(cluster.database, "live", AnalysisOptions(window="1s", method="louvain"), wait=False)
    wait_until(lambda: time.time() > now + 3)
    cluster.wait_until_idle()
    assert execute_operation(cluster.database, "versions", network="live").to_records()[-1]["steps"] == 1


def test_invalid_step_fails_only_its_job(cluster):
    ingest_batch(cluster.database, "invalid", ROWS)
    invalid_options = AnalysisOptions(window="1d", method="k-means", parameters={"attributes": "age"})
    job = analyze_network(cluster.database, "invalid", invalid_options, wait=False).job
    assert analyze_network(cluster.database, "invalid", DAILY).analysis.version == 1
    wait_until(lambda: cluster.get_job(job).is_finished)
    assert cluster.get_job(job).status == "failed"
    assert "'age'" in cluster.get_job(job).error
    execute_operation(cluster.database, "delete", network="invalid")


def test_workers_survive_a_redis_failover(cluster, expected):
    client = redis_client.from_url(cluster.redis.url)
    wait_until(lambda: client.info("clients")["blocked_clients"], what="a worker to wait for a message")
    with Redis() as new_primary:
        client.replicaof("127.0.0.1", new_primary.port)
        wait_until(
            lambda: "read only replica" in cluster.log.read_text(), what="a worker to see the failover"
        )
        client.replicaof("NO", "ONE")
    ingest_batch(cluster.database, "failover", ROWS)
    analyze_network(cluster.database, "failover", DAILY, wait=False)
    cluster.wait_until_idle()
    assert [worker.poll() for worker in cluster.workers] == [None, None]
    assert read_partitions(cluster.database, "failover") == expected["daily"]


def test_slow_job_blocks_no_other_network_and_stops_when_cancelled(cluster, expected):
    ingest_batch(cluster.database, "slow", pl.concat(SLOW_EDGES.with_columns(time=step) for step in range(4)))
    job = analyze_network(cluster.database, "slow", AnalysisOptions(**SLOW_SETTINGS), wait=False).job
    wait_until(lambda: len(find_busy_descendants(os.getpid())) == 2, what="both workers to compute")
    holder = cluster.get_job(job).holder
    ingest_batch(cluster.database, "quick", ROWS)
    quick_job = analyze_network(cluster.database, "quick", DAILY, wait=False).job
    wait_until(lambda: cluster.get_job(quick_job).status == "done", 30, "the other network's job")
    wait_until(
        lambda: find_busy_descendants(os.getpid(), cpu_seconds=4), what="the step to outlast its lease"
    )
    assert (cluster.get_job(job).holder, cluster.get_job(job).attempts) == (holder, 1)
    execute_operation(cluster.database, "cancel", job=job)
    wait_until(lambda: not find_busy_descendants(os.getpid()), 5, "the step to stop")
    execute_operation(cluster.database, "delete", network="slow")
