"""On a real server with no broker, one client's slow work does not block other clients."""

import os
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx2
import pytest

import anabranch
from tests.support.networks import build_random_edges
from tests.support.processes import SLOW_EDGES, SLOW_SETTINGS, find_busy_descendants
from tests.support.servers import wait_until
from tests.support.web import API, build_timed_cliques, start_server, wait_for_job

EXPENSIVE_PATHS = [f"{API}/networks/large/quality?samples=999", "/networks/large/ask/quality?samples=999"]


@pytest.fixture(scope="module")
def database_path(tmp_path_factory):
    database_path = tmp_path_factory.mktemp("isolation") / "test.db"
    with anabranch.connect(database_path) as db:
        db.ingest("slow", SLOW_EDGES)
        db.ingest("quick", build_timed_cliques())
        db.run(build_random_edges(20_000, 90_000), 1, network="large", method="leiden")
    return database_path


@pytest.fixture(scope="module")
def client(database_path):
    with (
        start_server(database_path, "--no-auth") as address,
        httpx2.Client(base_url=address, trust_env=False, timeout=20) as client,
    ):
        yield client


def test_slow_jobs_block_no_other_network_and_stop_when_cancelled(client):
    slow_jobs = [
        client.post(f"{API}/networks/slow/analyze", json=SLOW_SETTINGS | {"seed": seed}).json()["job"]
        for seed in range(10)
    ]
    wait_until(lambda: find_busy_descendants(os.getpid()))
    quick_job = client.post(f"{API}/networks/quick/analyze", json={"window": 1, "method": "louvain"}).json()[
        "job"
    ]
    assert wait_for_job(client, quick_job)["status"] == "done"
    for job in reversed(slow_jobs):
        client.post(f"{API}/cancel", json={"job": job}).raise_for_status()
    wait_until(lambda: not find_busy_descendants(os.getpid(), cpu_seconds=0), 5, "the steps to stop")


@pytest.mark.parametrize("expensive_path", EXPENSIVE_PATHS)
def test_expensive_queries_block_nothing_and_stop_on_disconnect(client, expensive_path):
    address = urlsplit(str(client.base_url))
    with ExitStack() as sockets:
        for _ in range(50):
            connection = sockets.enter_context(socket.create_connection((address.hostname, address.port)))
            connection.sendall(f"GET {expensive_path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        wait_until(lambda: find_busy_descendants(os.getpid()))
        for other_path in (
            "/readyz",
            f"{API}/networks/large/history?node=1",
            f"{API}/networks/large/timeline",
        ):
            assert client.get(other_path).status_code == 200
        assert len(find_busy_descendants(os.getpid(), cpu_seconds=0)) <= 2
    wait_until(lambda: not find_busy_descendants(os.getpid(), cpu_seconds=0), 5, "the queries to stop")
    assert (
        "p"
        in client.get(
            expensive_path.replace("999", "2").replace("/networks/large/ask", f"{API}/networks/large")
        ).json()["facts"]
    )


def test_expensive_query_is_cancelled_at_timeout(serving, database_path):
    with anabranch.connect(database_path) as db:
        response = serving(db.database, query_timeout=0.5).get(EXPENSIVE_PATHS[0])
    assert (response.status_code, "timeout of 0.5 s" in response.json()["error"]) == (503, True)
