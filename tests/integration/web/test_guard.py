import sqlite3

import httpx2
import pytest

from anabranch.errors import BadInputError, NotFoundError
from anabranch.service.tokens import create_token, revoke_token
from anabranch.web.settings import MAX_JSON_BYTES, Settings
from tests.support.cli import invoke_cli
from tests.support.web import API, build_timed_cliques, format_csv, start_server

NETWORKS, INGEST = f"{API}/networks", f"{API}/networks/chat/ingest"


def build_auth_header(token):
    return {"authorization": f"Bearer {token}"}


def test_only_loopback_host_headers_are_accepted(serving, sqlite):
    client = serving(sqlite, no_auth=True)
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert client.get(NETWORKS, headers={"host": host}).status_code == 200
    for host in ("rebound.example", "localhost.example", "127.0.0.1.example", "[", ""):
        assert client.get(NETWORKS, headers={"host": host}).status_code == 400


def test_cross_origin_and_proxied_requests_are_rejected(serving, sqlite):
    client, files = serving(sqlite, no_auth=True), {"files": ("log.csv", format_csv(build_timed_cliques()))}
    for headers in (
        {"origin": "http://other.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
        {"x-forwarded-for": "192.0.2.1"},
    ):
        assert client.post(f"{INGEST}/files", files=files, headers=headers).status_code == 403
    assert client.get(NETWORKS).json()["rows"] == []
    assert (
        client.get(NETWORKS, headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}).status_code
        == 403
    )
    assert (
        client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}).status_code
        == 200
    )
    assert (
        client.post(f"{INGEST}/files", files=files, headers={"origin": "http://localhost"}).status_code == 201
    )


def test_token_scope_and_revocation_are_enforced(serving, database):
    client = serving(database, host="0.0.0.0")
    reader, writer = create_token(database, "board"), create_token(database, "feed", "write")

    def get_status_codes(token):
        return [
            client.get(NETWORKS, headers=build_auth_header(token)).status_code,
            client.post(INGEST, json=build_timed_cliques(), headers=build_auth_header(token)).status_code,
        ]

    assert (get_status_codes("guess"), get_status_codes(reader), get_status_codes(writer)) == (
        [401, 401],
        [200, 403],
        [200, 201],
    )
    revoke_token(database, "feed")
    assert get_status_codes(writer) == [401, 401]
    with pytest.raises(NotFoundError):
        revoke_token(database, "feed")
    with pytest.raises(BadInputError, match="already"):
        create_token(database, "board")


def test_only_probes_and_static_files_are_public(serving, story):
    client = serving(story, allowed_hosts=("graphs.example",))
    spec = client.get(f"{API}/openapi.json").json()["paths"]
    routes = [(method, path.format(network="demo")) for path in spec for method in spec[path]]
    routes += [("get", path) for path in ("/", "/jobs", "/new", "/networks/demo", "/networks/demo/steps/1")]
    assert [path for method, path in routes if client.request(method, path).status_code != 401] == [
        "/healthz",
        "/readyz",
    ]
    assert client.get("/static/%2e%2e/guard.py").status_code == 404
    assert client.get("/docs", headers={"host": "graphs.example"}).status_code == 200
    assert client.get("/docs", headers={"host": "other.example"}).status_code == 400


def test_sign_in_redirects_only_to_local_paths(serving, sqlite):
    client, token = serving(sqlite, require_tokens=True), create_token(sqlite, "ann")
    for return_url, expected in [
        ("/jobs?a=1", "/jobs?a=1"),
        ("//other.example", "/"),
        ("/\\other.example", "/"),
    ]:
        response = client.post("/sign-in", data={"token": token, "then": return_url}, follow_redirects=False)
        assert response.headers["location"] == expected
    assert "HttpOnly" in response.headers["set-cookie"]
    assert client.get(NETWORKS).status_code == 200
    assert client.post("/sign-out").status_code == 401


def test_body_limit_applies_with_and_without_content_length(serving, sqlite):
    client, json_headers = serving(sqlite, largest_upload=1000), {"content-type": "application/json"}
    response = client.post(f"{INGEST}/files", files={"files": ("log.csv", format_csv(build_timed_cliques()))})
    assert (response.status_code, "1,000 bytes" in response.text) == (413, True)
    assert (
        client.post(INGEST, content=iter([b" " * MAX_JSON_BYTES, b"[]"]), headers=json_headers).status_code
        == 413
    )


def test_server_accepts_cli_token_until_revoked(sqlite):
    def run_tokens_command(*arguments):
        result = invoke_cli("tokens", *arguments, "--db", sqlite)
        return result.stdout + result.stderr

    token = run_tokens_command("create", "feed", "--scope", "write").strip()
    assert "feed" in run_tokens_command("list")
    assert token not in run_tokens_command("list") + "".join(sqlite3.connect(str(sqlite)).iterdump())
    with (
        start_server(sqlite, "--require-tokens") as url,
        httpx2.Client(base_url=url, trust_env=False) as client,
    ):
        assert url.startswith("http://127.0.0.1:")
        assert (
            client.post(INGEST, json=build_timed_cliques(), headers=build_auth_header(token)).status_code
            == 201
        )
        run_tokens_command("revoke", "feed")
        assert client.get(NETWORKS, headers=build_auth_header(token)).status_code == 401


def test_default_server_requires_printed_secret(sqlite):
    with start_server(sqlite) as printed_url:
        url, _, secret = printed_url.partition("/?token=")
        # This is also what nginx's bare proxy_pass sends: a loopback Host, and no forwarding header.
        with httpx2.Client(base_url=url, trust_env=False) as client:
            for query in ({}, {"token": "guess"}):
                assert client.post(INGEST, json=build_timed_cliques(), params=query).status_code == 401
                assert client.get(NETWORKS, params=query).status_code == 401
            assert (
                client.post(INGEST, json=build_timed_cliques(), headers=build_auth_header(secret)).status_code
                == 201
            )
            assert client.get(NETWORKS, params={"token": secret}).status_code == 200
            assert (
                client.get(NETWORKS, headers=build_auth_header(create_token(sqlite, "board"))).status_code
                == 200
            )
            assert client.get(printed_url).headers["location"] == "/"
            assert client.get(NETWORKS).status_code == 200


@pytest.mark.parametrize(
    "exposure", [{"host": "0.0.0.0"}, {"allowed_hosts": ("a.example",)}, {"require_tokens": True}]
)
def test_exposed_server_accepts_neither_the_secret_nor_no_auth(serving, sqlite, exposure):
    assert (
        serving(sqlite, secret="s", **exposure).get(NETWORKS, headers=build_auth_header("s")).status_code
        == 401
    )
    with pytest.raises(BadInputError, match="--no-auth"):
        Settings(no_auth=True, **exposure)
