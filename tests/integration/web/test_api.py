import csv
import gzip
import io
import signal
from datetime import UTC, datetime

from prometheus_client.parser import text_string_to_metric_families

from anabranch.jobs import scheduler
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.catalog import load_operations
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage.database import Database
from tests.support.servers import wait_until
from tests.support.web import API, LEFT, RIGHT, build_timed_cliques, format_csv, start_server, wait_for_job

CHAT, DEMO = f"{API}/networks/chat", f"{API}/networks/demo"


def count_interactions(client):
    return {row["network"]: row["interactions"] for row in client.get(f"{API}/networks").json()["rows"]}


def test_feed_reports_events_of_ingested_and_retracted_batches(serving, database):
    client = serving(database)
    assert client.post(f"{CHAT}/ingest", json=build_timed_cliques((1, 2, 3))).json()["added"] == 168
    started = client.post(f"{CHAT}/analyze", json={"window": 1, "method": "louvain"})
    assert started.status_code == 202
    assert wait_for_job(client, started.json()["job"])["status"] == "done"
    community = client.get(f"{CHAT}/where", params={"node": "a0"}).json()["rows"][0]["community"]
    members = client.get(f"{CHAT}/members", params={"community": community}).json()["rows"]
    assert sorted(row["node"] for row in members) == LEFT

    def read_feed(version, cursor):
        wait_until(lambda: client.get(f"{CHAT}/versions").json()["version"] == version, what="a version")
        feed = client.get(f"{CHAT}/feed", params={"cursor": cursor}).json()
        return [(row["action"], row["kind"]) for row in feed["rows"]], feed["facts"]["cursor"]

    _, cursor = read_feed(1, 0)
    client.post(f"{CHAT}/ingest", json=build_timed_cliques((4, 5, 6), [LEFT + RIGHT]))
    entries, cursor = read_feed(2, cursor)
    assert entries == [("added", "merge")]
    assert client.post(f"{CHAT}/retract", json={"batch": 2}).status_code == 200
    assert read_feed(3, cursor)[0] == [("withdrawn", "merge")]


def test_batches_are_deduplicated_only_by_idempotency_key(serving, database):
    client, batch, key = serving(database), build_timed_cliques((1,)), {"Idempotency-Key": "first"}
    first, replay = (client.post(f"{CHAT}/ingest", json=batch, headers=key) for _ in range(2))
    assert (first.status_code, replay.status_code) == (201, 200)
    assert (replay.json()["batch"], replay.json()["replayed"]) == (1, True)
    assert client.post(f"{CHAT}/ingest", json=build_timed_cliques((2,)), headers=key).status_code == 409
    assert count_interactions(client) == {"chat": 56}
    client.post(f"{CHAT}/ingest", json=batch)
    assert count_interactions(client) == {"chat": 112}


def test_rows_are_deduplicated_by_id(serving, database):
    client = serving(database)
    with_id = [{"source": "007", "target": 12345678901234567890, "time": 1, "id": "m1"}]
    assert [client.post(f"{CHAT}/ingest", json=with_id).json()["added"] for _ in range(2)] == [1, 0]


def test_uploaded_file_can_be_previewed_ingested_and_analyzed(serving, sqlite):
    client = serving(sqlite)
    files = {"files": ("log.csv.gz", gzip.compress(format_csv(build_timed_cliques()).encode()))}
    assert client.post(f"{API}/preview", files=files).json()["nodes"] == 16
    assert count_interactions(client) == {}
    for _ in range(2):
        client.post(f"{CHAT}/ingest/files", files=files, headers={"Idempotency-Key": "k"}).raise_for_status()
    roles = {"files": ("roles.csv", "node,role\na0,chair\n")}
    client.post(f"{CHAT}/attributes", files=roles).raise_for_status()
    assert [row["attribute"] for row in client.get(f"{CHAT}/attributes").json()] == ["role"]
    started = client.post(f"{API}/run", files=files, params={"method": "louvain"}).json()
    assert wait_for_job(client, started["job"])["status"] == "done"
    assert count_interactions(client) == {"chat": 168, "log": 168}
    rows = list(csv.DictReader(io.StringIO(client.get(f"{API}/networks/log/export").text)))
    assert len(rows) == 48
    assert len({(row["node"][0], row["community"]) for row in rows}) == 2


def test_invalid_batch_error_names_cause_and_stores_nothing(serving, sqlite, tmp_path):
    client, server_side_file = serving(sqlite), tmp_path / "private.csv"
    server_side_file.write_text(format_csv(build_timed_cliques()))
    for body, cause in [
        ("[{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "list of interactions"),
        (f'["{server_side_file}"]', "list of interactions"),
        (f'"{server_side_file}"', "list of interactions"),
        ('[{"source": "a", "target": "b", "time": 1}, {"source": "a", "time": 2}]', "2"),
        ('[{"source": "a", "target": "b", "time": 1, "weight": NaN}]', "weight"),
    ]:
        response = client.post(f"{CHAT}/ingest", content=body, headers={"content-type": "application/json"})
        assert (response.status_code, cause in response.json()["error"]) == (400, True), response.text
    assert client.post(f"{CHAT}/ingest", content="a,b").status_code == 415
    assert count_interactions(client) == {}


def test_failed_job_reports_error_and_can_be_retried(serving, sqlite):
    client = serving(sqlite)
    ring = [{"source": node, "target": node + 1, "time": 1} for node in range(20_000)]
    client.post(f"{CHAT}/ingest", json=ring)
    job = client.post(f"{CHAT}/analyze", json={"method": "girvan-newman"}).json()["job"]
    assert "girvan-newman handles up to" in wait_for_job(client, job)["error"]
    assert client.post(f"{API}/retry", json={"job": job}).status_code == 200
    assert wait_for_job(client, job)["status"] == "failed"


def test_job_stops_with_server_and_resumes_on_restart(sqlite, monkeypatch):
    monkeypatch.setenv("ANABRANCH_LEASE", "1")
    ingest_batch(sqlite, "chat", build_timed_cliques(range(1000)))
    job = analyze_network(sqlite, "chat", AnalysisOptions(window="1", method="louvain"), wait=False).job

    def get_job():
        with sqlite.read() as connection:
            return scheduler.get_job(connection, job)

    for stop_signal in (signal.SIGINT, signal.SIGKILL):
        completed_steps = get_job().done
        with start_server(sqlite, stop=stop_signal):
            wait_until(
                lambda completed_steps=completed_steps: get_job().done > completed_steps, what="a step"
            )
        wait_until(lambda: get_job().due_at < datetime.now(UTC), 10, "the lease to run out")
        assert not get_job().is_finished


def test_every_operation_has_a_route(client):
    paths = client.get(f"{API}/openapi.json").json()["paths"]
    assert {path.rpartition("/")[2] for path in paths} >= set(load_operations())


def test_routes_return_same_result_as_service(client, story):
    for name, arguments in [
        ("events", {}),
        ("communities", {"at": "2024-02-01"}),
        ("members", {"community": 1}),
    ]:
        expected = load_operations()[name].execute(story, network="demo", limit=100, **arguments).to_json()
        assert client.get(f"{DEMO}/{name}", params=arguments).json() == expected
        assert expected["rows"]


def test_paginated_rows_equal_unpaginated_rows(client):
    all_rows, pages, offset = client.get(f"{DEMO}/nodes", params={"limit": 10_000}).json()["rows"], [], 0
    while offset is not None:
        page = client.get(f"{DEMO}/nodes", params={"offset": offset}).json()
        pages.append(page["rows"])
        offset = page["next_offset"]
    assert [len(page) for page in pages] == [100, 50]
    assert pages[0] + pages[1] == all_rows


def test_error_responses_name_their_cause(client):
    for path, status, cause in [
        (f"{API}/networks/nobody/events", 404, "nobody"),
        (f"{DEMO}/history", 422, "node"),
        (f"{DEMO}/history?node=nobody", 404, "nobody"),
        (f"{DEMO}/history?node=a%00", 400, "NUL"),
        (f"{DEMO}/events?verison=1", 422, "verison"),
        (f"{DEMO}/events?version=9", 404, "version 9"),
        (f"{DEMO}/events?limit=10001", 422, "limit"),
        (f"{DEMO}/communities?at=soon", 400, "soon"),
        (f"{DEMO}/export?format=graphml", 400, "one step"),
        (f"{DEMO}/figures/dendrogram.svg", 400, "no dendrogram"),
        (f"{DEMO}/name?community=1&name=x", 405, "Method"),
    ]:
        response = client.get(path)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text


def test_metrics_count_requests_and_jobs(client):
    for network in ("demo", "demo", "secret"):
        client.get(f"{API}/networks/{network}/events")
    text = client.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["anabranch_request_seconds_count", "GET", "events", "200"] == 2
    assert values["anabranch_jobs", "done"] == 1
    assert values["anabranch_analysis_version", "dirichlet-1w", "demo"] == 1
    assert "secret" not in text
    assert client.get("/readyz").status_code == 200


def test_server_with_corrupt_database_is_healthy_but_not_ready(serving, tmp_path):
    corrupt_file = tmp_path / "damaged.db"
    corrupt_file.write_text("not a database" * 100)
    client = serving(Database(corrupt_file))
    assert [client.get(path).status_code for path in ("/healthz", "/readyz", f"{API}/networks")] == [
        200,
        503,
        503,
    ]
    assert "damaged" not in client.get("/readyz").text
    assert "anabranch_database_up 0.0" in client.get("/metrics").text
