"""Batches: one for each ingest. They are numbered from 1 in each network, and deleted only with it.

A batch is live unless it was retracted.
"""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from anabranch.storage.pagination import Page, Select
from anabranch.storage.schema.columns import get_utc_now
from anabranch.storage.schema.networks import batches


class Batch(NamedTuple):
    number: int
    origin: str
    name: str
    fingerprint: str | None
    request_key: str | None
    rows: int
    repeats: int
    skipped: int
    first_time: int | None
    last_time: int | None
    understood: dict[str, Any]  # The serialized read summary.
    created_at: datetime
    retracted_at: datetime | None
    source_digest: str | None


_OF_NETWORK = batches.c.network_id == sa.bindparam("network")
_IS_LIVE = batches.c.retracted_at.is_(None)
_BATCHES = sa.select(*batches.c[Batch._fields]).where(_OF_NETWORK)
_MAX_NUMBER = sa.select(sa.func.max(batches.c.number)).where(_OF_NETWORK)
_BY_REQUEST_KEY = _BATCHES.where(batches.c.request_key == sa.bindparam("key"))
_INSERT = batches.insert()


def get_last_batch_number(connection: sa.Connection, network_id: int) -> int:
    """Return the highest batch number, or 0 if there is no batch."""
    return connection.scalar(_MAX_NUMBER, {"network": network_id}) or 0


def list_live_batch_numbers(connection: sa.Connection, network_id: int) -> list[int]:
    query = sa.select(batches.c.number).where(_OF_NETWORK, _IS_LIVE).order_by(batches.c.number)
    return list(connection.scalars(query, {"network": network_id}))


def find_newest_live_batch(connection: sa.Connection, network_id: int) -> Batch | None:
    query = _BATCHES.where(_IS_LIVE).order_by(batches.c.number.desc()).limit(1)
    return _fetch_batch(connection, query, network=network_id)


def is_feed(connection: sa.Connection, network_id: int) -> bool:
    """Return whether the network's data last came from `ingest`, as opposed to `run`."""
    batch = find_newest_live_batch(connection, network_id) or find_batch(
        connection, network_id, get_last_batch_number(connection, network_id)
    )
    return batch is not None and batch.origin != "run"


def find_batch(connection: sa.Connection, network_id: int, number: int) -> Batch | None:
    if not 0 < number < 2**31:
        return None
    return _fetch_batch(connection, _BATCHES.where(batches.c.number == number), network=network_id)


def find_batch_by_request_key(connection: sa.Connection, network_id: int, request_key: str) -> Batch | None:
    return _fetch_batch(connection, _BY_REQUEST_KEY, network=network_id, key=request_key)


def list_batches(connection: sa.Connection, network_id: int, page: Page | None = None) -> list[Batch]:
    query = (page or Page()).apply_to(_BATCHES.order_by(batches.c.number))
    return [Batch(*row) for row in connection.execute(query, {"network": network_id})]


def count_live_batches(connection: sa.Connection, network_id: int) -> int:
    query = sa.select(sa.func.count()).where(_OF_NETWORK, _IS_LIVE)
    return connection.execute(query, {"network": network_id}).scalar_one()


def add_batch(connection: sa.Connection, network_id: int, number: int, **values: Any) -> None:
    connection.execute(_INSERT, {"network_id": network_id, "number": number, **values})


def mark_retracted(connection: sa.Connection, network_id: int, number: int) -> None:
    """Also release the request key, so that a batch sent again with that key is stored again."""
    _update_batch(connection, network_id, number, retracted_at=get_utc_now(), request_key=None)


def reclassify_duplicates(connection: sa.Connection, network_id: int, number: int, row_count: int) -> None:
    """Record that `row_count` of the batch's duplicates now count as its rows."""
    values = {"rows": batches.c["rows"] + row_count, "repeats": batches.c.repeats - row_count}
    _update_batch(connection, network_id, number, **values)


def _update_batch(connection: sa.Connection, network_id: int, number: int, **values: Any) -> None:
    connection.execute(batches.update().filter_by(network_id=network_id, number=number).values(values))


def _fetch_batch(connection: sa.Connection, query: Select, **parameters: Any) -> Batch | None:
    row = connection.execute(query, parameters).first()
    return Batch(*row) if row else None
