"""Store and load snapshots and detections, and find a draft's rows by step."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.methods.contract import Memberships, Record, Result
from anabranch.snapshots.graph import Snapshot
from anabranch.storage.codecs import downcast_array
from anabranch.storage.results import records
from anabranch.storage.schema.steps import build_draft_filter, detection_records, snapshot_records, snapshots

type _Direction = Literal["at", "before", "after"]


class StepKey(NamedTuple):
    """The unique key of a row in a step table."""

    analysis_id: int
    step: int
    added_in: int


class StepRow(NamedTuple):
    """The column values and packed records of a row to insert."""

    values: dict[str, Any]
    records: records.PackedRecords


class DraftRow(NamedTuple):
    """A draft's snapshot, detection or result. A field that its table lacks has the default."""

    id: int
    step: int
    figures: dict[str, float | None] = {}  # noqa: RUF012
    detection_id: int = 0


def insert_step_row(connection: sa.Connection, table: sa.Table, key: StepKey, row: StepRow) -> int:
    key_values = {"analysis_id": key.analysis_id, "step": key.step, "added_in": key.added_in}
    row_id = connection.execute(_build_insert(table), key_values | row.values).scalar_one()
    record_table = table.metadata.tables[f"{table.name.removesuffix('s')}_records"]
    records.write_records(connection, record_table, row_id, row.records)
    return row_id


def find_row_at(connection: sa.Connection, table: sa.Table, analysis_id: int, step: int) -> DraftRow | None:
    """Return the draft's row for `step`."""
    return _find_row(connection, table, analysis_id, step, "at")


def find_row_before(
    connection: sa.Connection, table: sa.Table, analysis_id: int, step: int
) -> DraftRow | None:
    """Return the draft's last row before `step`."""
    return _find_row(connection, table, analysis_id, step, "before")


def find_row_after(
    connection: sa.Connection, table: sa.Table, analysis_id: int, step: int
) -> DraftRow | None:
    """Return the draft's first row after `step`."""
    return _find_row(connection, table, analysis_id, step, "after")


def build_snapshot_row(snapshot: Snapshot, start_time: int, end_time: int, interaction_count: int) -> StepRow:
    values = {
        "start_time": start_time,
        "end_time": end_time,
        "interactions": interaction_count,
        "nodes": len(snapshot.nodes),
        "edges": len(snapshot.source),
        "weight": float(snapshot.weight.sum()),
    }
    return StepRow(values, records.pack_records(nodes={"id": snapshot.nodes}, arcs=_serialize_arcs(snapshot)))


def read_snapshot_nodes(connection: sa.Connection, snapshot_id: int) -> np.ndarray:
    return records.read_record(connection, snapshot_records, snapshot_id, "nodes")["id"]


def read_snapshot(connection: sa.Connection, snapshot_id: int) -> Snapshot:
    arcs = records.read_record(connection, snapshot_records, snapshot_id, "arcs")
    node_ids = read_snapshot_nodes(connection, snapshot_id)
    source = np.repeat(np.arange(len(node_ids), dtype=np.int32), arcs["counts"])
    target, weight = arcs["target"].astype(np.int32), arcs["weight"].astype(np.float64)
    new_weight = arcs["fresh"].astype(np.float64) if "fresh" in arcs else None
    return Snapshot(node_ids, source, target, weight, new_weight)


def replace_arcs(connection: sa.Connection, snapshot_id: int, snapshot: Snapshot) -> None:
    """Overwrite a stored snapshot's arcs. Only `forget` may do this."""
    records.delete_record(connection, snapshot_records, snapshot_id, "arcs")
    packed = records.pack_records(arcs=_serialize_arcs(snapshot))
    records.write_records(connection, snapshot_records, snapshot_id, packed)


def list_snapshot_ids(connection: sa.Connection, analysis_id: int) -> Sequence[int]:
    """Return the ids of the snapshots in all versions."""
    return connection.scalars(sa.select(snapshots.c.id).where(snapshots.c.analysis_id == analysis_id)).all()


def serialize_memberships(memberships: Memberships) -> dict[str, np.ndarray]:
    """Return the stored record. Its keys are a storage format, and must not change."""
    return {"node": memberships.node, "label": memberships.label, "strength": memberships.strength}


def deserialize_memberships(record: Record) -> Memberships:
    return Memberships(node=record["node"], label=record["label"], strength=record["strength"])


def build_detection_row(result: Result) -> StepRow:
    packed = records.pack_records(
        memberships=serialize_memberships(result.memberships), state=result.state, details=result.details
    )
    return StepRow({"figures": serialize_metrics(result.figures)}, packed)


def read_forward_memberships(connection: sa.Connection, detection_id: int) -> Memberships:
    """Return the memberships of the forward pass, without hindsight, under the method's internal labels."""
    record = records.read_record(connection, detection_records, detection_id, "memberships")
    return deserialize_memberships(record)


def read_state(connection: sa.Connection, detection_id: int) -> Record:
    return records.read_record(connection, detection_records, detection_id, "state")


def read_details(connection: sa.Connection, detection_id: int) -> Record:
    return records.read_record(connection, detection_records, detection_id, "details")


def serialize_metrics(metrics: Mapping[str, Any]) -> dict[str, float | None]:
    """Replace NaN and infinity, which JSON cannot represent, by None."""
    return {name: float(value) if np.isfinite(value) else None for name, value in metrics.items()}


def _serialize_arcs(snapshot: Snapshot) -> dict[str, np.ndarray]:
    """Return the arcs in compressed sparse row form, with out-degrees in place of offsets."""
    arcs = {"counts": np.bincount(snapshot.source, minlength=len(snapshot.nodes)), "weight": snapshot.weight}
    if snapshot.fresh is not None:
        arcs["fresh"] = snapshot.fresh
    target = snapshot.target.astype(np.min_scalar_type(len(snapshot.nodes)))
    return {"target": target, **{name: downcast_array(values) for name, values in arcs.items()}}


def _find_row(
    connection: sa.Connection, table: sa.Table, analysis_id: int, step: int, direction: _Direction
) -> DraftRow | None:
    query = _build_row_query(table, direction)
    row = connection.execute(query, {"analysis_id": analysis_id, "step": step}).first()
    return DraftRow(*row) if row else None


@cache
def _build_insert(table: sa.Table) -> sa.Executable:
    return table.insert().returning(table.c.id)


@cache
def _build_row_query(table: sa.Table, direction: _Direction) -> sa.Executable:
    query = sa.select(*(table.c[name] for name in DraftRow._fields if name in table.c))
    query = query.where(table.c.analysis_id == sa.bindparam("analysis_id"), build_draft_filter(table))
    column, step = table.c.step, sa.bindparam("step", type_=sa.BigInteger)
    match direction:
        case "at":
            return query.where(column == step)
        case "before":
            return query.where(column < step).order_by(column.desc()).limit(1)
        case "after":
            return query.where(column > step).order_by(column).limit(1)
