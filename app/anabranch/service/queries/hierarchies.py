"""Queries about stored dendrograms and levels, and other cuts of them."""

from typing import Annotated

import numpy as np

from anabranch.metrics.modularity import compute_membership_modularity, compute_modularity
from anabranch.service.queries.partitions import compute_cut_partition, read_hierarchy
from anabranch.service.registry import Table, query
from anabranch.service.view import StepSelection, View

CommunitiesOption = Annotated[int | None, "Cut the dendrogram into this many groups."]
HeightOption = Annotated[float | None, "Cut the dendrogram at this height."]
LevelOption = Annotated[int | None, "Take this level of louvain or leiden; 1 is the finest."]


@query("dendrogram", "methods")
def get_dendrogram(view: View, *, when: StepSelection) -> Table:
    """The merges of a step's dendrogram, lowest first, with the score of a cut above each.

    Leaves are numbered from 0, and each merge makes the next number. A leaf's node stands beside it.
    """
    details = read_hierarchy(view, when.step, "merges")
    leaf_labels, score_name = view.get_node_labels(view.read_snapshot(when.step).nodes), "modularity"
    if "links" in details:  # Link clustering: each leaf is an edge.
        leaf_labels = [f"{leaf_labels[a]} – {leaf_labels[b]}" for a, b in details["links"].tolist()]
        score_name = "partition_density"
    leaf_count = len(leaf_labels)
    arrays = details["merges"], details["heights"], details[score_name][1:]
    rows = []
    for index, (children, height, score) in enumerate(
        zip(*(array.tolist() for array in arrays), strict=True)
    ):
        child_labels = (leaf_labels[child] if child < leaf_count else None for child in children)
        rows.append((leaf_count + index, *children, *child_labels, height, leaf_count - index - 1, score))
    columns = ("merge", "left", "right", "left_node", "right_node", "height", "groups", "score")
    facts = {"step": view.get_step_number(when.step), "leaves": leaf_count, "score": score_name}
    return Table(columns, rows, facts={**facts, **get_step_metrics(view, when.step)})


@query("levels", "methods")
def list_levels(view: View, *, when: StepSelection) -> Table:
    """The levels that louvain or leiden passed through at a step, finest first."""
    levels = read_hierarchy(view, when.step, "levels")["levels"]
    adjacency = view.read_snapshot(when.step).adjacency
    rows = [
        (level, int(labels.max()) + 1, int(np.bincount(labels).max()), compute_modularity(adjacency, labels))
        for level, labels in enumerate(levels, 1)
    ]
    return Table(
        ("level", "groups", "largest", "modularity"), rows, facts={"step": view.get_step_number(when.step)}
    )


@query("cut", "methods")
def cut_hierarchy(
    view: View,
    *,
    when: StepSelection,
    communities: CommunitiesOption = None,
    height: HeightOption = None,
    level: LevelOption = None,
) -> Table:
    """A step's nodes under another cut of its stored dendrogram or levels. Nothing is computed again."""
    snapshot = view.read_snapshot(when.step)
    partition = compute_cut_partition(view, when.step, snapshot, communities, height, level)
    order = np.argsort(partition.label, kind="stable")
    group_count = int(partition.label.max(initial=0))
    modularity = compute_membership_modularity(snapshot.adjacency, partition)
    node_labels = view.get_node_labels(snapshot.nodes[partition.node[order]])
    rows = list(zip(node_labels, partition.label[order].tolist(), strict=True))
    note = (
        f"Modularity {modularity:.3f}. Groups are numbered by size, for this answer only: they are not ids."
    )
    facts = {"step": view.get_step_number(when.step), "groups": group_count, "modularity": modularity}
    return Table(("node", "group"), rows, [note], facts)


def get_step_metrics(view: View, step: int) -> dict[str, float | None]:
    """Return the metrics that the method reported for `step`, such as the height of its cut."""
    return dict(result.figures) if (result := view.find_result(step)) else {}
