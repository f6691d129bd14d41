"""Read memberships over time, of all nodes or of single nodes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.snapshots.windows import MAX_TIME, MIN_TIME
from anabranch.storage.queries.scope import (
    IDS,
    RESULT_KEYS,
    ResultKey,
    Scope,
    build_scope_filter,
    list_result_ids,
)
from anabranch.storage.results.blocks import (
    MAX_BLOCKS_PER_QUERY,
    ROWS_PER_BLOCK,
    decode_node_block,
    read_membership_tables,
)
from anabranch.storage.schema.steps import assignments, membership_blocks, results
from anabranch.tracking import frames
from anabranch.tracking.frames import CONTEXT_STEPS, Frame, StepContext
from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable

_STEP, _COUNT = sa.bindparam("step", type_=sa.BigInteger), sa.bindparam("count", type_=sa.Integer)
_KEYS_AFTER = RESULT_KEYS.where(results.c.step > _STEP).order_by(results.c.step).limit(_COUNT)
_KEYS_BEFORE = RESULT_KEYS.where(results.c.step < _STEP).order_by(results.c.step.desc()).limit(_COUNT)
_BLOCK_DATA = sa.select(membership_blocks.c.data).where(membership_blocks.c.block == sa.bindparam("block"))
_BLOCKS = _BLOCK_DATA.add_columns(membership_blocks.c.result_id).where(membership_blocks.c.result_id.in_(IDS))
_BLOCKS_BEFORE = _KEYS_BEFORE.add_columns(
    _BLOCK_DATA.where(membership_blocks.c.result_id == results.c.id).scalar_subquery()
)

type Strengths = dict[int, float]
"""A node's membership strength by community id; empty if it has no community."""


class Observation(NamedTuple):
    """A step at which a node was active."""

    step: int
    strengths: Strengths


def iter_frames(scope: Scope, result_keys: Sequence[tuple[int, int]]) -> Iterator[Frame]:
    """Yield a frame for each pair of a step and a result id, reading a few steps per query."""
    for key_batch in batched(result_keys, scope.steps_per_query, strict=False):
        tables = read_membership_tables(scope.connection, [result_id for _, result_id in key_batch])
        yield from (Frame(step, tables[result_id]) for step, result_id in key_batch)


def find_steps_with_arrivals(scope: Scope, first_step: int, last_step: int) -> set[int]:
    """Return the steps in a range at which any node joined a community."""
    has_arrival = sa.exists().where(
        assignments.c.result_id == results.c.id, assignments.c.community > NO_COMMUNITY
    )
    query = sa.select(results.c.step).where(
        build_scope_filter(results), results.c.step.between(first_step, last_step), has_arrival
    )
    return set(scope.fetch_column(query))


def list_adjacent_results(scope: Scope, step: int, count: int) -> list[ResultKey]:
    """Return, in step order, `count` results after `step` or, if `count` is negative, before it."""
    if count > 0:
        return scope.fetch_records(ResultKey, _KEYS_AFTER, step=step, count=count)
    return scope.fetch_records(ResultKey, _KEYS_BEFORE, step=step, count=-count)[::-1]


def iter_step_contexts(
    scope: Scope, first_step: int, last_step: int, baseline_step: int = MIN_TIME
) -> Iterator[StepContext]:
    """Yield each step of a range with its adjacent frames. Steps before `baseline_step` are ignored."""
    if first_step > last_step:
        return
    result_keys = [
        *list_adjacent_results(scope, first_step, -CONTEXT_STEPS),
        *list_result_ids(scope, first_step, last_step),
        *list_adjacent_results(scope, last_step, CONTEXT_STEPS - 1),
    ]
    result_keys = [key for key in result_keys if key.step >= baseline_step]
    for context in frames.iter_step_contexts(iter_frames(scope, result_keys), first_step):
        if context.future[0].step > last_step:
            return
        yield context


def iter_observations(
    scope: Scope, node_id: int, result_keys: Sequence[tuple[int, int]]
) -> Iterator[Observation]:
    """Yield an observation for each pair of a step and a result id at which `node_id` is active."""
    for key_batch in batched(result_keys, MAX_BLOCKS_PER_QUERY, strict=False):
        result_ids = [result_id for _, result_id in key_batch]
        blocks = _read_node_blocks(scope, node_id // ROWS_PER_BLOCK, result_ids)
        for step, result_id in key_batch:
            if (strengths := _find_node_strengths(blocks.get(result_id), node_id)) is not None:
                yield Observation(step, strengths)


def find_last_observation(scope: Scope, node_id: int, step: int) -> Observation | None:
    """Return the last observation up to `step`. It is usually recent, so the search window starts at 1."""
    count, step, block_index = 1, step + 1, node_id // ROWS_PER_BLOCK
    while rows := scope.fetch_all(_BLOCKS_BEFORE, step=step, count=count, block=block_index):
        for step, _, data in rows:
            block = decode_node_block(block_index, data) if data else None
            if (strengths := _find_node_strengths(block, node_id)) is not None:
                return Observation(step, strengths)
        count = min(4 * count, MAX_BLOCKS_PER_QUERY)
    return None


def find_next_memberships(scope: Scope, node_steps: Sequence[tuple[int, int]]) -> list[Strengths | None]:
    """Return, for each pair of a node id and a step, the node's strengths at its next active step.

    The entry is None if the node is inactive in the next `CONTEXT_STEPS - 1` results.
    """
    result_keys = list_result_ids(scope, min((step for _, step in node_steps), default=MAX_TIME), MAX_TIME)
    steps = [key.step for key in result_keys]
    strengths: list[Strengths | None] = [None] * len(node_steps)
    pending = {row: bisect_right(steps, step) for row, (_, step) in enumerate(node_steps)}
    for _ in range(CONTEXT_STEPS - 1):
        lookups_by_block = defaultdict(list)
        for row, key_index in pending.items():
            if key_index < len(result_keys):
                lookups_by_block[node_steps[row][0] // ROWS_PER_BLOCK].append((row, key_index))
        pending = {}
        for block_index, lookups in lookups_by_block.items():
            result_ids = sorted({result_keys[key_index].id for _, key_index in lookups})
            blocks = _read_node_blocks(scope, block_index, result_ids)
            for row, key_index in lookups:
                block = blocks.get(result_keys[key_index].id)
                strengths[row] = _find_node_strengths(block, node_steps[row][0])
                if strengths[row] is None:
                    pending[row] = key_index + 1
    return strengths


def _read_node_blocks(scope: Scope, block_index: int, result_ids: list[int]) -> dict[int, MembershipTable]:
    rows = scope.fetch_by_ids(_BLOCKS, result_ids, block=block_index)
    return {result_id: decode_node_block(block_index, data) for data, result_id in rows}


def _find_node_strengths(block: MembershipTable | None, node_id: int) -> Strengths | None:
    """Return None if `node_id` is not active in `block`."""
    if block is None:
        return None
    rows = slice(*block.node.searchsorted(np.array([node_id, node_id + 1], block.node.dtype)))
    pairs = list(zip(block.community[rows].tolist(), block.strength[rows].tolist(), strict=True))
    strengths = {community: round(strength, 4) for community, strength in pairs if community != NO_COMMUNITY}
    return strengths if pairs else None
