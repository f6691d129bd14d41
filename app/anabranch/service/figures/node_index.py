"""Build the compressed index of node histories that the HTML report embeds for its search."""

import base64
import json
import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from anabranch.plotting.svg import get_color
from anabranch.service.figures.history import format_step_label
from anabranch.service.view import View
from anabranch.storage.queries import membership_history
from anabranch.storage.queries.membership_intervals import (
    ONGOING,
    MembershipIntervals,
    read_all_intervals,
    read_node_intervals,
)
from anabranch.storage.queries.scope import list_result_ids

MAX_BYTE_COUNT = 2_500_000
MAX_NODE_COUNT = 250_000
"""Bounds the time to write the report, regardless of the compression ratio."""
MIN_CHUNK_SIZE, MAX_CHUNK_SIZE = 16, 4096


class NodeIndex(NamedTuple):
    packed: str
    """A base64-encoded zlib stream with one JSON chunk per line."""
    indexed_count: int
    """The number of indexed nodes."""
    active_count: int
    """The number of active nodes in the view. It includes erased nodes, which are never indexed."""
    is_complete: bool


def build_node_index(
    view: View,
    visible_ids: Collection[int],
    node_labels: Collection[str] | None = None,
    max_bytes: int = MAX_BYTE_COUNT,
) -> NodeIndex:
    """Index as many nodes as fit in `max_bytes`, restricted to `node_labels` unless that is None.

    Nodes are ranked by their number of steps in the communities `visible_ids`, then in any community.
    """
    ranked_ids, last_steps = _rank_nodes(view, visible_ids)
    active_count = len(ranked_ids)
    if node_labels is None:
        intervals = read_all_intervals(view.scope)
    else:
        ranked_ids = ranked_ids[np.isin(ranked_ids, [view.resolve_node(label) for label in node_labels])]
        intervals = read_node_intervals(view.scope, ranked_ids.tolist())
    ranked_ids = ranked_ids[:MAX_NODE_COUNT]
    is_ongoing = intervals.last == ONGOING
    intervals = intervals._replace(last=np.where(is_ongoing, last_steps[intervals.node], intervals.last))
    compressor, compressed, offset, indexed_count = zlib.compressobj(), b"", 0, 0
    written_communities: set[int] = set()
    written_steps: set[int] = set()
    while offset < len(ranked_ids):
        node_ids = ranked_ids[offset : offset + min(max(MIN_CHUNK_SIZE, offset // 4), MAX_CHUNK_SIZE)]
        chunk_intervals = intervals.select_rows(np.isin(intervals.node, node_ids))
        chunk = _build_chunk(
            view, np.sort(node_ids).tolist(), chunk_intervals, written_communities, written_steps
        )
        # Compress with a copy, so that a chunk that exceeds `max_bytes` after base64 can be discarded.
        next_compressor = compressor.copy()
        chunk_bytes = next_compressor.compress(json.dumps(chunk, separators=(",", ":")).encode() + b"\n")
        if (len(compressed) + len(chunk_bytes) + len(next_compressor.copy().flush())) * 4 / 3 > max_bytes:
            break
        compressor, compressed = next_compressor, compressed + chunk_bytes
        offset += len(node_ids)
        indexed_count += len(chunk["names"])
        written_communities |= chunk["communities"].keys()
        written_steps |= chunk["times"].keys()
    encoded = base64.b64encode(compressed + compressor.flush()).decode()
    return NodeIndex(encoded, indexed_count, active_count, offset == active_count)


def _rank_nodes(view: View, visible_ids: Collection[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of the active nodes in rank order, and the last active step by node id."""
    last_steps, visible_counts, assigned_counts = np.zeros((3, view.network.node_count), np.int64)
    is_active = np.zeros(len(last_steps), bool)
    results = list_result_ids(view.scope, view.first_step, view.last_step)
    for frame in membership_history.iter_frames(view.scope, results):
        is_active[frame.membership_table.node], last_steps[frame.membership_table.node] = True, frame.step
        members = frame.membership_table.select_assigned()
        assigned_counts[members.node] += 1
        visible_counts[members.node[np.isin(members.community, list(visible_ids))]] += 1
    order = np.lexsort((-assigned_counts, -visible_counts))
    return order[is_active[order]], last_steps


def _build_chunk(
    view: View,
    node_ids: list[int],
    intervals: MembershipIntervals,
    written_communities: set[int],
    written_steps: set[int],
) -> dict[str, Any]:
    """Return the labels and `(community, first step number, last step number)` intervals of `node_ids`.

    The chunk also holds the labels of the communities and steps that no earlier chunk has written.
    """
    labelled_nodes = zip(node_ids, view.get_node_labels(node_ids), strict=True)
    node_labels = {node_id: label for node_id, label in labelled_nodes if label is not None}
    rows_by_node: dict[int, list[tuple[int, int, int]]] = {node_id: [] for node_id in node_labels}
    for node_id, community, first, last, _ in intervals.to_tuples():
        if node_id in rows_by_node:
            rows_by_node[node_id].append((community, view.get_step_number(first), view.get_step_number(last)))
    rows = [row for node_rows in rows_by_node.values() for row in node_rows]
    labels = view.get_community_labels({row[0] for row in rows} - written_communities)
    new_steps = {step for row in rows for step in row[1:]} - written_steps
    return {
        "names": list(node_labels.values()),
        "spells": list(rows_by_node.values()),
        "communities": {community: (labels[community], get_color(community)) for community in sorted(labels)},
        "times": {step: format_step_label(view, step) for step in sorted(new_steps)},
    }
