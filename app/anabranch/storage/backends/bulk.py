"""Bulk inserts and fetches, inside the caller's transaction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from anabranch.storage.backends import get_backend

MAX_BUFFERED_ROWS = 1 << 15  # Bounds the number of live Python objects.


def insert_columns(connection: sa.Connection, table: sa.Table, columns: Mapping[str, Any]) -> None:
    """Insert `columns`, each a NumPy array, a list, or one value for all rows. NaN is stored as NULL.

    Values go directly to the driver, so they must be numbers, text, bytes or None, and column defaults do
    not apply.
    """
    backend = get_backend(connection.dialect.name)
    row_count = next(len(column) for column in columns.values() if isinstance(column, np.ndarray | list))
    for start in range(0, row_count, MAX_BUFFERED_ROWS):
        stop = min(start + MAX_BUFFERED_ROWS, row_count)
        buffer = {name: _slice_column(column, start, stop) for name, column in columns.items()}
        backend.insert_rows(connection, table, buffer)


def fetch_raw_rows(result: sa.CursorResult[Any]) -> list[Any]:
    """Return the driver's tuples, at a quarter of the cost of SQLAlchemy's rows. Numbers and text only."""
    with result:
        return list(result.cursor.fetchall())


def _slice_column(column: Any, start: int, stop: int) -> list[Any]:
    if isinstance(column, list):
        return column[start:stop]
    if not isinstance(column, np.ndarray):
        return [column] * (stop - start)
    values = column[start:stop]
    if values.dtype.kind == "f" and (is_nan := np.isnan(values)).any():
        values = values.astype(object)
        values[is_nan] = None
    return values.tolist()
