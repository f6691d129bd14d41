"""Queries for positional analysis: node similarity and blockmodels."""

from typing import Annotated

import numpy as np

from anabranch.errors import NotFoundError
from anabranch.methods.contract import Step
from anabranch.metrics.modularity import compute_primary_labels
from anabranch.service.queries.hierarchies import CommunitiesOption, HeightOption, LevelOption
from anabranch.service.queries.partitions import (
    compute_cut_partition,
    read_primary_labels,
    read_stored_partition,
)
from anabranch.service.registry import Cost, Table, query
from anabranch.service.view import StepSelection, View


@query("similar", "methods", cost=Cost.COMPUTATION)
def find_similar_nodes(
    view: View,
    node: Annotated[str, "The node's label."],
    *,
    when: StepSelection,
    measure: Annotated[str, "The measure of likeness; `methods hierarchical` lists them."] = "cosine",
    top: Annotated[int, "How many matches to give."] = 10,
    directed: Annotated[bool, "Tell ties sent from ties received."] = False,
    weighted: Annotated[bool, "Use the weights of ties."] = True,
    convention: Annotated[str, "relaxed leaves a pair's own columns out; strict does not."] = "relaxed",
    decay: Annotated[float, "For the katz measures: α, as a share of its upper bound."] = 0.5,
    rounds: Annotated[int, "For rege and catrege: the number of rounds."] = 3,
) -> Table:
    """The nodes whose ties at a step are most like a node's own, best first."""
    from anabranch.methods.roles.measures import DISTANCES, Comparison, find_best_matches
    from anabranch.methods.validation import check_range

    check_range("top", top, 1)
    comparison = Comparison(measure, directed, weighted, convention, decay, rounds=rounds)
    snapshot, step_number = view.read_snapshot(when.step), view.get_step_number(when.step)
    node_indices = np.flatnonzero(snapshot.nodes == view.resolve_node(node))
    if not len(node_indices):
        raise NotFoundError(f"{node} is silent at step {step_number}. `trail` shows its active steps.")
    match_indices, scores = find_best_matches(Step(snapshot), int(node_indices[0]), comparison, top)
    primary_labels = read_primary_labels(view, when.step, snapshot)[match_indices].tolist()
    communities = [label if label > 0 else None for label in primary_labels]
    labels = view.get_community_labels(communities)
    node_labels = view.get_node_labels(snapshot.nodes[match_indices])
    rows = list(zip(node_labels, scores.tolist(), communities, map(labels.get, communities), strict=True))
    columns = ("node", "distance" if measure in DISTANCES else "similarity", "community", "label")
    return Table(columns, rows, facts={"step": step_number, "measure": measure})


@query("blockmodel", "methods")
def get_blockmodel(
    view: View,
    *,
    when: StepSelection,
    directed: Annotated[
        bool | None, "Tell ties sent from ties received; by default as the analysis does."
    ] = None,
    communities: CommunitiesOption = None,
    height: HeightOption = None,
    level: LevelOption = None,
) -> Table:
    """The density, image and errors of the ties from each position to each, at a step.

    Positions are the analysis's communities, or the groups of another cut. A block's image is 1 from the
    overall density up, and its errors are the cells that differ from the image.
    """
    from anabranch.methods.roles.blockmodel import build_blockmodel

    snapshot, has_cut = view.read_snapshot(when.step), (communities, height, level) != (None, None, None)
    if has_cut:
        partition = compute_cut_partition(view, when.step, snapshot, communities, height, level)
    else:
        partition = read_stored_partition(view, when.step, snapshot)
    directed = view.analysis.settings.parameters.get("directed", False) if directed is None else directed
    model = build_blockmodel(
        snapshot, compute_primary_labels(partition, len(snapshot.nodes)), directed=directed
    )
    group_ids, error_count = model.labels.tolist(), int(model.errors.sum())
    labels = (
        {group: f"group {group}" for group in group_ids} if has_cut else view.get_community_labels(group_ids)
    )
    matrices = [np.ma.masked_invalid(matrix).tolist() for matrix in (model.density, model.mean_weight)]
    matrices += [model.image.astype(int).tolist(), model.errors.tolist()]
    rows = [
        (source, labels[source], target, labels[target], *(matrix[i][j] for matrix in matrices))
        for i, source in enumerate(group_ids)
        for j, target in enumerate(group_ids)
    ]
    columns = (
        "source",
        "source_label",
        "target",
        "target_label",
        "density",
        "mean_weight",
        "image",
        "errors",
    )
    note = f"The overall density is {model.overall_density:.3g}; {error_count:,} cells differ from the image."
    facts = {
        "step": view.get_step_number(when.step),
        "positions": len(group_ids),
        "directed": directed,
        "overall_density": model.overall_density,
        "error": error_count,
    }
    return Table(columns, rows, [note], facts)
