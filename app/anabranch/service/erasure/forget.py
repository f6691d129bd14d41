"""Erase a person."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.errors import NotFoundError
from anabranch.jobs import broker
from anabranch.jobs.scheduler import ensure_job
from anabranch.service.erasure.redaction import redact_label
from anabranch.storage import analyses, jobs, networks, purging
from anabranch.storage.analyses import Analysis
from anabranch.storage.database import Database
from anabranch.storage.interactions import attributes, batch_rows, nodes
from anabranch.storage.interactions.changes import mark_changed
from anabranch.storage.jobs import Job
from anabranch.storage.results import steps, versions


class Erasure(NamedTuple):
    jobs: list[tuple[Analysis, Job]]
    """The queued jobs that recompute the network's analyses."""
    notes: list[str]
    other_networks: list[str]
    """Those that have a node with the same label."""


def forget_node(
    database: Database, network: str, label: str, reference_attributes: Collection[str] = ()
) -> Erasure:
    """Erase a node's label, attributes and interactions, and its edges in the snapshots of every version.

    This returns only once the bytes are purged. Calling it again for the same label finishes an erasure that
    was interrupted. `reference_attributes` are passed to `redact_label`.
    """
    with database.write() as connection:
        target = networks.lock_network(connection, networks.get_network(connection, network).id)
        node_ids = nodes.find_equivalent_nodes(connection, target.id, label)
        if not node_ids and not nodes.find_forgotten(connection, target.id, [label])[0]:
            raise NotFoundError(f"{network} has no node {label[:100]!r}.")
        affected = analyses.list_analyses(connection, target.id)
        if node_ids:
            for analysis in affected:
                _erase_from_analysis(connection, analysis.id, node_ids)
            span = batch_rows.erase_nodes(connection, target.id, node_ids)
            attributes.erase_nodes(connection, target.id, node_ids)
            nodes.erase_labels(connection, target, node_ids, label)
            mark_changed(connection, target.id, *(span or (0, -1)), "a node was forgotten", removal=True)
        notes = redact_label(connection, target.id, label, reference_attributes)
        started = [
            (analysis, job)
            for analysis in affected
            if (node_ids or not analysis.paused) and (job := ensure_job(connection, analysis.id))
        ]
        purging.request_purge(connection)
    try:
        purging.run_pending_purges(database)
    finally:
        for _, job in started:
            broker.publish_job(job.id)
    with database.read() as connection:
        others = [
            other.name
            for other in networks.list_networks(connection)
            if nodes.find_node_id(connection, other.id, label) is not None
        ]
    if others:
        notes.append(
            f"These networks have a node with the same label, and were not changed: {', '.join(others)}."
        )
    return Erasure(started, [*notes, *purging.describe_backups(database)], others)


def _erase_from_analysis(connection: sa.Connection, analysis_id: int, node_ids: list[int]) -> None:
    # Work in progress has read the person's edges, so it must not be stored.
    jobs.reset_plans(connection, analysis_id)
    versions.discard_draft(
        connection, analysis_id, analyses.lock_analysis(connection, analysis_id).version + 1
    )
    analyses.update_analysis(connection, analysis_id, paused=False)
    for node_id in node_ids:
        _remove_edges(connection, analysis_id, node_id)


def _remove_edges(connection: sa.Connection, analysis_id: int, node: int) -> None:
    """Scan every snapshot: old ones may have edges from batches that were retracted later."""
    for snapshot_id in steps.list_snapshot_ids(connection, analysis_id):
        position = np.flatnonzero(steps.read_snapshot_nodes(connection, snapshot_id) == node)
        if len(position):
            old = steps.read_snapshot(connection, snapshot_id)
            kept = (old.source != position[0]) & (old.target != position[0])
            arcs = {name: getattr(old, name)[kept] for name in ("source", "target", "weight")}
            fresh = None if old.fresh is None else old.fresh[kept]
            steps.replace_arcs(connection, snapshot_id, replace(old, **arcs, fresh=fresh))
