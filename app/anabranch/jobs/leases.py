"""Claims on jobs. A claim is valid while its lease is renewed. After that, anyone may claim the job."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from anabranch.cancellation import CancellationToken, bind_token
from anabranch.errors import BadInputError
from anabranch.storage import jobs
from anabranch.storage.database import Database, UnavailableError
from anabranch.storage.jobs import Job
from anabranch.storage.schema.columns import get_utc_now

DEFAULT_LEASE_SECONDS = 20
POLL_SECONDS = 0.25
"""How often a running step checks whether its job was cancelled."""


def get_lease_duration(attempts: int = 1) -> timedelta:
    """Return ANABRANCH_LEASE, multiplied by 4 for each of the `attempts` after the second.

    An earlier lease may have expired because an overloaded machine delayed the renewal thread.
    """
    text = os.environ.get("ANABRANCH_LEASE") or str(DEFAULT_LEASE_SECONDS)
    with suppress(ValueError):
        if 0.1 <= float(text) <= 86_400:
            return timedelta(seconds=float(text) * 4 ** max(0, attempts - 2))
    raise BadInputError(f"ANABRANCH_LEASE must be a number of seconds from 0.1 to 86400, not {text!r}.")


def compute_lease_expiry(attempts: int = 1) -> datetime:
    return get_utc_now() + get_lease_duration(attempts)


def claim_job(database: Database, job_id: int) -> Job | None:
    """Claim a job for this process. Return None if it is finished or has a valid claim."""
    holder = f"{socket.gethostname()}:{os.getpid()}"
    with database.write(durable=False) as connection:
        job = jobs.claim_job(connection, job_id, holder, get_lease_duration())
        if job and get_lease_duration(job.attempts) > get_lease_duration():
            jobs.update_claimed_job(connection, job, due_at=compute_lease_expiry(job.attempts))
    return job


def is_holder_dead(job: Job) -> bool:
    """Return whether the holder is a local process that has exited. A false positive repeats one step."""
    host, _, pid = (job.holder or "").rpartition(":")
    if job.claim is None or host != socket.gethostname() or os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@contextmanager
def hold_claim(database: Database, job: Job) -> Iterator[None]:
    """Renew the lease of `job` while the block runs, and cancel the block if the claim is lost."""
    renewal_interval = get_lease_duration().total_seconds() / 4
    renewed_at = time.monotonic()

    def renew_and_check_claim() -> bool:
        nonlocal renewed_at
        if time.monotonic() - renewed_at >= renewal_interval:
            renewed_at = time.monotonic()
            with database.write(durable=False) as connection:
                return jobs.update_claimed_job(connection, job, due_at=compute_lease_expiry(job.attempts))
        with database.read() as connection:
            current = jobs.find_job(connection, job.id)
        return current is not None and current.claim == job.claim

    with cancel_unless(renew_and_check_claim, min(POLL_SECONDS, renewal_interval)):
        yield


@contextmanager
def cancel_unless(should_continue: Callable[[], bool], interval: float = POLL_SECONDS) -> Iterator[None]:
    """Call `should_continue` in a thread every `interval` seconds, and cancel the block when it is false."""
    finished = threading.Event()

    def poll_until_finished(token: CancellationToken) -> None:
        while not finished.wait(interval):
            with suppress(UnavailableError):
                if not should_continue():
                    token.cancel("The job was cancelled, deleted or claimed by another process.")
                    return

    with bind_token() as token:
        threading.Thread(target=poll_until_finished, args=(token,), daemon=True).start()
        try:
            yield
        finally:
            finished.set()
