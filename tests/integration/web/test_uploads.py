"""Upload limits, deduplication and replacement."""

import gzip
import io
import sys

import polars as pl
import pytest

from tests.integration.web.upload_files import (
    build_meeting,
    build_parquet,
    build_recipient_lists,
    build_workbook,
)
from tests.support.web import API, build_timed_cliques, format_csv

INGEST = f"{API}/networks/chat/ingest/files"


@pytest.mark.parametrize("route", [INGEST, f"{API}/run", f"{API}/preview"])
@pytest.mark.parametrize(
    "build_file",
    [
        build_recipient_lists,
        build_meeting,
        lambda: build_parquet(6_000_000),
        lambda: build_parquet(4_000, source="a" * 100_000),
    ],
    ids=["recipients", "meeting", "many rows", "long cells"],
)
def test_small_upload_that_expands_too_far_gets_413(serving, sqlite, route, build_file):
    client = serving(sqlite)
    response = client.post(route, files={"files": ("data", build_file())}, params={"max_group": 10**6})
    assert (response.status_code, "more than 5,000,000 rows" in response.text) == (413, True)
    assert client.get(f"{API}/networks").json()["rows"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory limit.")
@pytest.mark.parametrize(
    "build_file",
    [
        lambda: build_workbook("x" * 30_000, 10_000),
        lambda: gzip.compress(b"[" + b"{}," * 10_000_000 + b"{}]"),
    ],
    ids=["shared strings", "JSON"],
)
def test_upload_that_needs_too_much_memory_gets_413(serving, sqlite, set_tuning, build_file):
    set_tuning(memory_per_uploaded_row=50)
    response = serving(sqlite).post(INGEST, files={"files": ("data", build_file())})
    assert (response.status_code, "MB of memory" in response.text) == (413, True), response.text


def test_ordinary_workbook_and_parquet_lists_pass_the_memory_check(serving, sqlite):
    client, parquet = serving(sqlite), io.BytesIO()
    pl.DataFrame({"source": ["a"], "target": [["b", "c"]]}).write_parquet(parquet)
    for content, expected in [(build_workbook("note", 3), 3), (parquet.getvalue(), 2)]:
        assert client.post(INGEST, files={"files": ("data", content)}).json()["added"] == expected


def test_row_limit_covers_all_files_together_and_attributes(serving, sqlite):
    client = serving(sqlite, max_upload_rows=200)
    file = ("files", ("log.csv", format_csv(build_timed_cliques())))
    assert [client.post(INGEST, files=[file] * count).status_code for count in (2, 1)] == [413, 201]
    table = "node,team\n" + "".join(f"a{number},red\n" for number in range(201))
    assert (
        client.post(f"{API}/networks/chat/attributes", files={"files": ("a.csv", table)}).status_code == 413
    )


def test_overlapping_upload_counts_once_if_append_is_false(serving, sqlite):
    client = serving(sqlite)
    for times, expected in [((1, 2), (112, 0)), ((2, 3), (56, 56))]:
        stored = client.post(
            INGEST,
            files={"files": ("log.csv", format_csv(build_timed_cliques(times)))},
            params={"append": False},
        ).json()
        assert (stored["added"], stored["repeats"]) == expected


def test_run_returns_409_unless_replace_is_set(serving, sqlite):
    def run_upload(times, **options):
        files = {"files": ("export.csv", format_csv(build_timed_cliques(times)))}
        return client.post(f"{API}/run", files=files, params={"method": "louvain", **options})

    client = serving(sqlite)
    assert [run_upload(times).status_code for times in ([1], [2])] == [202, 409]
    assert run_upload([2], replace=True).json()["stored"]["replaced"] == [
        "batch 1 (export.csv, 56 interactions)"
    ]
