"""Workers on PostgreSQL and Redis: the cost of a step, queue overhead, and the speedup of a second worker."""

import statistics
import time
from collections.abc import Iterator

from anabranch.jobs.windowed_network import WindowedNetwork
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage import jobs
from anabranch.storage.analyses import Analysis
from benchmarks.reporting import create_parser, print_table, time_call
from tests.support.cluster import Cluster, start_cluster
from tests.support.networks import build_planted_network, select_days
from tests.support.servers import wait_until

Row = tuple[str, float, str]

ROUNDS = 9


def time_job(cluster: Cluster, network: str, analysis_options: AnalysisOptions) -> tuple[float, Analysis]:
    """Return the duration in the job row, which excludes the caller's polling delay, and the analysis."""
    result = analyze_network(cluster.database, network, analysis_options)
    with cluster.database.read() as connection:  # An ingest may have started it.
        (job,) = jobs.list_recent_jobs(connection, [result.analysis.id], 1)
    return (job.finished_at - job.created_at).total_seconds(), result.analysis


def measure_step_cost(cluster: Cluster, long_step_count: int) -> Iterator[Row]:
    rows = build_planted_network(long_step_count + ROUNDS, nodes=300, upheaval=0)
    daily_options = AnalysisOptions(window="1d")
    seconds: dict[int, list[float]] = {10: [], long_step_count: []}
    for step_count in seconds:
        ingest_batch(cluster.database, f"after-{step_count}", select_days(rows, 0, step_count - 1))
        job_seconds, analysis = time_job(cluster, f"after-{step_count}", daily_options)
    for round_index in range(ROUNDS):
        for step_count, times in seconds.items():
            ingest_batch(
                cluster.database,
                f"after-{step_count}",
                select_days(rows, step_count + round_index, step_count + round_index),
            )
            times.append(time_job(cluster, f"after-{step_count}", daily_options)[0])
    short_history_seconds, long_history_seconds = (statistics.median(times) for times in seconds.values())
    yield "a new step after 10, ms", 1000 * short_history_seconds, ""
    yield f"a new step after {long_step_count:,}, ms", 1000 * long_history_seconds, "the same"
    method_seconds = time_method(cluster, analysis, long_step_count)
    yield "a step through a worker, ms", 1000 * job_seconds / long_step_count, ""
    yield "of which the method, ms", 1000 * method_seconds / long_step_count, ""
    yield (
        "queue, snapshot, ids and storage, ms",
        1000 * (job_seconds - method_seconds) / long_step_count,
        "30 or less",
    )


def time_method(cluster: Cluster, analysis: Analysis, step_count: int) -> float:
    windows = WindowedNetwork(analysis.network_id, analysis.settings.windowing)
    with cluster.database.read() as connection:
        first = windows.find_next_nonempty_step(connection, 0, 10**6)
        snapshots = [windows.build_snapshot(connection, first + step)[0] for step in range(step_count)]
    method = registry.load_method(registry.DEFAULT_METHOD)
    parameters = registry.parse_parameters(registry.DEFAULT_METHOD, {})
    detect_series(method, snapshots[:10], parameters)
    return time_call(lambda: detect_series(method, snapshots, parameters))[1]


def measure_second_worker(cluster: Cluster, node_count: int) -> Iterator[Row]:
    ingest_batch(cluster.database, "shared", build_planted_network(12, nodes=node_count))

    def time_analyses(seeds: range) -> float:
        start_time = time.perf_counter()
        for seed in seeds:
            analyze_network(cluster.database, "shared", AnalysisOptions(window="1d", seed=seed), wait=False)
        cluster.wait_until_idle(600, pause=0.1)
        return time.perf_counter() - start_time

    time_analyses(range(1))
    one_worker_seconds = time_analyses(range(10, 14))
    cluster.start_worker()
    time_analyses(range(20, 24))  # The new worker loads its kernels.
    two_worker_seconds = time_analyses(range(30, 34))
    yield f"four analyses of {node_count:,} nodes on one worker, s", one_worker_seconds, ""
    yield "on two workers, s", two_worker_seconds, ""
    yield "times as fast", one_worker_seconds / two_worker_seconds, "1.7 or more"


def measure_recovery(cluster: Cluster) -> Iterator[Row]:
    job = analyze_network(cluster.database, "shared", AnalysisOptions(window="1d", seed=99), wait=False).job
    wait_until(lambda: cluster.get_job(job).done)
    cluster.kill_worker(wait_until(lambda: cluster.find_worker(cluster.get_job(job))))
    completed_steps = cluster.get_job(job).done
    yield (
        "from a worker's death to the next step, s",
        time_call(lambda: wait_until(lambda: cluster.get_job(job).done > completed_steps, 300))[1],
        "under 60",
    )


def main() -> None:
    quick = create_parser(__doc__).parse_args().quick
    with start_cluster(fsync=True) as cluster:
        cluster.start_worker()
        rows = [
            *measure_step_cost(cluster, 40 if quick else 1000),
            *measure_second_worker(cluster, 500 if quick else 20_000),
        ]
        rows += measure_recovery(cluster)
    print_table(("measure", "found", "goal"), rows)


if __name__ == "__main__":
    main()
