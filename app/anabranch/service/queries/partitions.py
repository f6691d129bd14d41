"""A step's partition as `Memberships`: either the stored one, or another cut of its hierarchy."""

from typing import Literal

import numpy as np

from anabranch.errors import BadInputError
from anabranch.methods.alignment import find_node_indices
from anabranch.methods.contract import Memberships, Record
from anabranch.methods.dendrogram import Cut, compute_cluster_labels
from anabranch.methods.overlapping.covers import build_link_cover
from anabranch.methods.validation import check_range
from anabranch.metrics.modularity import compute_primary_labels
from anabranch.service.view import View
from anabranch.snapshots.graph import Snapshot


def read_stored_partition(view: View, step: int, snapshot: Snapshot) -> Memberships:
    """Return the stored memberships, with indices into `snapshot.nodes` and community ids as labels."""
    memberships = view.read_memberships(step).select_assigned()
    node_indices = find_node_indices(snapshot.nodes, memberships.node).astype(np.int32)
    order = np.argsort(node_indices, kind="stable")
    return Memberships(node_indices[order], memberships.community[order], memberships.strength[order])


def read_primary_labels(view: View, step: int, snapshot: Snapshot) -> np.ndarray:
    """Return the id of the strongest community of each node in `snapshot`, or -1 if it has none."""
    return compute_primary_labels(read_stored_partition(view, step, snapshot), len(snapshot.nodes))


def read_hierarchy(view: View, step: int, key: Literal["merges", "levels"]) -> Record:
    """Return the details of `step`, or raise BadInputError if the method does not store `key`."""
    details = view.read_details(step)
    if key not in details:
        structure, methods = {
            "merges": ("dendrogram", "fast-greedy, walktrap, girvan-newman or hierarchical"),
            "levels": ("levels", "louvain or leiden"),
        }[key]
        raise BadInputError(f"{view.analysis.settings.method} keeps no {structure}. Analyse with {methods}.")
    return details


def compute_cut_partition(
    view: View,
    step: int,
    snapshot: Snapshot,
    community_count: int | None,
    height: float | None,
    level: int | None,
) -> Memberships:
    """Cut the hierarchy by one of `community_count`, `height` and `level`. Labels are size ranks from 1."""
    if [community_count, height, level].count(None) != 2:
        raise BadInputError("Say where to cut: give one of communities, height and level.")
    if level is not None:
        levels = read_hierarchy(view, step, "levels")["levels"]
        check_range("level", level, 1, len(levels))
        return _relabel_by_size(Memberships.from_labels(levels[level - 1]))
    details = read_hierarchy(view, step, "merges")
    if "links" in details and community_count is not None:
        raise BadInputError("A dendrogram of ties is cut by height, between 0 and 1.")
    leaf_count = len(details.get("links", snapshot.nodes))
    merge_count = Cut(community_count, height).count_merges(leaf_count, details["heights"])
    labels = compute_cluster_labels(leaf_count, details["merges"][:merge_count])
    if "links" in details:
        return _relabel_by_size(build_link_cover(details["links"], np.ones(leaf_count), labels))
    return _relabel_by_size(Memberships.from_labels(labels))


def _relabel_by_size(partition: Memberships) -> Memberships:
    size_ranks = np.argsort(np.argsort(-np.bincount(partition.label), kind="stable"))
    return partition._replace(label=(size_ranks[partition.label] + 1).astype(np.int32))
