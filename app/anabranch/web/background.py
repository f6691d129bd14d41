"""Execute jobs for a server that has no broker.

Jobs run in a child process, so they never hold the GIL while a query waits for it, and a job that runs out of
memory does not terminate the server.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from anabranch.jobs import broker, maintenance
from anabranch.jobs.local_runner import LocalRunner
from anabranch.storage.database import Database, UnavailableError

POLL_INTERVAL_SECONDS = 0.25
RETRY_DELAY_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def supervise_job_process(database: Database) -> Iterator[None]:
    """Keep a job process running while the context is open, unless a broker is configured.

    A byte on the child's standard input wakes it. It exits when that pipe closes, so it cannot outlive the
    server.
    """
    if broker.get_broker_url():
        yield
        return
    stop_event, (read_fd, write_fd) = threading.Event(), os.pipe()
    environment = os.environ | {"ANABRANCH_DB": database.url.render_as_string(hide_password=False)}

    def restart_until_stopped() -> None:
        while not stop_event.is_set():
            subprocess.run([sys.executable, "-P", "-m", __name__], stdin=read_fd, env=environment)
            stop_event.wait(RETRY_DELAY_SECONDS)

    supervisor = threading.Thread(target=restart_until_stopped, daemon=True)
    supervisor.start()
    broker.wake_callbacks.append(wake_child := partial(os.write, write_fd, b"."))
    try:
        yield
    finally:
        stop_event.set()
        broker.wake_callbacks.remove(wake_child)
        os.close(write_fd)
        supervisor.join(RETRY_DELAY_SECONDS)
        os.close(read_fd)


def run_job_loop(database: Database, wait_for_work: Callable[[float], bool | None]) -> None:
    """Poll for jobs until `wait_for_work(timeout_seconds)` returns true."""
    with closing(LocalRunner(database)) as runner:
        while not wait_for_work(POLL_INTERVAL_SECONDS):
            try:
                runner.start_jobs()
            except Exception as error:
                log.error("Cannot start jobs: %s", error, exc_info=not isinstance(error, UnavailableError))
                wait_for_work(RETRY_DELAY_SECONDS)


def _main() -> None:
    """Run the job loop. On exit, a job resumes from its last step once its lease expires, as after a crash.

    Raising KeyboardInterrupt instead is unsafe: library code can swallow it, or turn it into a job failure.
    """
    wake_event = threading.Event()

    def wait_for_work(seconds: float) -> None:
        wake_event.wait(seconds)
        wake_event.clear()

    def read_wake_pipe() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            wake_event.set()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=read_wake_pipe, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)  # Queries have priority.
    database = Database()
    maintenance.start_purge_thread(database, threading.Event())
    run_job_loop(database, wait_for_work)


if __name__ == "__main__":
    _main()
