"""Cancellation latency of slow work, and its effect on the latency of other clients."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import numpy as np

import anabranch
from benchmarks.reporting import create_parser, print_table, time_call
from tests.integration.web.upload_files import build_parquet, build_recipient_lists
from tests.support.cluster import ANABRANCH, start_cluster
from tests.support.networks import build_random_edges
from tests.support.processes import SLOW_EDGES, SLOW_SETTINGS, find_busy_descendants
from tests.support.servers import wait_until
from tests.support.web import API, start_server

CLIENT_COUNT = 40
EXPENSIVE_REQUEST = (
    f"GET {API}/networks/large/quality?samples=999 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
)

type Measurement = tuple[str, float]


def time_until_idle() -> float:
    return time_call(lambda: wait_until(lambda: not find_busy_descendants(os.getpid(), cpu_seconds=0)))[1]


def queue_slow_job(db: anabranch.Client) -> int:
    db.ingest("slow", SLOW_EDGES)
    return db.analyze("slow", **SLOW_SETTINGS, detach=True).job


def time_cancellation(db: anabranch.Client, job: int) -> float:
    wait_until(lambda: find_busy_descendants(os.getpid(), cpu_seconds=2))
    db.cancel(job)
    return time_until_idle()


def measure_commands(db: anabranch.Client, edge_count: int) -> Iterator[Measurement]:
    def start_watch(job: int) -> subprocess.Popen:
        return subprocess.Popen(
            [*ANABRANCH, "watch", str(job), "--db", str(db.database)], stderr=subprocess.DEVNULL
        )

    with start_watch(job := queue_slow_job(db)):
        yield "cancel a `girvan-newman` step in a command", time_cancellation(db, job)
    db.ingest("noise", build_random_edges(edge_count // 10, edge_count))
    with start_watch(job := db.analyze("noise", 1, detach=True).job) as command:
        wait_until(lambda: db.job(job)["phase"].item() == "forward")
        time.sleep(1)
        db.cancel(job)
        yield f"cancel a `dirichlet` step of {edge_count:,} edges in a command", time_call(command.wait)[1]


def measure_server(db: anabranch.Client, parquet_row_count: int) -> Iterator[Measurement]:
    db.run(build_random_edges(20_000, 90_000), 1, network="large", method="leiden")
    with (
        start_server(db.database, "--no-auth") as address,
        httpx2.Client(base_url=address, trust_env=False) as client,
    ):
        yield "cancel a `girvan-newman` step in the server", time_cancellation(db, queue_slow_job(db))
        with ExitStack() as sockets:
            for _ in range(CLIENT_COUNT):
                connection = sockets.enter_context(
                    socket.create_connection(("127.0.0.1", urlsplit(address).port))
                )
                connection.sendall(EXPENSIVE_REQUEST)
            wait_until(lambda: len(find_busy_descendants(os.getpid(), cpu_seconds=2)) == 2)
            seconds = [
                time_call(lambda: client.get(f"{API}/networks/large/history?node=1").raise_for_status())[1]
                for _ in range(200)
            ]
            yield (
                f"`history` beside {CLIENT_COUNT} `quality?samples=999`, 95th percentile",
                float(np.quantile(seconds, 0.95)),
            )
        yield "those stop after their clients disconnect", time_until_idle()
        uploads = {
            "16,000 rows of 1,296 recipients": build_recipient_lists(),
            f"Parquet of {parquet_row_count:,} rows": build_parquet(parquet_row_count),
        }
        for name, content in uploads.items():
            response, duration = time_call(
                lambda content=content: client.post(f"{API}/preview", files={"files": ("data", content)})
            )
            assert response.status_code == 413, response.text
            yield f"refuse an upload: {name}", duration


def measure_worker() -> Iterator[Measurement]:
    with start_cluster() as cluster:
        cluster.start_worker()
        db = anabranch.Client(cluster.database)
        yield "cancel a `girvan-newman` step in a worker", time_cancellation(db, queue_slow_job(db))


def main() -> None:
    is_quick = create_parser(__doc__).parse_args().quick
    with tempfile.TemporaryDirectory() as directory, anabranch.connect(Path(directory, "test.db")) as db:
        measurements = [
            *measure_commands(db, 500_000 if is_quick else 2_000_000),
            *measure_server(db, 10**7 if is_quick else 10**8),
            *measure_worker(),
        ]
    print_table(("case", "seconds"), measurements)


if __name__ == "__main__":
    main()
