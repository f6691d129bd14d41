"""Real workers on a PostgreSQL and a Redis of their own, with fault injection."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import pytest

from anabranch.storage import analyses, jobs
from anabranch.storage.database import UnavailableError, open_database
from tests.support.servers import PostgreSQL, Redis, wait_until

ANABRANCH = [sys.executable, "-m", "anabranch"]
CELERY = [sys.executable, "-m", "celery", "-A", "anabranch.workers"]


class Cluster:
    def __init__(self, postgresql, redis, database):
        self.postgresql, self.redis, self.database = postgresql, redis, database
        self.log = redis.directory / "workers.log"
        self.workers = []

    def start_worker(self, program=ANABRANCH):
        with self.log.open("ab") as log:
            command = [*program, "worker", "--concurrency", "1"]
            self.workers.append(subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True))

    def kill_worker(self, worker):
        """With its child, which shares the process group that it was started in."""
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()
        self.workers.remove(worker)

    def kill_workers(self):
        for worker in list(self.workers):
            self.kill_worker(worker)

    def get_job(self, job_id):
        with self.database.read() as connection:
            return jobs.find_job(connection, job_id)

    def find_worker(self, job):
        """The worker whose child holds a job, if one does."""
        with suppress(ProcessLookupError):
            group = job.claim and os.getpgid(int(job.holder.rpartition(":")[2]))
            return next((worker for worker in self.workers if worker.pid == group), None)
        return None

    def wait_until_idle(self, seconds=90, pause=0.05):
        """Wait until every analysis is up to date."""

        def is_caught_up():
            with suppress(UnavailableError), self.database.read() as connection:
                assert not (failed := jobs.list_recent_jobs(connection, None, 1, "failed")), failed[0].error
                behind = any(each.is_stale for each in analyses.list_analyses(connection, None))
                return not behind and not jobs.list_unfinished_job_ids(connection)

        try:
            wait_until(is_caught_up, seconds, "the workers to catch up", pause)
        except AssertionError as error:
            error.add_note(self.log.read_text()[-4000:])
            raise


@contextmanager
def start_cluster(lease=None, *, fsync=False):
    """While it lasts, this process and those that it starts use its database and its broker."""
    with ExitStack() as stack:
        postgresql, redis = stack.enter_context(PostgreSQL(fsync=fsync)), stack.enter_context(Redis())
        url = postgresql.create_database()
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in {"DB": url, "BROKER": redis.url, "LEASE": lease or ""}.items():
            patch.setenv(f"ANABRANCH_{name}", str(value))
        running = Cluster(postgresql, redis, stack.enter_context(open_database(url)))
        stack.callback(running.kill_workers)
        yield running
