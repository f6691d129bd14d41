"""Run the application under Uvicorn."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from anabranch.errors import AnabranchError
from anabranch.storage.database import Database
from anabranch.web.app import create_app
from anabranch.web.background import supervise_job_process
from anabranch.web.rendering import precompile_templates
from anabranch.web.settings import Settings


def run_server(database: Database, settings: Settings, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM.

    `on_ready` is called with the URL once the socket is listening. A `port` of 0 selects a free port.
    """
    app, is_ipv6 = create_app(database, settings), ":" in settings.host
    try:
        listener = socket.create_server(
            (settings.host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise AnabranchError(
            f"Cannot listen on {settings.host}, port {port}: {error.strerror}. Choose another with --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # No access log: URLs contain node names, which `forget` could not erase from it.
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", server_header=False, timeout_graceful_shutdown=10
    )
    precompile_templates()
    url = f"http://{f'[{settings.host}]' if is_ipv6 else settings.host}:{listener.getsockname()[1]}"
    on_ready(f"{url}/?token={settings.secret}" if settings.uses_secret else url)
    # Uvicorn re-raises the signal after its shutdown. Treat SIGTERM like SIGINT, so that cleanup still runs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), supervise_job_process(database):
        uvicorn.Server(config).run([listener])
