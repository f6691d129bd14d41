"""Run jobs on a thread pool in this process, for a server that has no broker."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta

from anabranch.errors import AnabranchError
from anabranch.jobs import scheduler
from anabranch.storage.analyses import Analysis
from anabranch.storage.database import Database

MAX_JOBS, MAX_JOBS_PER_NETWORK = 8, 3
RESERVED_JOBS, RESERVED_JOBS_PER_NETWORK = 2, 1
"""The number of those slots that is reserved for default analyses."""

log = logging.getLogger(__name__)


class LocalRunner:
    def __init__(self, database: Database, min_job_interval: timedelta = scheduler.MIN_JOB_INTERVAL) -> None:
        self._database, self._min_job_interval = database, min_job_interval
        self._pool = ThreadPoolExecutor(MAX_JOBS)
        self._running: dict[Future[None], Analysis] = {}

    def start_jobs(self) -> None:
        """Start every waiting job for which there is a free slot, without waiting for it."""
        self._running = {future: analysis for future, analysis in self._running.items() if not future.done()}
        for job, analysis in scheduler.find_claimable_jobs(self._database, self._min_job_interval):
            if self._has_free_slot(analysis):
                self._running[self._pool.submit(self._run_job, job.id)] = analysis

    def close(self) -> None:
        """Wait for the running jobs."""
        self._pool.shutdown()

    def _has_free_slot(self, analysis: Analysis) -> bool:
        running = self._running.values()
        if any(other.id == analysis.id for other in running):
            return False
        free_slots = MAX_JOBS - len(running)
        free_network_slots = MAX_JOBS_PER_NETWORK - sum(
            other.network_id == analysis.network_id for other in running
        )
        if analysis.is_default:
            return free_slots > 0 and free_network_slots > 0
        return free_slots > RESERVED_JOBS and free_network_slots > RESERVED_JOBS_PER_NETWORK

    def _run_job(self, job_id: int) -> None:
        try:
            scheduler.advance_job(self._database, job_id, run_to_completion=True)
        except Exception as error:
            log.error("Job %d failed: %s", job_id, error, exc_info=not isinstance(error, AnabranchError))
