"""Reuse of the previous version's community ids in a recomputed version.

Votes are summed over all steps, so an id is reused even if late data moves the community's birth far back.
"""

from typing import NamedTuple

import numpy as np

from anabranch.tracking.matching import match_greedily
from anabranch.tracking.membership import (
    NO_COMMUNITY,
    MembershipTable,
    count_shared_members,
    pack_pairs,
    unpack_pairs,
)

MIN_SIMILARITY = 0.25


class Votes(NamedTuple):
    """Weighted evidence that community `new` is the previous version's `old`."""

    new: np.ndarray
    old: np.ndarray
    weight: np.ndarray


def compute_votes(new: MembershipTable, old: MembershipTable) -> Votes:
    """Compare two versions of one step. A pair's weight is shared node count * Jaccard similarity.

    Only nodes in both tables count, and a node that one of them leaves unassigned counts half.
    """
    new_ids, old_ids, shared = count_shared_members(new, old)
    unassigned = (new_ids == NO_COMMUNITY) | (old_ids == NO_COMMUNITY)
    weight = np.where(unassigned, shared / 2, shared)
    similarity = shared / (_sum_by_community(new_ids, weight) + _sum_by_community(old_ids, weight) - weight)
    similar = (similarity >= MIN_SIMILARITY) & ~unassigned
    return Votes(new_ids[similar], old_ids[similar], (shared * similarity)[similar])


def assign_inherited_ids(votes: Votes, first_new_id: int, used_ids: np.ndarray) -> dict[int, int]:
    """Map new ids (>= `first_new_id`) to old ids that are not in `used_ids`, by the `votes` of all steps."""
    eligible = (votes.new >= first_new_id) & ~np.isin(votes.old, used_ids)
    keys, pair_index = np.unique(pack_pairs(votes.new[eligible], votes.old[eligible]), return_inverse=True)
    new_ids, old_ids = unpack_pairs(keys)
    selected = match_greedily(new_ids, old_ids, np.bincount(pair_index, votes.weight[eligible]))
    return dict(zip(new_ids[selected].tolist(), old_ids[selected].tolist(), strict=True))


def _sum_by_community(community: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return, for each row, the total `weight` of the rows with the same `community`."""
    inverse = np.unique(community, return_inverse=True)[1]
    return np.bincount(inverse, weight)[inverse]
