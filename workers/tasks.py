"""The Celery tasks. Each runs one step of a job.

Messages are acknowledged early and never redelivered: the job table tracks leases and attempts.
"""

import logging
import os
from functools import cache, partial
from typing import Any

from anabranch.workers.sweeper import Sweeper
from celery import signals
from celery.utils.sysinfo import cpu_budget

from anabranch.errors import AnabranchError
from anabranch.jobs import broker, scheduler
from anabranch.jobs.plan import Phase
from anabranch.storage.database import Database

log = logging.getLogger(__name__)
CPU_COUNT = cpu_budget().count
"""The cores that CPU affinity and the cgroup's quota leave to this process."""

app = broker.load_celery_app(broker.get_broker_url())
app.conf.update(
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,  # A failover raises READONLY or UNBLOCKED, which are channel errors.
    worker_concurrency=CPU_COUNT,
    worker_prefetch_multiplier=1,
    worker_disable_prefetch=True,  # A step must not wait behind a long one while another worker is idle.
    worker_enable_remote_control=False,
    worker_pool_start_method="spawn",  # Neither connections nor Polars' threads survive a fork.
    worker_proc_alive_timeout=60,
)
app.steps["worker"].add(Sweeper)


@app.task(name=broker.ADVANCE_TASK)
def advance_job(job_id: int) -> None:
    try:
        job = scheduler.advance_job(_get_database(os.getpid()), job_id)
    except AnabranchError as error:
        log.error("Job %d: %s", job_id, error)
        return
    if job and not job.is_finished:
        broker.publish_job(job_id)
        if job.phase == Phase.FORWARD and job.step is None and job.ahead is not None:
            broker.publish_job(job_id, broker.ASSIST_TASK)
    elif job:
        log.info("Job %d is done.", job_id)


@app.task(name=broker.ASSIST_TASK)
def assist_job(job_id: int) -> None:
    from anabranch.jobs import assist

    try:
        assist.assist_job(
            _get_database(os.getpid()), job_id, partial(broker.publish_job, job_id, broker.ASSIST_TASK)
        )
    except AnabranchError as error:  # The claim holder will get the same error, and store it.
        log.info("Job %d: %s", job_id, error)


@signals.worker_init.connect
def _limit_thread_counts(sender: Any, **_: Any) -> None:
    """Divide the cores among the child processes, each of which would otherwise start a thread per core."""
    process_count = sender.concurrency if isinstance(sender.concurrency, int) else CPU_COUNT
    for name in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ.setdefault(name, str(max(1, CPU_COUNT // process_count)))


@signals.after_setup_logger.connect
def _silence_task_logs(**_: Any) -> None:
    for name in ("celery.app.trace", "celery.worker.strategy"):
        logging.getLogger(name).setLevel(logging.WARNING)


@cache
def _get_database(_pid: int) -> Database:
    """Return a `Database` cached by `_pid`, so that no pool type shares one between processes."""
    return Database()
