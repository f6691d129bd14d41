"""A read transaction that begins on first use."""

from contextlib import ExitStack
from typing import Any

import sqlalchemy as sa

from anabranch.storage.database import Database


class LazyReadTransaction:
    """Shared by the reads of a step, because a transaction for each would cost more than a small step.

    It ends with the `with` block, and can then be used again.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._exit_stack = ExitStack()
        self._connection: sa.Connection | None = None

    def get_connection(self) -> sa.Connection:
        if self._connection is None:
            self._connection = self._exit_stack.enter_context(self._database.read())
        return self._connection

    def close(self) -> None:
        """End the transaction. Call this before long computations: an open reader blocks vacuuming."""
        self.__exit__(None, None, None)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception_info: Any) -> None:
        # `Database.read` must see the exception, to translate driver errors.
        self._connection = None
        self._exit_stack.__exit__(*exception_info)
