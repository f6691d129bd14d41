"""Sets of node ids, stored as bitmaps: the nodes of a network's interactions, and those of a version."""

from collections.abc import Mapping

import numpy as np
import sqlalchemy as sa

from anabranch.snapshots.windows import MAX_TIME
from anabranch.storage import networks
from anabranch.storage.codecs import pack_arrays, unpack_arrays
from anabranch.storage.queries.scope import Scope, build_scope_filter
from anabranch.storage.results import records, steps
from anabranch.storage.schema.networks import networks as networks_table
from anabranch.storage.schema.steps import result_records, results

_ACTIVE_NODES = sa.select(networks_table.c.active_nodes).where(networks_table.c.id == sa.bindparam("network"))
_PREVIOUS_RESULT = (
    sa.select(results.c.step, results.c.id, results.c.snapshot_id)
    .where(build_scope_filter(results), results.c.step < sa.bindparam("step", type_=sa.BigInteger))
    .order_by(results.c.step.desc())
    .limit(1)
)


def encode_mask(mask: np.ndarray) -> dict[str, np.ndarray]:
    return {"bits": np.packbits(mask)}


def decode_mask(record: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.unpackbits(record["bits"]).view(bool)


def add_to_mask(mask: np.ndarray, node_ids: np.ndarray) -> np.ndarray:
    """Return a copy of `mask`, long enough for `node_ids`, in which those are set too."""
    extended = np.zeros(max(len(mask), int(node_ids.max(initial=-1)) + 1), bool)
    extended[: len(mask)] = mask
    extended[node_ids] = True
    return extended


def add_active_nodes(connection: sa.Connection, network_id: int, node_ids: np.ndarray) -> None:
    """Record that `node_ids` have interactions. The caller holds the network's lock."""
    data = connection.scalar(_ACTIVE_NODES, {"network": network_id})
    old_mask = decode_mask(unpack_arrays(data)) if data else np.empty(0, bool)
    new_mask = add_to_mask(old_mask, node_ids)
    if np.count_nonzero(new_mask) > np.count_nonzero(old_mask):
        set_active_nodes(connection, network_id, new_mask)


def set_active_nodes(connection: sa.Connection, network_id: int, mask: np.ndarray) -> None:
    networks.update_network(
        connection,
        network_id,
        active_nodes=pack_arrays(encode_mask(mask)),
        active_node_count=int(np.count_nonzero(mask)),
    )


def read_seen_nodes(scope: Scope, before_step: int = MAX_TIME) -> np.ndarray:
    """Return a mask of the nodes that are active at any step of `scope` before `before_step`.

    A result's record "nodes" covers its step and all earlier ones. Results stored under schema 0001 have
    none, so their snapshots are read instead.
    """
    mask = np.empty(0, bool)
    while result := scope.execute(_PREVIOUS_RESULT, step=before_step).first():
        if record := records.read_record(scope.connection, result_records, result.id, "nodes"):
            return add_to_mask(decode_mask(record), np.flatnonzero(mask))
        mask = add_to_mask(mask, steps.read_snapshot_nodes(scope.connection, result.snapshot_id))
        before_step = result.step
    return mask
