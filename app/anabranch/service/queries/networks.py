"""Queries about ingested data: networks and their batches."""

from typing import Annotated, Any

from anabranch.service.registry import Cost, Page, Table, query
from anabranch.storage.database import Database

NetworkArgument = Annotated[str, "The network's name."]


@query("networks", "data", cost=Cost.LOOKUP)
def describe_networks(database: Database) -> Table:
    """The networks in the database, with their sizes and time spans."""
    from anabranch.service.ingestion.networks import list_networks

    columns = ("network", "interactions", "nodes", "batches", "time", "first", "last")
    return _build_table(columns, list_networks(database))


@query("batches", "data", cost=Cost.LOOKUP)
def describe_batches(database: Database, network: NetworkArgument, page: Page) -> Table:
    """What each ingest added to a network.

    `repeats` are rows that had come before, and `skipped` the bad rows that were left out.
    """
    from anabranch.service.ingestion.networks import list_batches

    columns = ("batch", "name", "origin", "interactions", "repeats", "skipped", "first", "last")
    return _build_table((*columns, "stored", "retracted"), list_batches(database, network, page))


def _build_table(columns: tuple[str, ...], records: list[dict[str, Any]]) -> Table:
    return Table(columns, [tuple(record[name] for name in columns) for record in records])
