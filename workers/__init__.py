"""The Celery app and its tasks: `anabranch worker`, or `celery -A anabranch.workers worker`.

Both read ANABRANCH_DB and ANABRANCH_BROKER.
"""

from anabranch.workers.tasks import app

__all__ = ["app"]
