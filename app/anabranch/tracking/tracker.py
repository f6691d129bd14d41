"""One step of tracking: the mapping from a method's labels to public community ids."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from anabranch.methods.contract import Memberships
from anabranch.tracking.matching import match_communities
from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable, factorize_ids
from anabranch.tracking.memory import Memory


class TrackedStep(NamedTuple):
    membership_table: MembershipTable
    memory: Memory
    ids: np.ndarray  # The public id of each of the method's labels, in label order.
    births: dict[int, int]  # The id of each label that matched no community in memory.
    next_id: int


def track_step(
    memory: Memory,
    nodes: np.ndarray,
    memberships: Memberships,
    next_id: int,
    *,
    lasting_labels: bool = False,
    inherited_ids: Mapping[int, int] | None = None,
) -> TrackedStep:
    """Assign a community id to each group of `memberships`, and update the memory.

    Unmatched groups, largest first, get the inherited id of their label in `inherited_ids`, or else
    `next_id`.
    """
    groups = MembershipTable.from_assignments(
        nodes, memberships.node, memberships.label + 1, memberships.strength
    )
    labels, group = factorize_ids(np.append(groups.community, np.int32(NO_COMMUNITY)))
    group = group[:-1]
    ids = np.append(np.int32(NO_COMMUNITY), match_communities(memory, groups, lasting_labels))

    births = {}
    unmatched = np.flatnonzero(ids == NO_COMMUNITY)[1:]
    for index in unmatched[np.argsort(-np.bincount(group)[unmatched], kind="stable")].tolist():
        label = int(labels[index]) - 1
        ids[index] = births[label] = (inherited_ids or {}).get(label, next_id)
        next_id += births[label] == next_id

    table = groups._replace(community=ids[group])
    updated_memory = memory.apply_step(table, groups.community)
    return TrackedStep(table.sort_rows(), updated_memory, ids[1:], births, next_id)
