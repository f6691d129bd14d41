"""The tracker state that is carried between steps: the current and former members of each community."""

from typing import NamedTuple

import numpy as np

from anabranch.tracking.membership import (
    NO_COMMUNITY,
    MembershipTable,
    factorize_ids,
    join_on_node,
    pack_pairs,
)

LEARNING_RATE = 0.5
MIN_LOYALTY = 0.1
MAX_ABSENCE = 50
MAX_FORMER_COMMUNITIES = 3


class Memory(NamedTuple):
    """One row per current or former membership, sorted by node. The field names are stored keys.

    Loyalty changes only at steps where the community is present, so an inactive or merged community keeps
    its last observed state. Empty steps are not counted.
    """

    node: np.ndarray  # int32
    community: np.ndarray  # int32
    loyalty: np.ndarray  # float32: exponential moving average of membership, over steps when both were active
    absence: np.ndarray  # uint8: steps since the membership was last observed
    current: np.ndarray  # bool: whether the membership held when the node was last active
    label: np.ndarray  # int32: the method's label for the community when the membership was last observed

    @classmethod
    def create_empty(cls) -> Memory:
        return cls.from_assignments(np.empty(0, np.int32), np.empty(0, np.int32), absence=0)

    @classmethod
    def from_assignments(cls, node: np.ndarray, community: np.ndarray, absence: int) -> Memory:
        """Build current rows with loyalty 1 and no label, last observed `absence` steps ago."""
        count = len(node)
        loyalty, absences = np.ones(count, np.float32), np.full(count, absence, np.uint8)
        return cls(node, community, loyalty, absences, np.ones(count, bool), np.full(count, -1, np.int32))

    def select_rows(self, selector: np.ndarray) -> Memory:
        return Memory(*(column[selector] for column in self))

    def merge_rows(self, other: Memory) -> Memory:
        merged = Memory(*map(np.concatenate, zip(self, other, strict=True)))
        return merged.select_rows(np.argsort(merged.node, kind="stable"))

    def find_unknown_nodes(self, nodes: np.ndarray) -> np.ndarray:
        return nodes[~np.isin(nodes, self.node, kind="table")]

    def apply_step(self, table: MembershipTable, labels: np.ndarray) -> Memory:
        """Return the memory after observing `table`. `labels` holds the method's label for each row."""
        memory_rows, table_rows = join_on_node(self.node, table.node)
        matches = self.community[memory_rows] == table.community[table_rows]
        matched_memory_rows, matched_table_rows = memory_rows[matches], table_rows[matches]
        assigned = table.community != NO_COMMUNITY
        ids, inverse = factorize_ids(np.concatenate([self.community, table.community]))
        memory_community, table_community = inverse[: len(self.node)], inverse[len(self.node) :]
        in_table = np.bincount(table_community, minlength=len(ids)) > 0
        in_memory = np.bincount(memory_community, minlength=len(ids)) > 0

        loyalty, absence = self.loyalty.copy(), self.absence + np.uint8(1)
        current, label = self.current.copy(), self.label.copy()
        # An unassigned node is not evidence against its previous membership.
        observed = assigned[table_rows] & in_table[memory_community[memory_rows]]
        loyalty[memory_rows[observed]] *= 1 - LEARNING_RATE
        loyalty[matched_memory_rows] += LEARNING_RATE
        current[memory_rows] = False
        current[matched_memory_rows], absence[matched_memory_rows] = True, 0
        label[matched_memory_rows] = labels[matched_table_rows]
        retained = Memory(self.node, self.community, loyalty, absence, current, label)
        retained = retained.select_rows((loyalty >= MIN_LOYALTY) & (absence <= MAX_ABSENCE))

        is_new = assigned
        is_new[matched_table_rows] = False
        added = Memory.from_assignments(table.node[is_new], table.community[is_new], absence=0)
        added.loyalty[in_memory[table_community[is_new]]] = LEARNING_RATE
        return retained._evict_oldest_rows().merge_rows(added._replace(label=labels[is_new]))

    def _evict_oldest_rows(self) -> Memory:
        """Keep each node's MAX_FORMER_COMMUNITIES latest former memberships, to bound the row count."""
        limit, former = MAX_FORMER_COMMUNITIES, np.flatnonzero(~self.current)
        rows = former[np.bincount(self.node[former])[self.node[former]] > limit]
        if not len(rows):
            return self
        rows = rows[np.argsort(pack_pairs(self.node[rows], self.absence[rows]), kind="stable")]
        nodes, retained = self.node[rows], np.ones(len(self.node), bool)
        retained[rows[limit:][nodes[limit:] == nodes[:-limit]]] = False
        return self.select_rows(retained)
