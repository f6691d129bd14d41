"""The sliding window of steps from which events and moves are detected."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from anabranch.tracking.membership import (
    NO_COMMUNITY,
    MembershipTable,
    factorize_ids,
    is_in_sorted,
    join_on_node,
    pack_pairs,
    sort_unique,
)

CONTEXT_STEPS = 6
"""The number of non-empty steps on each side of a step boundary that detection reads."""
CONFIRMATION_STEPS = 3
"""The number of steps that confirm a change, including the step of the change."""
SPARSE_FRACTION = 0.25
"""Absence from a step with less than this fraction of the typical activity is not evidence."""
MIN_BASELINE_MEMBERS = 5
"""Fewer assigned nodes than this can result from a few outlier rows."""


@dataclass(frozen=True)
class Frame:
    """The memberships of one non-empty step."""

    step: int
    membership_table: MembershipTable

    @cached_property
    def sizes(self) -> dict[int, int]:
        ids, inverse = factorize_ids(self.membership_table.community)
        sizes = dict(zip(ids.tolist(), np.bincount(inverse).tolist(), strict=True))
        sizes.pop(NO_COMMUNITY, None)
        return sizes

    def select_nodes(self, nodes: np.ndarray) -> MembershipTable:
        """Return the rows of `nodes`, which must be sorted and unique."""
        return self.membership_table.select_rows(join_on_node(nodes, self.membership_table.node)[1])

    def has_memberships(self, nodes: np.ndarray, communities: np.ndarray) -> np.ndarray:
        """Return, for each i, whether `nodes[i]` is a member of `communities[i]`."""
        return is_in_sorted(pack_pairs(nodes, communities), self._membership_keys)

    @cached_property
    def _membership_keys(self) -> np.ndarray:
        return pack_pairs(self.membership_table.node, self.membership_table.community)


class StepContext(NamedTuple):
    """The frames around step t, nearest first: `past` is t-1, t-2, ... and `future` is t, t+1, ..."""

    past: Sequence[Frame]
    future: Sequence[Frame]


def iter_step_contexts(frames: Iterable[Frame], first_step: int) -> Iterator[StepContext]:
    """Yield the context of each step >= `first_step` that has a predecessor, reading `frames` lazily."""
    remaining = iter(frames)
    past: deque[Frame] = deque(maxlen=CONTEXT_STEPS)
    future = deque(islice(remaining, CONTEXT_STEPS))
    while future:
        if past and future[0].step >= first_step:
            yield StepContext(list(past), list(future))
        past.appendleft(future.popleft())
        future.extend(islice(remaining, 1))


def collect_communities(frames: Iterable[Frame]) -> set[int]:
    return set().union(*(frame.sizes for frame in frames))


def find_nearest_assignments(frames: Sequence[Frame], nodes: np.ndarray) -> MembershipTable:
    """Return the rows of each of the sorted, unique `nodes` in the first frame that assigns it.

    A node that is active but never assigned has a NO_COMMUNITY row. A node that is never active has no row.
    """
    tables, active_unassigned = [], []
    for frame in frames:
        rows = frame.select_nodes(nodes)
        tables.append(rows.select_assigned())
        active_unassigned.append(rows.node[rows.community == NO_COMMUNITY])
        nodes = nodes[~is_in_sorted(nodes, tables[-1].node)]
        if not len(nodes):
            break
    nodes = nodes[is_in_sorted(nodes, np.sort(np.concatenate(active_unassigned)))]
    tables.append(MembershipTable(nodes, np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.float32)))
    return MembershipTable(*map(np.concatenate, zip(*tables, strict=True))).sort_rows()


def find_nearest_members(frames: Sequence[Frame], communities: Sequence[int]) -> MembershipTable:
    """Return the nearest assignments that are to `communities`, even of nodes inactive in `frames[0]`."""
    candidates = [
        frame.membership_table.node[np.isin(frame.membership_table.community, communities)]
        for frame in frames
    ]
    assignments = find_nearest_assignments(frames, sort_unique(np.concatenate(candidates)))
    return assignments.select_rows(np.isin(assignments.community, communities))


def find_baseline_index(step_sizes: Sequence[tuple[int, int]]) -> int:
    """Return the index of the step against which later ones are compared, and which has no events itself.

    `step_sizes` holds the numbers of active and of assigned nodes at the first CONTEXT_STEPS steps. The
    baseline is the first step, unless the leading steps are too sparse to show that the next one's
    communities were absent.
    """
    for index, (node_count, assigned_count) in enumerate(step_sizes):
        if assigned_count >= MIN_BASELINE_MEMBERS:
            sparse_limit = max(2, node_count * SPARSE_FRACTION)
            return index if all(count <= sparse_limit for count, _ in step_sizes[:index]) else 0
    return 0
