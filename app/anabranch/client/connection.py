"""A connection to one database."""

import os
from typing import Self

from anabranch.client.operations import OperationMethods
from anabranch.storage.database import Database, open_database


def connect(url: str | os.PathLike[str] | None = None) -> Client:
    """Open an SQLite file or a PostgreSQL URL; by default ANABRANCH_DB, or else anabranch.db."""
    return Client(open_database(url))


class Client(OperationMethods):
    """Has one method for each operation. A query returns a Polars frame."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def __repr__(self) -> str:
        return f"<Anabranch at {self.database}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()
