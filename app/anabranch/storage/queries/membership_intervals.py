"""The intervals of steps for which a node stays in a community, inactive steps included."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.snapshots.windows import MAX_TIME, MIN_TIME
from anabranch.storage.backends.bulk import fetch_raw_rows
from anabranch.storage.queries.scope import (
    ANALYSIS_ID,
    IDS,
    Scope,
    build_scope_filter,
    build_visibility_filter,
    list_result_ids,
)
from anabranch.storage.schema.steps import assignments, results
from anabranch.tracking.membership import NO_COMMUNITY, pack_pairs

ONGOING = MAX_TIME
"""The last step of an interval whose node has not been observed outside the community since."""

_CHANGES = sa.select(
    results.c.step, *assignments.c["node_id", "previous", "community", "strength"]
).join_from(assignments, results)
_NODE_CHANGES = _CHANGES.where(
    assignments.c.analysis_id == ANALYSIS_ID, assignments.c.node_id.in_(IDS), build_visibility_filter(results)
)
_RESULT_CHANGES = _CHANGES.where(assignments.c.result_id.in_(IDS))
_CHANGE_DTYPE = np.dtype(
    [("step", "i8"), ("node", "i4"), ("left", "i4"), ("joined", "i4"), ("strength", "f8")]
)


class MembershipIntervals(NamedTuple):
    """Parallel arrays, sorted by node and then by first step."""

    node: np.ndarray
    community: np.ndarray
    first: np.ndarray
    last: np.ndarray  # The step before the node was observed outside the community, or ONGOING.
    strength: np.ndarray  # At the first step.

    def select_rows(self, selector: np.ndarray) -> MembershipIntervals:
        return MembershipIntervals(*(column[selector] for column in self))

    def select_overlapping(self, first_step: int, last_step: int) -> MembershipIntervals:
        return self.select_rows((self.first <= last_step) & (self.last >= first_step))

    def to_tuples(self) -> list[tuple[int, int, int, int, float]]:
        return list(zip(*(column.tolist() for column in self), strict=True))


def read_node_intervals(scope: Scope, node_ids: Sequence[int]) -> MembershipIntervals:
    return _build_intervals(_to_change_array(scope.fetch_by_ids(_NODE_CHANGES, node_ids)))


def read_community_intervals(scope: Scope, community: int) -> MembershipIntervals:
    result_ids = sa.select(results.c.id).where(build_scope_filter(results))
    member_ids = sa.select(assignments.c.node_id).where(
        assignments.c.result_id.in_(result_ids), assignments.c.community == community
    )
    intervals = read_node_intervals(scope, scope.fetch_column(member_ids.distinct()))
    return intervals.select_rows(intervals.community == community)


def read_all_intervals(scope: Scope) -> MembershipIntervals:
    """Read the assignments by result, which is the order of their primary key."""
    result_ids = [key.id for key in list_result_ids(scope, MIN_TIME, MAX_TIME)]
    arrays = [
        _to_change_array(fetch_raw_rows(scope.execute(_RESULT_CHANGES, ids=id_batch)))
        for id_batch in batched(result_ids, scope.steps_per_query, strict=False)
    ]
    return _build_intervals(np.concatenate([_to_change_array([]), *arrays]))


def _to_change_array(rows: Iterable[Any]) -> np.ndarray:
    return np.fromiter(map(tuple, rows), _CHANGE_DTYPE)


def _build_intervals(changes: np.ndarray) -> MembershipIntervals:
    """Joins and leaves of a node in a community alternate, so an interval ends at the pair's next change."""
    joins, leaves = changes[changes["joined"] != NO_COMMUNITY], changes[changes["left"] != NO_COMMUNITY]
    pair_keys = np.concatenate(
        [pack_pairs(joins["node"], joins["joined"]), pack_pairs(leaves["node"], leaves["left"])]
    )
    steps = np.concatenate([joins["step"], leaves["step"]])
    order, last_steps = np.lexsort((steps, pair_keys)), np.full(len(steps), ONGOING)
    with_successor = np.flatnonzero(np.diff(pair_keys[order]) == 0)
    last_steps[order[with_successor]] = steps[order[with_successor + 1]] - 1
    intervals = MembershipIntervals(
        joins["node"], joins["joined"], joins["step"], last_steps[: len(joins)], joins["strength"]
    )
    return intervals.select_rows(np.lexsort((intervals.community, intervals.first, intervals.node)))
