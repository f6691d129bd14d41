"""Create, run, await, cancel and retry jobs.

With a broker, workers run one step for each message. Without one, the process that waits for a job runs it.
"""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from anabranch.errors import AnabranchError, BadInputError, NotFoundError
from anabranch.jobs import broker, leases
from anabranch.jobs.concurrency import DEFAULT_CONCURRENCY, Concurrency
from anabranch.storage import analyses, jobs
from anabranch.storage.analyses import Analysis
from anabranch.storage.database import Database, UnavailableError
from anabranch.storage.jobs import Job
from anabranch.storage.schema.columns import get_utc_now

type ProgressCallback = Callable[[Job], None]

MAX_ATTEMPTS = 5
MIN_JOB_INTERVAL = timedelta(seconds=1)
"""The delay between the jobs of an analysis, so that a steady feed does not create a job for every batch."""
OUTAGE_TIMEOUT_SECONDS = 60


class JobError(AnabranchError):
    """An awaited job failed or was cancelled."""


def ensure_job(connection: sa.Connection, analysis_id: int) -> Job | None:
    """Return the analysis's unfinished job, creating one if it is stale. Publish the job after the commit."""
    analysis = analyses.lock_analysis(connection, analysis_id)
    if (job := jobs.find_unfinished_job(connection, analysis_id)) or not analysis.is_stale:
        return job
    return jobs.create_job(connection, analysis_id, leases.compute_lease_expiry())


def schedule_updates(database: Database, network_id: int) -> None:
    """Create and publish jobs for the network's stale analyses, if there is a broker."""
    if broker.get_broker_url():
        with suppress(UnavailableError):  # The change is stored, and the sweeper will schedule it.
            for job_id in _create_due_jobs(database, network_id):
                broker.publish_job(job_id)


def sweep_jobs(database: Database) -> list[int]:
    """Return the ids of the jobs to publish: overdue jobs, and new jobs for stale analyses."""
    with database.read() as connection:
        has_overdue_jobs = jobs.has_overdue_jobs(connection)
    overdue_ids: list[int] = []
    if has_overdue_jobs:
        with database.write(durable=False) as connection:
            overdue_ids += jobs.release_overdue_jobs(connection, leases.compute_lease_expiry())
    return overdue_ids + _create_due_jobs(database, None)


def advance_job(
    database: Database,
    job_id: int,
    *,
    run_to_completion: bool = False,
    on_progress: ProgressCallback | None = None,
    concurrency: Concurrency = DEFAULT_CONCURRENCY,
) -> Job | None:
    """Claim a job and run its next step, or all remaining steps with `run_to_completion`.

    Return None if the job could not be claimed or the claim was lost. An error is stored in the job's row and
    raised again.
    """
    if not (job := leases.claim_job(database, job_id)):
        return None
    if not run_to_completion:  # Another process may run the next step.
        concurrency = concurrency._replace(prefetch=False)
    try:
        with leases.hold_claim(database, job):
            if job.attempts > MAX_ATTEMPTS:
                raise JobError(
                    job.error
                    or f"Its worker stopped responding {MAX_ATTEMPTS} times. It may have run out of memory."
                )
            from anabranch.jobs.executor import JobExecutor

            with closing(JobExecutor(database, concurrency)) as executor:
                while updated_job := executor.execute_step(job, keep_claim=run_to_completion):
                    job = updated_job
                    if on_progress:
                        on_progress(job)
                    if job.claim is None:
                        return job
                return None
    except BaseException as error:
        with suppress(UnavailableError):  # The lease then expires, which also releases the job.
            had_claim = _record_failure(database, job, error, is_last_attempt=run_to_completion)
            if not had_claim and isinstance(error, Exception):
                return None  # The job was replanned or claimed by another process, which caused the error.
        raise


def wait_for_job(
    database: Database,
    job_id: int,
    on_progress: ProgressCallback | None = None,
    concurrency: Concurrency = DEFAULT_CONCURRENCY,
) -> Job:
    """Return a job once it is done, running it here with `concurrency` if there is no broker.

    Raise `JobError` if it fails or is cancelled.
    """
    poll_interval = 0.01
    while not (job := _get_job_with_retry(database, job_id)).is_finished:
        if on_progress:
            on_progress(job)
        if not broker.get_broker_url():
            if leases.is_holder_dead(job):
                with database.write(durable=False) as connection:
                    jobs.update_claimed_job(connection, job, claim=None)
            if advance_job(
                database, job_id, run_to_completion=True, on_progress=on_progress, concurrency=concurrency
            ):
                continue
        time.sleep(poll_interval := min(0.25, poll_interval * 1.2))
    if job.status == "failed":
        raise JobError(f"Job {job.id} failed: {job.error} Resume it with `anabranch retry {job.id}`.")
    if job.status == "cancelled":
        raise JobError(f"Job {job.id} was cancelled. Resume it with `anabranch retry {job.id}`.")
    return job


def wait_until_current(database: Database, job: Job, on_progress: ProgressCallback | None = None) -> Job:
    """Wait until the analysis covers the data that existed when `ensure_job` returned `job`."""
    finished_job = wait_for_job(database, job.id, on_progress)
    if job.status == "queued" and job.plan is None:
        return finished_job
    # The job had already started, so its plan may exclude the latest data.
    with database.write() as connection:
        next_job = ensure_job(connection, job.analysis_id)
    if not next_job:
        return finished_job
    broker.publish_job(next_job.id)
    return wait_for_job(database, next_job.id, on_progress)


def find_claimable_jobs(database: Database, min_interval: timedelta) -> list[tuple[Job, Analysis]]:
    """Create the jobs that are due, and return those without a valid claim, oldest first."""
    _create_due_jobs(database, None, min_interval)
    with database.read() as connection:
        return [
            (job, analyses.get_analysis(connection, job.analysis_id))
            for job in jobs.list_claimable_jobs(connection)
        ]


def get_job(connection: sa.Connection, job_id: int) -> Job:
    if 0 < job_id < 2**63 and (job := jobs.find_job(connection, job_id)):
        return job
    raise NotFoundError(f"There is no job {job_id}. List them with `anabranch jobs`.")


def cancel_job(database: Database, job_id: int) -> Job:
    """Stop a job, and pause its analysis until the job is retried or `analyze` is called again."""
    with database.write() as connection:
        job = get_job(connection, job_id)
        if not jobs.update_job_if_status(
            connection, job_id, ("queued", "running"), status="cancelled", finished_at=get_utc_now()
        ):
            raise BadInputError(f"Job {job_id} is {get_job(connection, job_id).status} already.")
        analyses.update_analysis(connection, job.analysis_id, paused=True)
        return get_job(connection, job_id)


def retry_job(database: Database, job_id: int) -> Job:
    """Queue a failed or cancelled job again. It resumes after its last committed step."""
    with database.write() as connection:
        job = get_job(connection, job_id)
        analyses.lock_analysis(connection, job.analysis_id)
        if (latest := jobs.list_recent_jobs(connection, [job.analysis_id], 1)[0]).id != job_id:
            raise BadInputError(f"Job {latest.id} has superseded job {job_id}, and is {latest.status}.")
        columns = {
            "status": "queued",
            "finished_at": None,
            "error": None,
            "due_at": leases.compute_lease_expiry(),
        }
        if not jobs.update_job_if_status(connection, job_id, ("failed", "cancelled"), **columns):
            raise BadInputError(
                f"Job {job_id} is {job.status}. Only a failed or cancelled one can be retried."
            )
        analyses.update_analysis(connection, job.analysis_id, paused=False)
        job = get_job(connection, job_id)
    broker.publish_job(job_id)
    return job


def _create_due_jobs(
    database: Database, network_id: int | None, min_interval: timedelta = MIN_JOB_INTERVAL
) -> list[int]:
    """Create jobs for the stale analyses that were last updated at least `min_interval` ago."""
    with database.read() as connection:
        stale_ids = jobs.list_stale_analysis_ids(connection, get_utc_now() - min_interval, network_id)
    job_ids = []
    for analysis_id in stale_ids:
        # The analysis may have been deleted since it was listed.
        with suppress(NotFoundError), database.write(durable=False) as connection:
            analysis = analyses.lock_analysis(connection, analysis_id)
            if not analysis.paused and (job := ensure_job(connection, analysis_id)):
                job_ids.append(job.id)
    return job_ids


def _record_failure(database: Database, job: Job, error: BaseException, *, is_last_attempt: bool) -> bool:
    """Release `job`, or mark it failed if a retry cannot succeed. Return False if the claim was lost."""
    reason = str(error) if isinstance(error, AnabranchError) else f"{type(error).__name__}: {error}."
    columns: dict[str, Any] = {"claim": None, "holder": None, "error": reason.replace("\0", "")}
    if not isinstance(error, Exception):  # Ctrl-C, or a worker shutdown.
        columns |= {"status": "queued", "attempts": 0, "error": None, "due_at": get_utc_now()}
    elif not isinstance(error, UnavailableError) and (is_last_attempt or isinstance(error, AnabranchError)):
        columns |= {"status": "failed", "finished_at": get_utc_now()}
    else:
        columns |= {"due_at": get_utc_now() + leases.get_lease_duration() * job.attempts / 10}
    with database.write() as connection:
        had_claim = jobs.update_claimed_job(connection, job, **columns)
        if had_claim and columns.get("status") == "failed":
            analyses.update_analysis(connection, job.analysis_id, paused=True)
    return had_claim


def _get_job_with_retry(database: Database, job_id: int) -> Job:
    """Read a job, retrying during a database outage, because workers survive a database restart too."""
    deadline = time.monotonic() + OUTAGE_TIMEOUT_SECONDS
    while True:
        try:
            with database.read() as connection:
                return get_job(connection, job_id)
        except UnavailableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
