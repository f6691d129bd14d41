"""Publish jobs that have no message: after a lost message, a worker crash, a closed window or new data.

The sweeper is a thread in each worker's main process, so it needs no scheduler and survives a Redis outage.
"""

import logging
import os
import threading
from pathlib import Path
from typing import Any

from celery import bootsteps

from anabranch.errors import AnabranchError
from anabranch.jobs import broker, leases, maintenance, scheduler
from anabranch.storage.database import open_database

log = logging.getLogger(__name__)


class Sweeper(bootsteps.StartStopStep):
    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self._database = open_database(create=False)  # Without a schema, the worker fails at start-up.
        self._interval = min(1.0, leases.get_lease_duration().total_seconds() / 4)
        self._stop_event = threading.Event()

    def start(self, _: Any) -> None:
        threading.Thread(target=self._sweep_until_stopped, daemon=True).start()
        maintenance.start_purge_thread(self._database, self._stop_event)

    def stop(self, _: Any) -> None:
        self._stop_event.set()

    def _sweep_until_stopped(self) -> None:
        while not self._stop_event.is_set():
            try:
                for job_id in scheduler.sweep_jobs(self._database):
                    broker.publish_job(job_id)
                if heartbeat_path := os.environ.get("ANABRANCH_HEARTBEAT"):
                    Path(heartbeat_path).touch()
            except Exception as error:
                log.warning("Job sweep failed: %s", error, exc_info=not isinstance(error, AnabranchError))
            self._stop_event.wait(self._interval)
