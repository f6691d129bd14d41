"""Latency of queries over HTTP and on the command line, and small-batch throughput, on both databases.

The network has 200,000 nodes and 100 steps. Its steps are sparse, which shortens the setup without changing
how much these queries read. There is no broker, so the server runs the recomputation itself.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import polars as pl

from anabranch.generating import planted, tables
from anabranch.generating.recipe import Recipe
from benchmarks.reporting import create_parser, print_table, time_call
from tests.support.servers import PostgreSQL
from tests.support.web import start_server

COMMAND = [sys.executable, "-c", "from anabranch.cli import main; main()"]
REQUEST_COUNT = 300


class Client:
    """One `http.client` connection, the client that takes the least CPU time from the server."""

    def __init__(self, url: str) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc)

    def send_request(
        self, path: str, body: bytes | None = None, key: str | None = None, **query: object
    ) -> dict:
        headers = {"content-type": "application/json"} | ({"idempotency-key": key} if key else {})
        self.connection.request("POST" if body else "GET", f"/api/v1{path}?{urlencode(query)}", body, headers)
        response = self.connection.getresponse()
        result = json.load(response)
        assert response.status < 300, result
        return result


def main() -> None:
    quick = create_parser(__doc__).parse_args().quick
    recipe = Recipe(
        nodes=20_000 if quick else 200_000, steps=20 if quick else 100, degree=4, mixing=0.02, absence=0.05
    )
    with tempfile.TemporaryDirectory() as directory, PostgreSQL(fsync=True) as postgresql:
        urls = {"SQLite": f"{directory}/serving.db", "PostgreSQL": postgresql.create_database()}
        file = Path(directory, "network.parquet")
        tables.tables(planted.planted(recipe)).interactions.write_parquet(file)
        run = [*COMMAND, "run", file, "--window", "1d", "--no-hindsight", "--db"]
        for process in [subprocess.Popen([*run, url], stdout=subprocess.DEVNULL) for url in urls.values()]:
            assert process.wait() == 0
        rows = ((name, *row) for name, url in urls.items() for row in measure_database(url, recipe))
        print_table(("database", "measure", "result", "goal"), rows)


def measure_database(database_url: str, recipe: Recipe) -> Iterator[tuple[str, str, str]]:
    history_command = [*COMMAND, "history", "network", "7", "--db", database_url]
    _, seconds = time_call(lambda: subprocess.run(history_command, check=True, stdout=subprocess.DEVNULL), 5)
    yield "`history` from a cold start", f"{seconds:.2f} s", "0.6 s"
    with start_server(database_url, "--no-auth") as url:
        client = Client(url)
        for batch_size in (100, 1000, 5000):
            yield (
                f"batches of {batch_size:,}, one client",
                f"{measure_ingest_rate(client, batch_size, recipe.nodes):,.0f} a second",
                "50,000",
            )
        for under_load in (False, True):
            for query_name, argument_sets in sample_queries(client, recipe).items():
                seconds = measure_latencies(client, query_name, argument_sets, under_load)
                summary = (
                    f"{1000 * np.percentile(seconds, 95):.1f} ms (median {1000 * np.median(seconds):.1f})"
                )
                yield f"`{query_name}`, 95th percentile{', recomputing' * under_load}", summary, "20 ms"


def sample_queries(client: Client, recipe: Recipe) -> dict[str, list[dict]]:
    rng = np.random.default_rng(0)
    communities = [
        {"community": row["community"], "step": step}
        for step in rng.integers(recipe.steps, size=10).tolist()
        for row in client.send_request("/networks/network/communities", step=step, limit=10_000)["rows"]
    ]
    return {
        "history": [{"node": node} for node in rng.integers(recipe.nodes, size=REQUEST_COUNT)],
        "members": [communities[index] for index in rng.integers(len(communities), size=REQUEST_COUNT)],
    }


def measure_latencies(
    client: Client, query_name: str, argument_sets: list[dict], under_load: bool
) -> list[float]:
    """Return each request's duration. If `under_load`, count it only if a job ran before and after it."""
    seconds = []
    while len(seconds) < len(argument_sets):
        if under_load and not is_recomputing(client):
            client.send_request("/networks/network/analyze", b'{"recompute": true}')
            while not is_recomputing(client):
                time.sleep(0.05)
        batch_seconds = [
            time_call(
                lambda arguments=arguments: client.send_request(
                    f"/networks/network/{query_name}", **arguments
                )
            )[1]
            for arguments in argument_sets[len(seconds) : len(seconds) + 20]
        ]
        if not under_load or is_recomputing(client):
            seconds += batch_seconds
    return seconds


def is_recomputing(client: Client) -> bool:
    [job] = client.send_request("/jobs", limit=1)["rows"]
    assert job["status"] != "failed", job
    return job["status"] == "running" and job["done"] > 0


def measure_ingest_rate(client: Client, batch_size: int, node_count: int, batch_count: int = 100) -> float:
    """Return interactions per second, with text ids, ISO times, a request key and a commit for each batch.

    The network already has all its nodes, and has no analysis that would compete for CPU time.
    """
    rng, row_count = np.random.default_rng(batch_size), batch_size * batch_count
    frame = pl.DataFrame(
        {end: rng.integers(node_count, size=row_count) for end in ("source", "target")}
    ).select(
        pl.format("user{}", "source").alias("source"),
        pl.format("user{}", "target").alias("target"),
        time=pl.from_epoch(tables.START_TIMESTAMP + pl.int_range(row_count)).dt.to_string("%FT%TZ"),
    )
    bodies = [batch.write_json().encode() for batch in frame.iter_slices(batch_size)]
    path, half = f"/networks/feed{batch_size}/ingest", node_count // 2
    initial_rows = [
        {"source": f"user{n}", "target": f"user{half + n}", "time": "2024-01-01"} for n in range(half)
    ]
    client.send_request(path, json.dumps(initial_rows).encode())
    added_count, seconds = time_call(
        lambda: sum(client.send_request(path, body, str(key))["added"] for key, body in enumerate(bodies))
    )
    return added_count / seconds


if __name__ == "__main__":
    main()
