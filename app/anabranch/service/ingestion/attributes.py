"""Store and list node attributes, with which communities can be compared."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa

from anabranch.errors import BadInputError
from anabranch.formatting import format_count
from anabranch.jobs.phases.publication import publish_attribute_version
from anabranch.jobs.scheduler import schedule_updates
from anabranch.readers.attributes import AttributeTable, read_attributes
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.inputs import Inputs, open_inputs
from anabranch.service.erasure.redaction import redact_forgotten_labels
from anabranch.storage import analyses, jobs, networks
from anabranch.storage.database import Database
from anabranch.storage.interactions import attributes, nodes
from anabranch.storage.interactions.changes import ATTRIBUTES_CHANGED, mark_changed
from anabranch.storage.networks import Network


@dataclass(frozen=True)
class AttributeResult:
    network: str
    attributes: list[str]
    nodes: int
    new_nodes: int
    notes: list[str]

    def format_lines(self) -> list[str]:
        node_text = format_count(self.nodes, "node{s}")
        stored = f"Stored {', '.join(self.attributes)} for {node_text} of {self.network}."
        new = f" No interaction names {self.new_nodes:,} of them yet." if self.new_nodes else ""
        return [*self.notes, stored + new]


def add_attributes(
    database: Database,
    network: str,
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    node: str | None = None,
    names: list[str] | None = None,
) -> AttributeResult:
    """Store every column but the node's and the time's. A value replaces the one for that node and time.

    Existing versions keep the values that they were published with. The new values make a new version.
    """
    options = options or ReadOptions()
    with database.read() as connection:
        target = networks.get_network(connection, network)
    with ExitStack() as stack:
        sources = open_inputs(inputs, options, stack)
        tables = [read_attributes(source, options, target.time_kind, node, names) for source in sources]
    labels = pl.concat([table.nodes for table in tables]).unique(maintain_order=True)
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    with database.write() as connection:
        target = networks.lock_network(connection, target.id)
        ids = nodes.register_labels(connection, target, labels.to_list())
        stored_count, new_count = int((ids != nodes.ABSENT).sum()), int((ids >= target.node_count).sum())
        if new_count == len(ids):
            raise BadInputError(
                f"None of the nodes given, such as {labels[0]!r}, is in {network}. "
                "Give their column with --node."
            )
        if _put_tables(connection, target, tables, labels, pl.Series(ids)):
            revision = mark_changed(connection, target.id, 0, -1, ATTRIBUTES_CHANGED)
            networks.update_network(connection, target.id, attribute_revision=revision)
            notes += _publish_versions(connection, networks.get_network_by_id(connection, target.id))
    schedule_updates(database, target.id)
    if stored_count < len(ids):
        notes.append(f"Left out {format_count(len(ids) - stored_count, 'forgotten node{s}')}.")
    stored_names = list(dict.fromkeys(name for table in tables for name in table.values.columns))
    return AttributeResult(network, stored_names, stored_count, new_count, notes)


def list_attributes(database: Database, network: str) -> list[dict[str, Any]]:
    with database.read() as connection:
        target = networks.get_network(connection, network)
        scope = attributes.AttributeScope(connection, target.id, target.revision, target.time_kind)
        rows = attributes.summarize_attributes(scope)
    return [dict(zip(("attribute", "nodes", "values", "changes"), row, strict=True)) for row in rows]


def _put_tables(
    connection: sa.Connection,
    network: Network,
    tables: list[AttributeTable],
    labels: pl.Series,
    ids: pl.Series,
) -> bool:
    """Store `tables` under the network's next revision, and return whether any value changed."""
    has_changed = False
    for table in tables:
        scope = attributes.AttributeScope(
            connection, network.id, network.revision + 1, table.time_kind or network.time_kind
        )
        node_ids = table.nodes.replace_strict(labels, ids)
        since = pl.lit(attributes.ALWAYS, pl.Int64) if table.since is None else table.since
        for values in table.values:
            if network.forgotten:
                distinct_values = values.drop_nulls().unique().to_list()
                values = values.replace(redact_forgotten_labels(connection, network.id, distinct_values))
            rows = pl.select(node_id=node_ids, value=values, since=since).filter(node_ids != nodes.ABSENT)
            has_changed |= attributes.put_values(scope, values.name, rows)
    return has_changed


def _publish_versions(connection: sa.Connection, network: Network) -> list[str]:
    """Publish the new attributes wherever nothing must be recomputed. Return a note on each analysis."""
    notes = []
    for listed in analyses.list_analyses(connection, network.id):
        analysis = analyses.lock_analysis(connection, listed.id)
        # An unfinished or paused job may have written rows under the next version's number.
        is_busy = analysis.paused or jobs.find_unfinished_job(connection, analysis.id) is not None
        if not analysis.version:
            continue
        if is_busy or analysis.settings.reads_attributes:
            notes.append(f"Analysis {analysis.name} shows them after its next update.")
        else:
            number = publish_attribute_version(connection, analysis, network)
            notes.append(f"Analysis {analysis.name} shows them from version {number} on.")
    return notes
