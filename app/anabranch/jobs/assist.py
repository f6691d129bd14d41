"""Let an idle worker prepare a later step of a job that another worker has claimed.

Assisting workers move backwards from the last step, so they meet the claim holder once. `jobs.ahead` is the
lowest step that they have taken, or NULL if assistance is off. The holder computes any step that they do not
finish, so they need no lease, and they abandon a step when another job waits for a worker.
"""

from collections.abc import Callable

from anabranch.jobs import leases
from anabranch.jobs.phases.context import JobContext
from anabranch.jobs.phases.detection import prepare_step
from anabranch.jobs.plan import Phase
from anabranch.storage import jobs
from anabranch.storage.database import Database
from anabranch.storage.jobs import Job


def assist_job(database: Database, job_id: int, request_assistant: Callable[[], object]) -> None:
    """Store one step's snapshot and detection, if the method is static.

    `request_assistant` is called if there may be work for another worker.
    """
    with database.read() as connection:
        job = jobs.find_job(connection, job_id)
    if not job or job.is_finished or job.plan is None or job.phase != Phase.FORWARD or job.ahead is None:
        return
    context = JobContext.from_job(database, job)
    if context.method.temporal:  # Each of its steps depends on the previous one.
        return
    plan = context.plan
    with database.read() as connection:
        holder_step = plan.detect_from if job.step is None else job.step
        step = context.network.find_last_nonempty_step(connection, holder_step + 1, job.ahead - 1)
    if step is None:
        return
    with database.write(durable=False) as connection:
        is_claimed = jobs.claim_prefetch_step(connection, job, step)
    request_assistant()
    if not is_claimed:
        return
    with leases.cancel_unless(_create_assist_check(database, job)), context.transaction:
        prepared = prepare_step(context, step)
    if prepared:
        with database.write(durable=False) as connection:
            if _is_in_same_phase(jobs.lock_job(connection, job_id), job):
                for write in prepared.writes:
                    write(connection)


def _create_assist_check(database: Database, job: Job) -> Callable[[], bool]:
    """Return a check that fails once `job` changes phase, or another job waits through two checks."""
    previously_waiting: set[Job] = set()

    def should_assist() -> bool:
        nonlocal previously_waiting
        with database.read() as connection:
            current = jobs.find_job(connection, job.id)
            waiting = {other._replace(plan=None) for other in jobs.list_claimable_jobs(connection)}
        is_blocking_others = any(other.id != job.id for other in waiting & previously_waiting)
        previously_waiting = waiting
        return _is_in_same_phase(current, job) and not is_blocking_others

    return should_assist


def _is_in_same_phase(current: Job | None, job: Job) -> bool:
    return (
        current is not None
        and not current.is_finished
        and (current.plan, current.phase) == (job.plan, job.phase)
    )
