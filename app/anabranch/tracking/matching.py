"""Matching of a step's groups (the method's labels) to known communities, which makes ids stable.

Pairs are matched greedily by the weighted Jaccard similarity overlap / (size + active_weight - overlap).
`size` is the group's size, `overlap` the total loyalty of the shared members, and `active_weight` that of the
community's active members. Inactive nodes do not count, so a sparse step does not break an id. A community
can match only the group with its largest overlap, so the larger side of a merge or split keeps the id.
"""

from typing import NamedTuple

import numpy as np

from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable, factorize_ids, join_on_node
from anabranch.tracking.memory import MAX_ABSENCE, Memory

MIN_SIMILARITY = 0.1
UNASSIGNED_WEIGHT = 0.5
"""An unassigned member is weaker evidence against a match than a member of another group."""
ABSENCE_DECAY = 0.8
"""The factor applied to a member's share of its community for each step that the member has missed."""
RETURN_FACTOR, SAME_LABEL_RETURN_FACTOR = 0.8, 1.25
"""Score multipliers for a community that was absent at the previous step."""


class _Candidates(NamedTuple):
    """One row per (group index, community index) pair that shares members."""

    group: np.ndarray
    community: np.ndarray
    overlap: np.ndarray
    recent_fraction: np.ndarray  # The shared fraction of the community's recent members, active or not.
    shared_count: np.ndarray
    same_label: np.ndarray

    def select_rows(self, mask: np.ndarray) -> _Candidates:
        return _Candidates(*(column[mask] for column in self))


def match_communities(memory: Memory, groups: MembershipTable, stable_labels: bool = False) -> np.ndarray:
    """Return the community id of each group, in label order, or NO_COMMUNITY for a new group.

    `groups.community` holds the method's labels plus one. `stable_labels` means that the method reuses a
    community's label at later steps, which is then evidence for a match.
    """
    labels, group = factorize_ids(np.append(groups.community, np.int32(NO_COMMUNITY)))
    group, matched_ids = group[:-1], np.full(len(labels), NO_COMMUNITY, np.int32)
    memory_rows, group_rows = join_on_node(memory.node, groups.node)
    if not len(memory_rows):
        return matched_ids[1:]
    ids, community = factorize_ids(memory.community)
    absence = np.full(len(ids), MAX_ABSENCE, np.uint8)
    np.minimum.at(absence, community, memory.absence)

    activity = np.zeros(len(memory.node))
    activity[memory_rows] = np.where(group[group_rows] > 0, 1, UNASSIGNED_WEIGHT)
    active_weight = np.bincount(community, memory.loyalty * activity)
    recency = memory.loyalty * (ABSENCE_DECAY ** np.arange(256))[memory.absence - absence[community]]
    recency /= np.bincount(community, recency)[community]

    keys, pair_index = factorize_ids(group[group_rows] * len(ids) + community[memory_rows])
    is_latest = (memory.absence == absence[community])[memory_rows]
    has_latest_label = is_latest & (memory.label[memory_rows] == groups.community[group_rows])
    candidates = _Candidates(
        *np.divmod(keys, len(ids)),
        np.bincount(pair_index, memory.loyalty[memory_rows]),
        np.bincount(pair_index, recency[memory_rows]),
        np.bincount(pair_index),
        (np.bincount(pair_index, has_latest_label) > 0) & stable_labels,
    )
    candidates = candidates.select_rows(candidates.group > 0)
    match = _match_candidates(candidates, np.bincount(group), active_weight, absence > 0)
    matched_ids[match >= 0] = ids[match[match >= 0]]
    return matched_ids[1:]


def _match_candidates(
    candidates: _Candidates, group_sizes: np.ndarray, active_weight: np.ndarray, absent: np.ndarray
) -> np.ndarray:
    """Return the community index of each group, or -1.

    After each round, groups that matched an `absent` community are removed and the others are rescored. When
    a merge is reverted, the remainder of the merged community thus keeps its id, however small it is.
    """
    match, is_matched = np.full(len(group_sizes), -1), np.zeros(len(absent), bool)
    while len(candidates.group):
        group, community = candidates.group, candidates.community
        score = _score_candidates(candidates, group_sizes[group], active_weight[community], absent[community])
        score[is_matched[community] | (match[group] >= 0)] = 0
        selected = match_greedily(group, community, score)
        match[group[selected]], is_matched[community[selected]] = community[selected], True
        has_returned = np.zeros(len(group_sizes), bool)
        has_returned[group[selected]] = absent[community[selected]]
        removed = has_returned[group]
        if not removed.any():
            break
        removed_weight = np.bincount(community[removed], candidates.overlap[removed], len(absent))
        active_weight, candidates = active_weight - removed_weight, candidates.select_rows(~removed)
    return match


def _score_candidates(
    candidates: _Candidates, group_size: np.ndarray, active_weight: np.ndarray, absent: np.ndarray
) -> np.ndarray:
    """Return the score of each candidate, or 0 if it is ineligible."""
    _, community, overlap, recent_fraction, shared_count, same_label = candidates
    # With overlapping groups, a member that was removed with one group can remain in another.
    similarity = overlap / (group_size + np.maximum(active_weight - overlap, 0))
    max_overlap = np.zeros(community.max() + 1)
    np.maximum.at(max_overlap, community, overlap)
    # A few members of an inactive community represent it only if they are at least half of their group.
    representative = (recent_fraction >= 0.15) | ((shared_count >= 2) & (2 * shared_count >= group_size))
    similar = (recent_fraction >= 0.5) | ((similarity >= MIN_SIMILARITY) & (representative | same_label))
    factor = np.where(absent, np.where(same_label, SAME_LABEL_RETURN_FACTOR, RETURN_FACTOR), 1)
    eligible = similar & (overlap >= max_overlap[community])
    return eligible * (similarity * factor + 1e-9 * same_label)


def match_greedily(left: np.ndarray, right: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Return the row indices of a one-to-one matching, taking rows with `score` > 0 in descending order."""
    rows = np.flatnonzero(score > 0)
    rows = rows[np.argsort(-score[rows], kind="stable")]
    selected, used_left, used_right = [], set(), set()
    for row, left_id, right_id in zip(rows.tolist(), left[rows].tolist(), right[rows].tolist(), strict=True):
        if left_id not in used_left and right_id not in used_right:
            selected.append(row)
            used_left.add(left_id)
            used_right.add(right_id)
    return np.array(selected, np.intp)
