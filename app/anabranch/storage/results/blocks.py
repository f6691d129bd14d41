"""A step's membership table, stored twice in blocks: by node and by community. A lookup reads one block."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import sqlalchemy as sa

from anabranch.cancellation import check_cancelled
from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.codecs import downcast_array, pack_arrays, unpack_arrays
from anabranch.storage.schema.steps import community_blocks, membership_blocks, results
from anabranch.tracking.membership import MembershipTable

ROWS_PER_BLOCK, MAX_BLOCKS_PER_QUERY = 4096, 256
STRENGTH_SCALE = 10_000
"""Strengths are stored in fixed point, with the four decimals that users see."""

_NODE_BLOCKS = (
    sa.select(*membership_blocks.c["result_id", "block", "data"])
    .where(membership_blocks.c.result_id.in_(sa.bindparam("results", expanding=True)))
    .order_by(membership_blocks.c.result_id, membership_blocks.c.block)
)
_COMMUNITY_BLOCKS = (
    sa.select(
        sa.select(community_blocks.c.data)
        .where(community_blocks.c.result_id == results.c.id)
        .where(community_blocks.c.first_community <= sa.bindparam("community"))
        .order_by(community_blocks.c.first_community.desc())
        .limit(1)
        .scalar_subquery()
    )
    .where(results.c.id.in_(sa.bindparam("results", expanding=True)))
    .order_by(results.c.id)
)

type BlockColumns = dict[str, list[int] | list[bytes]]
type Blocks = dict[sa.Table, BlockColumns]


def encode_blocks(memberships: MembershipTable) -> Blocks:
    """Return the columns of both block tables. Call this before the write transaction begins."""
    strength = np.rint(memberships.strength.astype(np.float64) * STRENGTH_SCALE).astype(np.uint16)
    memberships = memberships._replace(strength=strength)
    return {
        membership_blocks: _encode_node_blocks(memberships),
        community_blocks: _encode_community_blocks(memberships.select_assigned()),
    }


def write_blocks(connection: sa.Connection, result_id: int, blocks: Blocks) -> None:
    for table, columns in blocks.items():
        insert_columns(connection, table, {"result_id": result_id, **columns})


def read_membership_table(connection: sa.Connection, result_id: int) -> MembershipTable:
    return read_membership_tables(connection, [result_id])[result_id]


def read_membership_tables(connection: sa.Connection, result_ids: list[int]) -> dict[int, MembershipTable]:
    check_cancelled()
    blocks_by_result = defaultdict(list)
    for result_id, block_index, data in connection.execute(_NODE_BLOCKS, {"results": result_ids}):
        blocks_by_result[result_id].append(decode_node_block(block_index, data))
    return {
        result_id: MembershipTable(*map(np.concatenate, zip(*blocks, strict=True)))
        for result_id, blocks in blocks_by_result.items()
    }


def decode_node_block(block_index: int, data: bytes) -> MembershipTable:
    arrays = unpack_arrays(data)
    node_ids = np.cumsum(arrays["gaps"], dtype=np.int32) + np.int32(block_index * ROWS_PER_BLOCK)
    community_ids = arrays["community"].astype(np.int32)
    return MembershipTable(node_ids, community_ids, _decode_strengths(arrays["strength"]))


def read_members(
    connection: sa.Connection, result_ids: Sequence[int], community: int
) -> Iterator[MembershipTable]:
    """Yield the rows of `community` in each of `result_ids` that has a block for it, by result id."""
    for id_batch in batched(result_ids, MAX_BLOCKS_PER_QUERY, strict=False):
        blocks = connection.scalars(_COMMUNITY_BLOCKS, {"results": id_batch, "community": community}).all()
        for data in filter(None, blocks):
            arrays = unpack_arrays(data)
            is_member = np.repeat(arrays["ids"] == community, arrays["sizes"])
            node_ids = arrays["node"][is_member].astype(np.int32)
            strengths = _decode_strengths(arrays["strength"][is_member])
            yield MembershipTable(node_ids, np.full(len(node_ids), community, np.int32), strengths)


def _encode_node_blocks(memberships: MembershipTable) -> BlockColumns:
    """Node ids are delta-encoded. The gaps are nearly all 1, so they compress well."""
    block_indices, offsets = np.divmod(memberships.node, ROWS_PER_BLOCK)
    starts, data = np.flatnonzero(np.diff(block_indices, prepend=-1)), []
    for rows in map(slice, starts, [*starts[1:], None], strict=False):
        gaps = downcast_array(np.diff(offsets[rows], prepend=0))
        community = downcast_array(memberships.community[rows])
        data.append(
            pack_arrays({"gaps": gaps, "community": community, "strength": memberships.strength[rows]})
        )
    return {"block": block_indices[starts].tolist(), "data": data}


def _encode_community_blocks(memberships: MembershipTable) -> BlockColumns:
    """No community is split between blocks."""
    sort_keys = np.sort(memberships.community.astype(np.int64) << 32 | np.arange(len(memberships.node)))
    memberships = memberships.select_rows(sort_keys & 0xFFFFFFFF)
    row_starts = np.flatnonzero(np.diff(memberships.community, prepend=-1))
    community_ids, row_bounds = memberships.community[row_starts], np.append(row_starts, len(sort_keys))
    block_starts, data = np.flatnonzero(np.diff(row_starts // ROWS_PER_BLOCK, prepend=-1)), []
    for start, stop in zip(block_starts, [*block_starts[1:], len(community_ids)], strict=False):
        rows = memberships.select_rows(slice(row_bounds[start], row_bounds[stop]))
        index = {
            "ids": community_ids[start:stop],
            "sizes": np.diff(row_bounds[start : stop + 1]).astype(np.int32),
        }
        data.append(pack_arrays(index | {"node": downcast_array(rows.node), "strength": rows.strength}))
    return {"first_community": community_ids[block_starts].tolist(), "data": data}


def _decode_strengths(fixed_point: np.ndarray) -> np.ndarray:
    return fixed_point.astype(np.float32) / np.float32(STRENGTH_SCALE)
