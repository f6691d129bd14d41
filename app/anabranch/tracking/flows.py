"""Membership changes since each node was last active, per node and aggregated per pair of communities."""

from typing import NamedTuple

import numpy as np

from anabranch.tracking.membership import (
    NO_COMMUNITY,
    MembershipTable,
    join_on_node,
    pack_pairs,
    unpack_pairs,
)
from anabranch.tracking.memory import Memory


class Moves(NamedTuple):
    """`node` left `previous` and joined `community`; either can be NO_COMMUNITY."""

    node: np.ndarray
    previous: np.ndarray
    community: np.ndarray
    strength: np.ndarray


class Flows(NamedTuple):
    """Counts of active nodes by previous and current community, including `source == target`."""

    source: np.ndarray
    target: np.ndarray
    size: np.ndarray  # Nodes that were active in the previous step.
    arrived: np.ndarray  # Nodes that were not.


def compute_moves_and_flows(
    memory: Memory, table: MembershipTable, previous_nodes: np.ndarray
) -> tuple[Moves, Flows]:
    """Compare a step's `table` with the preceding `memory` and the previous step's active nodes.

    If a node leaves and joins several communities, departures and arrivals are paired in order and the
    remainder is paired with NO_COMMUNITY, so that each is counted once.
    """
    current_rows = np.flatnonzero(memory.current)
    node, community = memory.node[current_rows], memory.community[current_rows]
    memory_rows, table_rows = join_on_node(node, table.node)
    unchanged = community[memory_rows] == table.community[table_rows]
    previous = np.full(len(table.node), NO_COMMUNITY, np.int32)
    previous[table_rows[unchanged]] = community[memory_rows[unchanged]]

    has_left = np.zeros(len(node), bool)
    has_left[memory_rows] = True
    has_left[memory_rows[unchanged]] = False
    departures, arrivals = np.flatnonzero(has_left), np.flatnonzero(previous == NO_COMMUNITY)
    keys = _build_occurrence_keys(node[departures]), _build_occurrence_keys(table.node[arrivals])
    _, paired_departures, paired_arrivals = np.intersect1d(*keys, assume_unique=True, return_indices=True)
    previous[arrivals[paired_arrivals]] = community[departures[paired_departures]]
    unpaired = np.delete(departures, paired_departures)
    zeros = np.zeros(len(unpaired), np.int8)
    transitions = Moves(
        np.concatenate([table.node, node[unpaired]]),
        np.concatenate([previous, community[unpaired]]),
        np.concatenate([table.community, zeros]),
        np.concatenate([table.strength, zeros]),
    )
    moved = np.flatnonzero(transitions.previous != transitions.community)
    order = np.argsort(pack_pairs(transitions.community[moved], transitions.previous[moved]), kind="stable")
    moved = moved[order]
    return Moves(*(column[moved] for column in transitions)), _aggregate_flows(transitions, previous_nodes)


def _build_occurrence_keys(nodes: np.ndarray) -> np.ndarray:
    """Return a unique key per row of the sorted `nodes`: (node, number of earlier rows of that node)."""
    return pack_pairs(nodes, np.arange(len(nodes)) - np.searchsorted(nodes, nodes))


def _aggregate_flows(transitions: Moves, previous_nodes: np.ndarray) -> Flows:
    keys = pack_pairs(transitions.previous, transitions.community)
    pairs, totals = np.unique(keys, return_counts=True)
    arrival_keys = keys[~np.isin(transitions.node, previous_nodes, kind="table")]
    arrived = np.bincount(np.searchsorted(pairs, np.sort(arrival_keys)), minlength=len(pairs))
    return Flows(*unpack_pairs(pairs), totals - arrived, arrived)
