"""Measure how far the jobs lag behind the data."""

from datetime import UTC, datetime
from typing import NamedTuple

from anabranch.storage import analyses, job_statistics
from anabranch.storage.database import Database


class Backlog(NamedTuple):
    jobs: dict[str, int]
    oldest: float
    """Seconds since the oldest unfinished job was created."""
    analyses: list[analyses.Analysis]


def measure_backlog(database: Database) -> Backlog:
    with database.read() as connection:
        since = job_statistics.find_oldest_unfinished_time(connection)
        oldest = (datetime.now(UTC) - since).total_seconds() if since else 0
        return Backlog(
            job_statistics.count_jobs_by_status(connection), oldest, analyses.list_analyses(connection, None)
        )
