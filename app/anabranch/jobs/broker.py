"""The message broker. A message contains only a job id, so a lost or duplicate message is harmless."""

import logging
import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from anabranch.errors import AnabranchError, BadInputError

if TYPE_CHECKING:
    from celery import Celery

ADVANCE_TASK, ASSIST_TASK = "anabranch.advance", "anabranch.assist"

log = logging.getLogger(__name__)
wake_callbacks: list[Callable[[], object]] = []
"""Called for a new job if there is no broker, so that a local runner starts it before its next poll."""


def get_broker_url() -> str | None:
    return os.environ.get("ANABRANCH_BROKER") or None


def load_celery_app(url: str | None) -> Celery:
    if not url or not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise BadInputError("Set ANABRANCH_BROKER to a Redis URL, such as redis://localhost:6379/0.")
    try:
        from anabranch.jobs.celery_app import create_celery_app
    except ImportError:
        raise AnabranchError("Workers need Anabranch's `server` extra: pip install '.[server]'.") from None
    return create_celery_app(url)


def publish_job(job_id: int, task: str = ADVANCE_TASK) -> bool:
    """Send a `task` message for a committed job, and return whether the broker accepted it.

    If it did not, the job stays queued and the sweeper publishes it later.
    """
    if not (url := get_broker_url()):
        for callback in wake_callbacks:
            callback()
        return False
    app = _get_producer_app(url, os.getpid())
    try:
        app.send_task(task, (job_id,))
    except Exception as error:
        app.discard_connections()  # After a failover, they still point to the demoted server.
        _get_producer_app.cache_clear()
        log.warning(
            "Job %d is stored, but publishing it failed (%s). A worker's sweeper will retry.", job_id, error
        )
        return False
    return True


@cache
def _get_producer_app(url: str, _pid: int) -> Celery:
    """Return an app cached by `_pid`, because connections do not survive a fork."""
    return load_celery_app(url)
