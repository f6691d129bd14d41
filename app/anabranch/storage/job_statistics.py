"""Aggregates over the job table."""

from datetime import datetime

import sqlalchemy as sa

from anabranch.storage.schema.analyses import UNFINISHED, jobs

JOB_STATUSES = ("queued", "running", "done", "failed", "cancelled")


def count_jobs_by_status(connection: sa.Connection) -> dict[str, int]:
    result = connection.execute(sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status))
    return dict.fromkeys(JOB_STATUSES, 0) | dict(result.all())


def find_oldest_unfinished_time(connection: sa.Connection) -> datetime | None:
    return connection.scalar(sa.select(sa.func.min(jobs.c.created_at)).where(UNFINISHED))
