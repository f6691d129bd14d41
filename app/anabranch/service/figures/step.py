"""Prepare the data of figures that show one step."""

from functools import partial

import numpy as np

from anabranch.metrics.modularity import compute_primary_labels
from anabranch.plotting import hierarchies, matrices, network
from anabranch.plotting.network_layout import MAX_DISCS, MAX_NODES_PER_DISC, Disc, Lifespan, place_discs
from anabranch.service.figures.history import query_records
from anabranch.service.figures.registry import Renderer, create_blank_renderer, figure
from anabranch.service.queries.partitions import read_hierarchy, read_primary_labels, read_stored_partition
from anabranch.service.view import StepSelection, View
from anabranch.snapshots.graph import Snapshot
from anabranch.storage.interactions import nodes
from anabranch.storage.queries import layout_bounds
from anabranch.tracking.membership import NO_COMMUNITY, join_on_node

STEPS_PER_LAYOUT = 128
MAX_LAYOUT_COMMUNITY_COUNT = 400
MAX_BLOCK_COUNT = 24
UNASSIGNED_LABEL = "no community"


@figure("network")
def prepare_network(view: View, *, when: StepSelection) -> Renderer:
    """The nodes and ties of a step, in a layout that lasts from step to step."""
    snapshot = view.read_snapshot(when.step)
    partition, node_count = read_stored_partition(view, when.step, snapshot), len(snapshot.nodes)
    communities = np.maximum(compute_primary_labels(partition, node_count), NO_COMMUNITY)
    discs = _compute_layout(view, when.step)
    # Snapshot nodes are sorted by label hash, so a community's first members are a sample that is stable
    # across steps.
    samples = [np.flatnonzero(communities == community)[:MAX_NODES_PER_DISC] for community in discs]
    node_indices = np.concatenate(samples)
    node_labels = view.get_node_labels(snapshot.nodes[node_indices])
    node_indices = node_indices[np.array([label is not None for label in node_labels], bool)]
    if not len(node_indices):
        return create_blank_renderer("None of the largest communities is active at this step.")
    source, target, weight = _extract_subgraph(snapshot, node_indices)
    edge_order = np.argsort(-weight, kind="stable")
    edge_count_text = _format_subset_count(min(len(source), network.MAX_EDGES), len(source))
    note = f"{_format_subset_count(len(node_indices), node_count)} nodes; {edge_count_text} ties among them"
    is_overlapping = np.bincount(partition.node, minlength=node_count)[node_indices] > 1
    if is_overlapping.any():
        note += "; a ring marks a node in several communities"
    data = network.NetworkData(
        [label for label in node_labels if label is not None],
        nodes.read_sort_keys(view.connection, view.network.id, snapshot.nodes[node_indices]),
        communities[node_indices],
        is_overlapping,
        source[edge_order],
        target[edge_order],
        discs,
        _get_labels(view, np.unique(communities[node_indices]).tolist()),
        note,
    )
    return partial(network.draw_network, data)


@figure("matrix")
def prepare_matrix(view: View, *, when: StepSelection) -> Renderer:
    """The adjacency matrix of a step, ordered by community."""
    snapshot = view.read_snapshot(when.step)
    communities = _read_primary_communities(view, when.step, snapshot)
    ids = sorted(_find_largest_communities(communities), key=lambda community: community == NO_COMMUNITY)
    degrees = np.bincount(np.concatenate([snapshot.source, snapshot.target]), minlength=len(communities))
    blocks = {community: np.flatnonzero(communities == community) for community in ids}
    order = np.concatenate([block[np.argsort(-degrees[block], kind="stable")] for block in blocks.values()])
    source, target, _ = _extract_subgraph(snapshot, order)
    note = f"{_format_subset_count(len(order), len(communities))} nodes"
    if len(order) > matrices.MAX_UNBINNED_NODES:
        note += f", about {len(order) / matrices.BIN_COUNT:,.1f} to a row; darker cells hold more ties"
    sizes = {community: len(block) for community, block in blocks.items()}
    return partial(matrices.draw_adjacency_matrix, sizes, _get_labels(view, ids), source, target, note)


@figure("dendrogram")
def prepare_dendrogram(view: View, *, when: StepSelection) -> Renderer:
    """The top of a step's dendrogram, for the methods that keep one."""
    details, snapshot = read_hierarchy(view, when.step, "merges"), view.read_snapshot(when.step)
    communities = _read_primary_communities(view, when.step, snapshot)
    # A leaf is one node or, in link clustering, the two endpoints of an edge.
    leaf_nodes = details.get("links", np.arange(len(communities))[:, None])
    first, last = communities[leaf_nodes[:, 0]], communities[leaf_nodes[:, -1]]
    leaf_communities = np.where(first == last, first, NO_COMMUNITY).tolist()

    def format_leaf(leaf: int) -> str:
        labels = view.get_node_labels(snapshot.nodes[leaf_nodes[leaf]])
        return " – ".join(label or "(forgotten)" for label in labels)

    cut_height = view.get_result(when.step).figures.get("height")
    # Drawn now, because `format_leaf` needs the open connection.
    dendrogram = hierarchies.draw_dendrogram(
        details["merges"], details["heights"], leaf_communities, format_leaf, cut_height
    )
    return lambda _: dendrogram


@figure("curve")
def prepare_score_curve(view: View, *, when: StepSelection) -> Renderer:
    """The score of every cut of a step's dendrogram, such as the Girvan-Newman curve."""
    details = read_hierarchy(view, when.step, "merges")
    score_name = "partition_density" if "links" in details else "modularity"
    leaf_count = len(details["links"] if "links" in details else view.read_snapshot(when.step).nodes)
    return lambda _: hierarchies.draw_score_curve(np.nan_to_num(details[score_name]), leaf_count, score_name)


@figure("overlaps")
def prepare_overlaps(view: View, *, when: StepSelection) -> Renderer:
    """How many members each pair of a step's largest communities shares."""
    memberships = view.read_memberships(when.step).select_assigned()
    if not (ids := _find_largest_communities(memberships.community)):
        return create_blank_renderer("There are no communities at this step.")
    memberships = memberships.select_rows(np.isin(memberships.community, ids))
    matrix_indices = np.argsort(ids)[np.searchsorted(np.sort(ids), memberships.community)]
    shared_counts = np.zeros((len(ids), len(ids)))
    np.add.at(
        shared_counts,
        tuple(matrix_indices[rows] for rows in join_on_node(memberships.node, memberships.node)),
        1,
    )
    note = "Shared members; the diagonal has each community's size"
    labels = view.get_community_labels(ids)
    return partial(matrices.draw_heatmap, "Overlaps", ids, labels, shared_counts, "{:,.0f}", note, None)


@figure("blockmodel")
def prepare_blockmodel(view: View, *, when: StepSelection) -> Renderer:
    """The density of the ties from each of a step's largest communities to each."""
    if not (ids := _find_largest_communities(view.read_memberships(when.step).select_assigned().community)):
        return create_blank_renderer("There are no communities at this step.")
    blocks = {
        (row["source"], row["target"]): row
        for row in query_records(view, "blockmodel", step=view.get_step_number(when.step))
    }
    ids = [community for community in ids if (community, community) in blocks]
    density, image = (
        np.array([[blocks[a, b][name] for b in ids] for a in ids], float) for name in ("density", "image")
    )
    note = "Density from row to column; a frame marks the image's ones"
    labels = view.get_community_labels(ids)
    return partial(matrices.draw_heatmap, "Blockmodel", ids, labels, density, "{:.2f}", note, image)


def _compute_layout(view: View, step: int) -> dict[int, Disc]:
    """Return each community's disc at `step`. One layout covers STEPS_PER_LAYOUT steps, to bound its cost."""
    first = step - view.get_step_number(step) % STEPS_PER_LAYOUT
    last = first + STEPS_PER_LAYOUT - 1
    rows = layout_bounds.list_largest_communities(view.scope, first, last, MAX_LAYOUT_COMMUNITY_COUNT)
    lifespans = [Lifespan._make(row) for row in rows]
    if unassigned_count := layout_bounds.find_max_unassigned_count(view.scope, first, last):
        lifespans.insert(MAX_DISCS - 1, Lifespan(NO_COMMUNITY, first, last, unassigned_count))
    return place_discs(lifespans)


def _read_primary_communities(view: View, step: int, snapshot: Snapshot) -> np.ndarray:
    return np.maximum(read_primary_labels(view, step, snapshot), NO_COMMUNITY)


def _find_largest_communities(communities: np.ndarray) -> list[int]:
    ids, sizes = np.unique(communities, return_counts=True)
    return ids[np.argsort(-sizes, kind="stable")[:MAX_BLOCK_COUNT]].tolist()


def _get_labels(view: View, ids: list[int]) -> dict[int, str]:
    labels = view.get_community_labels(ids)
    return {community: labels.get(community, UNASSIGNED_LABEL) for community in ids}


def _extract_subgraph(snapshot: Snapshot, node_indices: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the sources, targets and weights of the undirected, loop-free subgraph on `node_indices`.

    Sources and targets are indices into `node_indices`. The weights of reciprocal edges are summed.
    """
    node_count = len(node_indices)
    subgraph_indices = np.full(len(snapshot.nodes), -1, np.int64)
    subgraph_indices[node_indices] = np.arange(node_count)
    source, target = subgraph_indices[snapshot.source], subgraph_indices[snapshot.target]
    mask = (source >= 0) & (target >= 0) & (source != target)
    low, high = np.minimum(source[mask], target[mask]), np.maximum(source[mask], target[mask])
    keys, inverse = np.unique(low * node_count + high, return_inverse=True)
    return keys // node_count, keys % node_count, np.bincount(inverse, snapshot.weight[mask], len(keys))


def _format_subset_count(count: int, total: int) -> str:
    return f"{total:,}" if count == total else f"{count:,} of {total:,}"
