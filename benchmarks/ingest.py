"""Ingestion time from a file to a committed batch, against Raphtory's in-memory load if it is installed.

Each case runs in a new process, whose peak memory is reported. Imports are not timed.
"""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage.database import open_database
from benchmarks.reporting import create_parser, print_table, time_call
from tests.support.servers import PostgreSQL

NODE_COUNT = 200_000
START_TIMESTAMP, DAY_COUNT = 1_704_067_200, 10
CHUNK_SIZE = 1_000_000
SMALL_BATCH_SIZE = 500


def generate_chunks(row_count: int, *, text: bool = False, shuffled: bool = False) -> Iterator[pl.DataFrame]:
    rng = np.random.default_rng(0)
    for start in range(0, row_count, CHUNK_SIZE):
        size = min(CHUNK_SIZE, row_count - start)
        index = rng.integers(row_count, size=size) if shuffled else np.arange(start, start + size)
        source, target = rng.integers(NODE_COUNT, size=(2, size))
        chunk = pl.DataFrame(
            {
                "source": source,
                "target": target,
                "time": START_TIMESTAMP + index * DAY_COUNT * 86_400 // row_count,
            }
        )
        if text:
            endpoints = (pl.format("user{}@example.org", end).alias(end) for end in ("source", "target"))
            chunk = chunk.select(*endpoints, pl.from_epoch("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ"))
        yield chunk


def write_file(path: Path, frames: Iterator[pl.DataFrame]) -> Path:
    if path.suffix == ".parquet":
        pl.concat(frames).write_parquet(path)
        return path
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            if path.suffix == ".jsonl":
                frame.write_ndjson(file)
            else:
                frame.write_csv(file, include_header=not index)
    return path


def time_ingest(url: str, path: Path) -> float:
    with open_database(url) as database:
        return time_call(lambda: ingest_batch(database, "net", path))[1]


def time_small_batches(url: str, row_count: int) -> float:
    feed = next(generate_chunks(row_count)).with_columns(pl.col("time") + DAY_COUNT * 86_400)
    batches = [batch.to_dicts() for batch in feed.iter_slices(SMALL_BATCH_SIZE)]
    with open_database(url) as database:
        send = partial(ingest_batch, database, "net", feed=True)
        return time_call(lambda: [send(batch, request_key=str(key)) for key, batch in enumerate(batches)])[1]


def time_raphtory(path: Path) -> float:
    import raphtory

    return time_call(
        lambda: raphtory.Graph().load_edges(pl.read_csv(path), time="time", src="source", dst="target")
    )[1]


def _run_with_peak_memory(run_case: Callable[[], float]) -> tuple[float, int]:
    seconds = run_case()
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return seconds, int(peak.split()[1]) >> 10


def measure_case(case: str, store: str, row_count: int, run_case: Callable[[], float]) -> tuple[object, ...]:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        seconds, megabytes = executor.submit(_run_with_peak_memory, run_case).result()
    return case, store, f"{row_count:,}", seconds, f"{round(row_count / seconds, -3):,.0f}", megabytes


def measure_cases(directory: Path, server: PostgreSQL, row_count: int) -> Iterator[tuple[object, ...]]:
    def create_sqlite() -> str:
        for stale_file in directory.glob("net.db*"):
            stale_file.unlink()
        return str(directory / "net.db")

    stores = {"SQLite": create_sqlite, "PostgreSQL": server.create_database}
    for case, text in (("integer ids, epoch seconds", False), ("text ids, ISO times", True)):
        path = write_file(directory / "in.csv", generate_chunks(row_count, text=text))
        for store, create_database in stores.items():
            url = create_database()
            yield measure_case(case, store, row_count, partial(time_ingest, url, path))
            if not text:
                yield measure_case("the same file again", store, row_count, partial(time_ingest, url, path))
                feed_row_count = row_count // 50
                yield measure_case(
                    f"batches of {SMALL_BATCH_SIZE}",
                    store,
                    feed_row_count,
                    partial(time_small_batches, url, feed_row_count),
                )
        if find_spec("raphtory"):
            yield measure_case(case, "Raphtory", row_count, partial(time_raphtory, path))
    for case, name, count, shuffled in (
        ("not in time order", "in.csv", row_count, True),
        ("Parquet", "in.parquet", row_count, False),
        ("JSON Lines", "in.jsonl", row_count // 2, False),
        ("ten times the rows", "in.csv", 10 * row_count, False),
    ):
        path = write_file(directory / name, generate_chunks(count, shuffled=shuffled))
        yield measure_case(case, "SQLite", count, partial(time_ingest, create_sqlite(), path))


def main() -> None:
    row_count = 200_000 if create_parser(__doc__).parse_args().quick else 10_000_000
    with tempfile.TemporaryDirectory() as directory, PostgreSQL(fsync=True) as server:
        print_table(
            ("input", "into", "rows", "seconds", "rows a second", "MB"),
            measure_cases(Path(directory), server, row_count),
        )


if __name__ == "__main__":
    main()
