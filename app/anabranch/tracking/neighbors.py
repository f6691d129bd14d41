"""The edges from nodes to each community at one step. Direction and self-loops are ignored."""

from typing import NamedTuple

import numpy as np

from anabranch.snapshots.graph import Snapshot
from anabranch.tracking.membership import MembershipTable, join_on_node, pack_pairs, sort_unique, unpack_pairs


class NeighborCounts(NamedTuple):
    """One row per node and community of its neighbors, including NO_COMMUNITY, sorted by both."""

    node: np.ndarray
    community: np.ndarray
    ties: np.ndarray  # The number of distinct neighbors.


def count_neighbors_by_community(
    snapshot: Snapshot, table: MembershipTable, nodes: np.ndarray | None = None
) -> NeighborCounts:
    """Return the counts for the ids in `nodes`, or for all nodes if it is None."""
    neighbor, node = unpack_pairs(sort_unique(_find_incident_arcs(snapshot, nodes)[0]))
    arc_rows, table_rows = join_on_node(neighbor, table.node)
    pairs, counts = np.unique(pack_pairs(node[arc_rows], table.community[table_rows]), return_counts=True)
    return NeighborCounts(*unpack_pairs(pairs), counts)


def sum_weights_by_community(snapshot: Snapshot, table: MembershipTable, node: int) -> dict[int, float]:
    """Return the total edge weight between `node` and each adjacent community."""
    keys, weights = _find_incident_arcs(snapshot, np.array([node]))
    order = np.argsort(keys)
    arc_rows, table_rows = join_on_node(unpack_pairs(keys[order])[0], table.node)
    communities, inverse = np.unique(table.community[table_rows], return_inverse=True)
    totals = np.bincount(inverse, weights[order][arc_rows])
    return dict(zip(communities.tolist(), totals.tolist(), strict=True))


def _find_incident_arcs(snapshot: Snapshot, nodes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the packed (neighbor id, node id) key and the weight of each arc incident to `nodes`."""
    selected = np.ones(len(snapshot.nodes), bool) if nodes is None else np.isin(snapshot.nodes, nodes)
    keys, weights = [], []
    for node, neighbor in ((snapshot.source, snapshot.target), (snapshot.target, snapshot.source)):
        arcs = np.flatnonzero(selected[node] & (node != neighbor))
        keys.append(pack_pairs(snapshot.nodes[neighbor[arcs]], snapshot.nodes[node[arcs]]))
        weights.append(snapshot.weight[arcs])
    return np.concatenate(keys), np.concatenate(weights)
