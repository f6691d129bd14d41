"""Inject random faults while a feed arrives out of order, and check for lost, duplicated or changed data."""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import polars as pl

from anabranch.jobs import broker
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage import jobs, networks
from anabranch.storage.database import Database, open_database
from anabranch.storage.interactions import range_scans
from benchmarks.reporting import create_parser, print_table
from tests.support.cluster import Cluster, start_cluster
from tests.support.networks import build_planted_network, execute_operation, read_partitions

ANALYSIS_OPTIONS = [
    AnalysisOptions(window="1d"),
    AnalysisOptions(window="2d", hindsight=True),
    AnalysisOptions(window="1d", method="louvain"),
]
FAULTS_PER_BATCH = 4


def kill_worker(cluster: Cluster, rng: random.Random) -> None:
    busy_workers = [worker for job in list_unfinished_jobs(cluster) if (worker := cluster.find_worker(job))]
    cluster.kill_worker(rng.choice(busy_workers or cluster.workers))
    cluster.start_worker()


def kill_redis(cluster: Cluster, _: random.Random) -> None:
    cluster.redis.kill()
    cluster.redis.start()


def crash_postgresql(cluster: Cluster, _: random.Random) -> None:
    cluster.postgresql.kill()
    cluster.postgresql.start()


def cut_connections(cluster: Cluster, _: random.Random) -> None:
    condition = "datname = current_database() AND pid <> pg_backend_pid()"
    with cluster.database.write() as connection:
        connection.exec_driver_sql(
            f"SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE {condition}"
        )


def repeat_messages(cluster: Cluster, _: random.Random) -> None:
    for job in list_unfinished_jobs(cluster) * 2:
        broker.publish_job(job.id)


def expire_leases(cluster: Cluster, _: random.Random) -> None:
    """Simulate a stalled worker, whose step another worker claims."""
    for job in list_unfinished_jobs(cluster):
        with cluster.database.write() as connection:
            jobs.update_claimed_job(connection, job, due_at=job.created_at)
        broker.publish_job(job.id)


FAULT_WEIGHTS = {
    kill_worker: 1,
    kill_redis: 1,
    crash_postgresql: 1,
    cut_connections: 2,
    repeat_messages: 2,
    expire_leases: 2,
}


def list_unfinished_jobs(cluster: Cluster) -> list[jobs.Job]:
    with cluster.database.read() as connection:
        return [cluster.get_job(job) for job in jobs.list_unfinished_job_ids(connection)]


def read_outcome(database: Database) -> tuple[int, list[set]]:
    with database.read() as connection:
        row_count = range_scans.count_interactions(connection, networks.get_network(connection, "feed").id)
    names = sorted(row[0] for row in execute_operation(database, "analyses", network="feed").rows)
    return row_count, [read_partitions(database, "feed", analysis=name) for name in names]


def replay_without_faults(rows: pl.DataFrame) -> tuple[int, list[set]]:
    with tempfile.TemporaryDirectory() as directory, open_database(Path(directory, "replay.db")) as database:
        ingest_batch(database, "feed", rows)
        for analysis_options in ANALYSIS_OPTIONS:
            analyze_network(database, "feed", analysis_options)
        return read_outcome(database)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    fault_count, rng = 24 if arguments.quick else 200, random.Random(arguments.seed)
    rows = build_planted_network(40, seed=arguments.seed)
    expected = replay_without_faults(rows)
    batches = list(rows.iter_slices(rows.height // (fault_count // FAULTS_PER_BATCH) + 1))
    rng.shuffle(batches)
    fault_counts, mid_job_count = Counter[str](), 0

    with start_cluster(lease=2) as cluster:
        cluster.start_worker()
        cluster.start_worker()
        ingest_batch(cluster.database, "feed", batches[0], feed=True, request_key="0")
        for analysis_options in ANALYSIS_OPTIONS:
            analyze_network(cluster.database, "feed", analysis_options)
        for number, inject_fault in enumerate(
            rng.choices(list(FAULT_WEIGHTS), list(FAULT_WEIGHTS.values()), k=fault_count)
        ):
            # Resend each batch, like a client that never receives the acknowledgement.
            batch_index = min(number // FAULTS_PER_BATCH, len(batches) - 1)
            ingest_batch(
                cluster.database, "feed", batches[batch_index], feed=True, request_key=str(batch_index)
            )
            time.sleep(rng.uniform(0, 0.8))
            mid_job_count += bool(list_unfinished_jobs(cluster))
            inject_fault(cluster, rng)
            fault_counts[inject_fault.__name__.replace("_", " ")] += 1
        start_time = time.perf_counter()
        cluster.wait_until_idle(180)
        recovery_seconds, actual = time.perf_counter() - start_time, read_outcome(cluster.database)
        version_count = sum(
            record["version"]
            for record in execute_operation(cluster.database, "analyses", network="feed").to_records()
        )

    equal_count = sum(
        partitions == expected_partitions
        for partitions, expected_partitions in zip(actual[1], expected[1], strict=True)
    )
    results = [
        ("faults that met an unfinished job", f"{mid_job_count} of {fault_count}"),
        ("versions published", version_count),
        ("seconds to catch up after the last, with 2 s leases", recovery_seconds),
        ("interactions stored", f"{actual[0]:,} of {expected[0]:,}"),
        ("analyses equal to an undisturbed replay", f"{equal_count} of {len(ANALYSIS_OPTIONS)}"),
    ]
    print_table(("", "count"), [*fault_counts.most_common(), *results])
    sys.exit(actual != expected)


if __name__ == "__main__":
    main()
