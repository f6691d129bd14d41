"""The job table, the source of truth for background work. Broker messages only carry job ids."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from anabranch.storage.schema.analyses import UNFINISHED, analyses, jobs
from anabranch.storage.schema.columns import get_utc_now
from anabranch.storage.schema.networks import networks

MAX_RETAINED_JOBS = 100


class Job(NamedTuple):
    id: int
    analysis_id: int
    status: str
    phase: str
    step: int | None
    plan: dict[str, Any] | None
    ahead: int | None
    done: int
    total: int
    attempts: int
    claim: str | None
    holder: str | None
    due_at: datetime
    error: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def is_finished(self) -> bool:
        return self.status not in ("queued", "running")


_COLUMNS = jobs.c[Job._fields]
_HAS_ID = jobs.c.id == sa.bindparam("job_id")
_BY_ID = sa.select(*_COLUMNS).where(_HAS_ID)
_FENCED_UPDATE = jobs.update().where(_HAS_ID, jobs.c.claim == sa.bindparam("expected_claim"))
_IS_CLAIMABLE = sa.and_(UNFINISHED, sa.or_(jobs.c.claim.is_(None), jobs.c.due_at <= sa.bindparam("now")))
_CLAIM = (
    jobs.update()
    .where(_HAS_ID, _IS_CLAIMABLE)
    .values(status="running", attempts=jobs.c.attempts + 1)
    .returning(*_COLUMNS)
)


def find_job(connection: sa.Connection, job_id: int) -> Job | None:
    return _fetch_job(connection, _BY_ID, job_id=job_id)


def find_unfinished_job(connection: sa.Connection, analysis_id: int) -> Job | None:
    return _fetch_job(connection, sa.select(*_COLUMNS).where(jobs.c.analysis_id == analysis_id, UNFINISHED))


def list_unfinished_job_ids(connection: sa.Connection) -> Sequence[int]:
    return connection.scalars(sa.select(jobs.c.id).where(UNFINISHED).order_by(jobs.c.id)).all()


def list_claimable_jobs(connection: sa.Connection) -> list[Job]:
    """Return the unfinished jobs that have no claim or an expired lease, oldest first."""
    query = sa.select(*_COLUMNS).where(_IS_CLAIMABLE).order_by(jobs.c.id)
    return [Job(*row) for row in connection.execute(query, {"now": get_utc_now()})]


def list_recent_jobs(
    connection: sa.Connection, analysis_ids: Sequence[int] | None, limit: int, status: str | None = None
) -> list[Job]:
    query = sa.select(*_COLUMNS).order_by(jobs.c.id.desc()).limit(limit)
    if status:
        query = query.where(jobs.c.status == status)
    if analysis_ids is not None:
        query = query.where(jobs.c.analysis_id.in_(analysis_ids))
    return [Job(*row) for row in connection.execute(query)]


def create_job(connection: sa.Connection, analysis_id: int, due_at: datetime) -> Job:
    """The caller holds the analysis's lock, and has checked that it has no unfinished job."""
    values = {"analysis_id": analysis_id, "status": "queued", "phase": "plan", "due_at": due_at}
    return Job(*connection.execute(jobs.insert().returning(*_COLUMNS), values).one())


def claim_job(connection: sa.Connection, job_id: int, holder: str, lease: timedelta) -> Job | None:
    """Claim a job under a new fencing token. Return None unless it is unclaimed or its lease has expired."""
    now, token = get_utc_now(), secrets.token_hex(8)
    return _fetch_job(
        connection, _CLAIM, job_id=job_id, now=now, claim=token, holder=holder, due_at=now + lease
    )


def update_claimed_job(connection: sa.Connection, job: Job, **values: Any) -> bool:
    """Apply a fenced update. Return False, with no change, if `job.claim` is no longer the job's claim."""
    parameters = {"job_id": job.id, "expected_claim": job.claim, **values}
    return connection.execute(_FENCED_UPDATE, parameters).rowcount == 1


def update_job_if_status(
    connection: sa.Connection, job_id: int, statuses: Sequence[str], **values: Any
) -> bool:
    """Update a job and revoke its claim. Return False, with no change, unless it has one of `statuses`."""
    update = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(statuses))
    return connection.execute(update.values(claim=None, holder=None, attempts=0, **values)).rowcount == 1


def reset_plans(connection: sa.Connection, analysis_id: int) -> None:
    """Return every resumable job of the analysis to the planning phase."""
    update = jobs.update().where(jobs.c.analysis_id == analysis_id, jobs.c.status != "done")
    connection.execute(update.values(phase="plan", plan=None, ahead=None, claim=None, attempts=0))


def release_overdue_jobs(connection: sa.Connection, next_due: datetime) -> Sequence[int]:
    """Release the jobs whose message or worker timed out, defer them to `next_due`, and return their ids."""
    update = jobs.update().where(UNFINISHED, jobs.c.due_at <= get_utc_now())
    update = update.values(claim=None, holder=None, due_at=next_due)
    return connection.scalars(update.returning(jobs.c.id)).all()


def has_overdue_jobs(connection: sa.Connection) -> bool:
    query = sa.select(jobs.c.id).where(UNFINISHED, jobs.c.due_at <= get_utc_now()).limit(1)
    return connection.scalar(query) is not None


def list_stale_analysis_ids(
    connection: sa.Connection, refreshed_before: datetime, network_id: int | None
) -> Sequence[int]:
    """Return the stale, unpaused analyses with no unfinished job and no refresh after `refreshed_before`."""
    is_stale = sa.or_(
        analyses.c.revision < networks.c.revision,
        analyses.c.recompute_from.is_not(None),
        analyses.c.closes_at <= get_utc_now(),
    )
    is_idle = ~sa.exists().where(jobs.c.analysis_id == analyses.c.id, UNFINISHED)
    is_due = sa.or_(analyses.c.refreshed_at.is_(None), analyses.c.refreshed_at <= refreshed_before)
    query = sa.select(analyses.c.id).join(networks).where(is_stale, is_idle, is_due, ~analyses.c.paused)
    return connection.scalars(query if network_id is None else query.where(networks.c.id == network_id)).all()


def claim_prefetch_step(connection: sa.Connection, job: Job, step: int) -> bool:
    """Compare and swap the job's `ahead` from `job.ahead` to `step`, and return whether that succeeded."""
    update = jobs.update().where(jobs.c.id == job.id, UNFINISHED, jobs.c.ahead == job.ahead)
    return connection.execute(update.values(ahead=step)).rowcount == 1


def lock_job(connection: sa.Connection, job_id: int) -> Job | None:
    return _fetch_job(connection, _BY_ID.with_for_update(key_share=True), job_id=job_id)


def delete_old_jobs(connection: sa.Connection, analysis_id: int) -> None:
    """Delete all but the analysis's newest MAX_RETAINED_JOBS jobs."""
    of_analysis = jobs.c.analysis_id == analysis_id
    ids = sa.select(jobs.c.id).where(of_analysis).order_by(jobs.c.id.desc())
    max_deleted_id = ids.offset(MAX_RETAINED_JOBS).limit(1).correlate(None).scalar_subquery()
    connection.execute(jobs.delete().where(of_analysis, jobs.c.id <= max_deleted_id))


def _fetch_job(connection: sa.Connection, query: sa.Executable, **parameters: Any) -> Job | None:
    row = connection.execute(query, parameters).first()
    return Job(*row) if row else None
