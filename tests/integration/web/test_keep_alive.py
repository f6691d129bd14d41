"""Requests that share a connection do not share a cancellation token."""

import re
import socket
from urllib.parse import urlsplit

import pytest

from anabranch.service.tokens import create_token
from tests.support.web import API, start_server


@pytest.mark.parametrize(
    ("method", "route", "status"), [("GET", "export?what=events", b"200"), ("POST", "analyze", b"202")]
)
def test_request_pipelined_behind_a_download_is_not_cancelled(story, method, route, status):
    token = create_token(story, "client", "write")

    def build_request(request_method, request_route, connection):
        headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\n"
        headers += f"Content-Length: 0\r\nConnection: {connection}"
        return f"{request_method} {API}/networks/demo/{request_route} HTTP/1.1\r\n{headers}\r\n\r\n".encode()

    with start_server(str(story), "--require-tokens") as url:
        address = urlsplit(url)
        with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
            connection.sendall(
                build_request("GET", "export", "keep-alive") + build_request(method, route, "close")
            )
            responses = connection.makefile("rb").read()
    assert re.findall(rb"HTTP/1\.1 (\d+)", responses) == [b"200", status]
