"""Finish purges that failed or were interrupted. Servers and workers do this in the background."""

import logging
import threading

from anabranch.errors import AnabranchError
from anabranch.storage import purging
from anabranch.storage.database import Database

PURGE_INTERVAL_SECONDS = 30

log = logging.getLogger(__name__)


def start_purge_thread(database: Database, stop_event: threading.Event) -> None:
    def purge_until_stopped() -> None:
        while not stop_event.is_set():
            try:
                purging.run_pending_purges(database)
            except Exception as error:
                log.warning("Could not purge: %s", error, exc_info=not isinstance(error, AnabranchError))
            stop_event.wait(PURGE_INTERVAL_SECONDS)

    threading.Thread(target=purge_until_stopped, daemon=True).start()
