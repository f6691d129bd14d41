"""Detection of individual node moves, excluding single-step excursions and transfers by a merge or split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anabranch.tracking.frames import (
    CONFIRMATION_STEPS,
    Frame,
    StepContext,
    collect_communities,
    find_nearest_assignments,
)
from anabranch.tracking.membership import is_in_sorted, join_on_node, pack_pairs, sort_unique


class DetectedMoves(NamedTuple):
    """One row per move, sorted by node."""

    node: np.ndarray
    source: np.ndarray
    target: np.ndarray
    strength: np.ndarray
    steps_before: np.ndarray  # The number of past context steps at which the node is in `source`.
    steps_after: np.ndarray  # The number of future context steps at which it is in `target`.
    confirmed: np.ndarray

    def select_rows(self, selector: np.ndarray) -> DetectedMoves:
        return DetectedMoves(*(column[selector] for column in self))


def detect_moves(context: StepContext) -> DetectedMoves:
    """Return the nodes whose community at the step of `context` differs from their last assignment."""
    past, future = context
    assigned = future[0].membership_table.select_assigned()
    joined = assigned.select_rows(~past[0].has_memberships(assigned.node, assigned.community))
    previous = find_nearest_assignments(past, sort_unique(joined.node)).select_assigned()
    previous_keys = pack_pairs(previous.node, previous.community)
    joined = joined.select_rows(~is_in_sorted(pack_pairs(joined.node, joined.community), previous_keys))
    left = previous.select_rows(~future[0].has_memberships(previous.node, previous.community))
    joined_rows, left_rows = join_on_node(joined.node, left.node)
    node, source, target = joined.node[joined_rows], left.community[left_rows], joined.community[joined_rows]
    before, after = _count_member_steps(past, node, source), _count_member_steps(future, node, target)
    confirmed = (before >= min(2, len(past))) & (after >= CONFIRMATION_STEPS)
    moves = DetectedMoves(node, source, target, joined.strength[joined_rows], before, after, confirmed)
    starts_excursion = (after == 1) & (_count_member_steps(future, node, source) > 0)
    ends_excursion = (before == 1) & (_count_member_steps(past, node, target) > 0)
    is_merge = _is_bulk_transfer(source, target, collect_communities(future[:CONFIRMATION_STEPS]))
    is_split = _is_bulk_transfer(target, source, collect_communities(past[:CONFIRMATION_STEPS]))
    return moves.select_rows(~(starts_excursion | ends_excursion | is_merge | is_split))


def _count_member_steps(frames: Sequence[Frame], nodes: np.ndarray, communities: np.ndarray) -> np.ndarray:
    return np.sum([frame.has_memberships(nodes, communities) for frame in frames], axis=0)


def _is_bulk_transfer(community: np.ndarray, partner: np.ndarray, persistent: set[int]) -> np.ndarray:
    """Mask the rows whose `community` is not `persistent` and has most of its rows with this `partner`."""
    is_majority = 2 * _count_occurrences(pack_pairs(community, partner)) > _count_occurrences(community)
    return ~np.isin(community, list(persistent)) & is_majority


def _count_occurrences(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]
