"""Records: named sets of arrays, such as snapshots and method states, stored as blobs."""

from collections.abc import Mapping
from functools import cache
from itertools import groupby

import numpy as np
import sqlalchemy as sa

from anabranch.cancellation import check_cancelled
from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.codecs import pack_arrays, unpack_arrays

PART_BYTES = 4 << 20

type PackedRecords = dict[str, bytes]


def pack_records(**records: Mapping[str, np.ndarray]) -> PackedRecords:
    """Compress `records`, omitting empty ones. Call this before the write transaction begins."""
    return {name: pack_arrays(record) for name, record in records.items() if record}


def write_records(connection: sa.Connection, table: sa.Table, owner_id: int, records: PackedRecords) -> None:
    parts = [
        (name, start // PART_BYTES, memoryview(data)[start : start + PART_BYTES])
        for name, data in records.items()
        for start in range(0, len(data), PART_BYTES)
    ]
    if parts:
        names, indices, data = map(list, zip(*parts, strict=True))
        columns = {"owner_id": owner_id, "name": names, "part": indices, "data": data}
        insert_columns(connection, table, columns)


def read_record(
    connection: sa.Connection, table: sa.Table, owner_id: int, name: str
) -> dict[str, np.ndarray]:
    """Return the record `name`, or an empty one if it was not stored."""
    check_cancelled()
    parts = connection.scalars(_build_parts_query(table), {"owner_id": owner_id, "name": name}).all()
    return unpack_arrays(b"".join(parts)) if parts else {}


def read_records_by_prefix(
    connection: sa.Connection, table: sa.Table, owner_id: int, prefix: str
) -> list[dict[str, np.ndarray]]:
    """Return the records whose name starts with `prefix`, in name order."""
    query = sa.select(table.c.name, table.c.data).where(
        table.c.owner_id == owner_id, table.c.name.startswith(prefix)
    )
    groups = groupby(connection.execute(query.order_by(table.c.name, table.c.part)), lambda row: row.name)
    return [unpack_arrays(b"".join(row.data for row in parts)) for _, parts in groups]


def delete_record(connection: sa.Connection, table: sa.Table, owner_id: int, name: str) -> None:
    connection.execute(table.delete().filter_by(owner_id=owner_id, name=name))


@cache
def _build_parts_query(table: sa.Table) -> sa.Select[bytes]:
    query = sa.select(table.c.data).filter_by(owner_id=sa.bindparam("owner_id"), name=sa.bindparam("name"))
    return query.order_by(table.c.part)
