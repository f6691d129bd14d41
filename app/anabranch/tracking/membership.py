"""The node-to-community assignments of one step, and array operations on columns of ids."""

from typing import NamedTuple

import numpy as np

NO_COMMUNITY = 0


class MembershipTable(NamedTuple):
    """One row per (active node, community), sorted by both. An unassigned node has one NO_COMMUNITY row."""

    node: np.ndarray  # int32
    community: np.ndarray  # int32
    strength: np.ndarray  # float32; 0 with NO_COMMUNITY

    @classmethod
    def from_assignments(
        cls, node_ids: np.ndarray, node_index: np.ndarray, community: np.ndarray, strength: np.ndarray
    ) -> MembershipTable:
        """Build a table of all active `node_ids`. Assignment i refers to `node_ids[node_index[i]]`."""
        unassigned = np.ones(len(node_ids), bool)
        unassigned[node_index] = False
        zeros = np.zeros(np.count_nonzero(unassigned), np.int8)
        return cls(
            np.concatenate([node_ids[node_index], node_ids[unassigned]]).astype(np.int32, copy=False),
            np.concatenate([community, zeros]).astype(np.int32, copy=False),
            np.concatenate([strength, zeros]).astype(np.float32, copy=False),
        ).sort_rows()

    @classmethod
    def create_empty(cls) -> MembershipTable:
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))

    def sort_rows(self) -> MembershipTable:
        keys = pack_pairs(self.node, self.community)
        return self if np.all(keys[1:] > keys[:-1]) else self.select_rows(np.argsort(keys))

    def select_rows(self, selector: np.ndarray | slice) -> MembershipTable:
        return MembershipTable(self.node[selector], self.community[selector], self.strength[selector])

    def select_assigned(self) -> MembershipTable:
        return self.select_rows(self.community != NO_COMMUNITY)


def pack_pairs(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """Pack pairs of non-negative int32 values into int64 keys that sort by `major`, then `minor`."""
    return major.astype(np.int64) << 32 | minor


def unpack_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def join_on_node(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inner-join two sorted columns of node ids. Return the left and right row index of each match."""
    if not len(left) or not len(right):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    counts = np.bincount(right, minlength=left[-1] + 1)
    match_counts, first_match = counts[left], (np.cumsum(counts) - counts)[left]
    if match_counts.max() <= 1:
        rows = np.flatnonzero(match_counts)
        return rows, first_match[rows]
    rows = np.repeat(np.arange(len(left)), match_counts)
    return rows, np.arange(len(rows)) + (first_match - np.cumsum(match_counts) + match_counts)[rows]


def sort_unique(values: np.ndarray) -> np.ndarray:
    # With return_counts, NumPy sorts instead of hashing, which is much faster on large arrays.
    return np.unique(values, return_counts=True)[0]


def is_in_sorted(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Return a mask of the `keys` that occur in `sorted_keys`, by binary search."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys[np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)] == keys


def factorize_ids(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `np.unique(ids, return_inverse=True)` for non-negative `ids`, in linear time if dense."""
    if not len(ids) or ids.max() > 8 * len(ids) + 4096:
        return np.unique(ids, return_inverse=True)
    used = np.zeros(ids.max() + 1, bool)
    used[ids] = True
    return np.flatnonzero(used).astype(ids.dtype), (np.cumsum(used) - 1)[ids]


def count_shared_members(
    left: MembershipTable, right: MembershipTable
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sparse contingency table as (left community, right community, shared node count)."""
    left_rows, right_rows = join_on_node(left.node, right.node)
    keys = pack_pairs(left.community[left_rows], right.community[right_rows])
    keys, counts = np.unique(keys, return_counts=True)
    return *unpack_pairs(keys), counts
