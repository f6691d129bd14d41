"""Queries about the status of background jobs."""

from typing import Annotated, Any

from anabranch.errors import BadInputError
from anabranch.jobs import scheduler
from anabranch.service.registry import Cost, Table, query
from anabranch.storage import analyses, jobs, networks
from anabranch.storage.database import Database
from anabranch.storage.job_statistics import JOB_STATUSES

JobArgument = Annotated[int, "The job's number."]
DetachOption = Annotated[bool, "Return at once, without waiting for the work."]

MAX_LISTED_JOBS = 1000
JOB_COLUMNS = (
    *("job", "network", "analysis", "status", "phase", "done", "total", "attempts"),
    *("started", "finished", "error"),
)


@query("jobs", "jobs", cost=Cost.LOOKUP)
def list_jobs(
    database: Database,
    *,
    of: Annotated[str | None, "Only this network's jobs."] = None,
    status: Annotated[str | None, "Only jobs that are queued, running, done, failed or cancelled."] = None,
) -> Table:
    """The latest jobs, newest first, with their progress and the reason for any failure."""
    if status not in (None, *JOB_STATUSES):
        raise BadInputError(f"A job cannot be {status!r}. Choose from: {', '.join(JOB_STATUSES)}.")
    with database.read() as connection:
        network_id = networks.get_network(connection, of).id if of else None
        analyses_by_id = {
            analysis.id: analysis for analysis in analyses.list_analyses(connection, network_id)
        }
        recent_jobs = jobs.list_recent_jobs(
            connection, list(analyses_by_id) if of else None, MAX_LISTED_JOBS, status
        )
    return Table(JOB_COLUMNS, [_build_job_row(job, analyses_by_id[job.analysis_id]) for job in recent_jobs])


@query("job", "jobs", cost=Cost.LOOKUP)
def get_job_status(database: Database, job: JobArgument) -> Table:
    """How far one job has come."""
    return build_job_table(database, job)


def build_job_table(database: Database, job_id: int) -> Table:
    with database.read() as connection:
        job = scheduler.get_job(connection, job_id)
        return Table(JOB_COLUMNS, [_build_job_row(job, analyses.get_analysis(connection, job.analysis_id))])


def _build_job_row(job: jobs.Job, analysis: analyses.Analysis) -> tuple[Any, ...]:
    progress = (job.status, None if job.status == "done" else job.phase, job.done, job.total, job.attempts)
    return job.id, analysis.network, analysis.name, *progress, job.created_at, job.finished_at, job.error
