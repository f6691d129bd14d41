"""Commands that cancel and retry jobs."""

from anabranch.jobs import scheduler
from anabranch.service.queries.jobs import DetachOption, JobArgument, build_job_table
from anabranch.service.registry import Cost, Table, command
from anabranch.storage.database import Database


@command("cancel", "jobs", cost=Cost.LOOKUP)
def cancel_job(database: Database, job: JobArgument) -> Table:
    """Stop a job. Its analysis stops following new data until the job is retried or `analyze` is run."""
    return build_job_table(database, scheduler.cancel_job(database, job).id)


@command("retry", "jobs", cost=Cost.LOOKUP)
def retry_job(database: Database, job: JobArgument, *, detach: DetachOption = False) -> Table:
    """Go on with a failed or cancelled job, from its last step."""
    scheduler.retry_job(database, job)
    if not detach:
        scheduler.wait_for_job(database, job)
    return build_job_table(database, job)
