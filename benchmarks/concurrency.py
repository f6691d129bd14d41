"""The time of one job with each concurrency mechanism turned off in turn."""

import statistics
import tempfile
from itertools import count
from pathlib import Path

from anabranch.generating.planted import planted
from anabranch.generating.recipe import Recipe
from anabranch.generating.tables import tables
from anabranch.jobs import broker, scheduler
from anabranch.jobs.concurrency import Concurrency
from anabranch.service.analysis import AnalysisOptions, resolve_settings
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage import analyses, networks
from anabranch.storage.database import Database, open_database
from benchmarks.reporting import create_parser, print_table
from tests.support.cluster import start_cluster

ROUNDS = 3
SEEDS = count()


def time_job(database: Database, name: str, method: str, concurrency: Concurrency) -> float:
    with database.write() as connection:
        network = networks.get_network(connection, name)
        settings, _ = resolve_settings(
            connection, network, AnalysisOptions("1d", method=method, seed=next(SEEDS))
        )
        job = scheduler.ensure_job(connection, analyses.request_analysis(connection, network.id, settings).id)
    scheduler.advance_job(database, job.id, concurrency=concurrency)  # Planning fixes the mechanisms.
    broker.publish_job(job.id)
    broker.publish_job(job.id, broker.ASSIST_TASK)  # As the worker that plans a job does.
    job = scheduler.wait_for_job(database, job.id, concurrency=concurrency)
    return (job.finished_at - job.created_at).total_seconds()  # Excludes the polling delay.


def compare_mechanism(database: Database, name: str, method: str, mechanism: str) -> tuple[object, ...]:
    variants = Concurrency(), Concurrency(**{mechanism: False})
    time_job(database, name, method, variants[0])  # Loads the kernels.
    rounds = [[time_job(database, name, method, variant) for variant in variants] for _ in range(ROUNDS)]
    seconds_with, seconds_without = map(statistics.median, zip(*rounds, strict=True))
    return mechanism, method, seconds_with, seconds_without, seconds_without / seconds_with


def main() -> None:
    quick = create_parser(__doc__).parse_args().quick
    interactions = tables(planted(Recipe(nodes=1_000 if quick else 20_000, steps=12)))[0]
    with tempfile.TemporaryDirectory() as directory, open_database(Path(directory, "local.db")) as database:
        ingest_batch(database, "net", interactions)
        rows = [compare_mechanism(database, "net", "dirichlet", "prefetch")]
    with start_cluster(fsync=True) as cluster:
        cluster.start_worker()
        cluster.start_worker()
        ingest_batch(cluster.database, "net", interactions)
        rows.append(compare_mechanism(cluster.database, "net", "leiden", "assist"))
        ingest_batch(
            cluster.database, "small", tables(planted(Recipe(nodes=500 if quick else 4_000, steps=8)))[0]
        )
        rows.append(compare_mechanism(cluster.database, "small", "walktrap", "assist"))
    print_table(("mechanism", "method", "with, s", "without, s", "speedup"), rows)


if __name__ == "__main__":
    main()
