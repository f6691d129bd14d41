"""Selection of the steps and communities that an alluvial diagram shows.

A `transfers` array has the columns of `Transfer`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from anabranch.plotting.stream_layout import compute_lifespan_mask
from anabranch.tracking.membership import (
    NO_COMMUNITY,
    MembershipTable,
    is_in_sorted,
    pack_pairs,
    unpack_pairs,
)

OTHER_COMMUNITIES = -1
"""The id of the stream that aggregates all hidden communities."""
MAX_COLUMNS = 40
MAJOR_FRACTION = 0.3
"""A transfer of at least this fraction of a community is major: both its ends are shown if possible."""
TOTAL_STREAM_RATIO = 1.6
"""The limit on all streams, as a multiple of the limit on concurrent streams."""
EVENT_STREAM_FRACTION = 0.5
MIN_SIZE_FRACTION = 0.02
"""A community below this fraction of the largest one's size is too thin to draw."""


class Transfer(NamedTuple):
    """The number of `nodes` that are in `source` at `column - 1` and in `target` at `column`."""

    column: int
    source: int
    target: int
    nodes: int


class Streams(NamedTuple):
    sizes: dict[int, np.ndarray]
    """The size at each column of each visible community and of OTHER_COMMUNITIES."""
    transfers: list[Transfer]
    """All transfers between visible communities, and the major ones with OTHER_COMMUNITIES."""
    hidden: int
    """The number of communities in OTHER_COMMUNITIES."""


def sample_columns(weights: Sequence[int], max_count: int = MAX_COLUMNS) -> list[int]:
    """Return up to `max_count` indices: both ends, and the heaviest near each of evenly spaced positions."""
    count = len(weights)
    if count <= max_count:
        return list(range(count))
    stride, weight = (count - 1) / (max_count - 1), np.asarray(weights)
    # A search radius of a quarter stride keeps the columns apart.
    ranges = [
        np.arange(round((position - 0.25) * stride), round((position + 0.25) * stride) + 1)
        for position in range(1, max_count - 1)
    ]
    return sorted({0, count - 1, *(int(indices[weight[indices].argmax()]) for indices in ranges)})


def build_streams(
    tables: Iterable[MembershipTable],
    top: int,
    focus_ids: Collection[int] = (),
    event_ids: Sequence[int] = (),
) -> Streams:
    """Select at most `top` concurrent streams from `tables`, which has one entry per column.

    The priority is `focus_ids`, then `event_ids`, then size. A community is followed by its major partners.
    """
    counts, column_transfers, previous = [], [np.empty((0, 4), np.int64)], None
    for column, table in enumerate(tables):
        table = table.select_assigned()
        counts.append(np.unique(table.community, return_counts=True))
        if previous is not None:
            column_transfers.append(_count_transfers(column, previous, table))
        previous = table
    ids = np.unique(np.concatenate([column_ids for column_ids, _ in counts]))
    sizes = np.zeros((len(ids), len(counts)), np.int64)
    for column, (column_ids, column_sizes) in enumerate(counts):
        sizes[np.searchsorted(ids, column_ids), column] = column_sizes
    transfers = np.concatenate(column_transfers)
    transfers[:, 1:3] = np.searchsorted(ids, transfers[:, 1:3])
    rows = {community: row for row, community in enumerate(ids.tolist())}
    focus_rows = [rows[community] for community in focus_ids if community in rows]
    event_rows = [rows[community] for community in event_ids if community in rows]
    visible = _select_streams(sizes, transfers, focus_rows, event_rows, top)
    stream_sizes = {int(ids[row]): sizes[row] for row in np.flatnonzero(visible)}
    if not visible.all():
        stream_sizes[OTHER_COMMUNITIES] = sizes[~visible].sum(axis=0)
    # Minor transfers with hidden communities are omitted, because their sum would draw a death as a merge.
    visible_ends = visible[transfers[:, 1:3]].sum(axis=1)
    is_major = _find_major_transfers(sizes, transfers).any(axis=0)
    transfers = transfers[(visible_ends == 2) | (visible_ends == 1) & is_major]
    transfers[:, 1:3] = np.where(visible, ids, OTHER_COMMUNITIES)[transfers[:, 1:3]]
    return Streams(stream_sizes, _aggregate_transfers(transfers), int((~visible).sum()))


def _find_major_transfers(sizes: np.ndarray, transfers: np.ndarray) -> np.ndarray:
    """Return two masks: the transfers that are major for their source, and those major for their target."""
    column, source, target, node_counts = transfers.T
    end_sizes = np.array([sizes[source, column - 1], sizes[target, column]])
    return node_counts >= np.maximum(3, MAJOR_FRACTION * end_sizes)


def _aggregate_transfers(transfers: np.ndarray) -> list[Transfer]:
    totals: Counter[tuple[int, int, int]] = Counter()
    for column, source, target, count in transfers.tolist():
        totals[column, source, target] += count
    return [Transfer(*key, count) for key, count in totals.items()]


def _count_transfers(column: int, before: MembershipTable, after: MembershipTable) -> np.ndarray:
    """A node in several communities counts once: from its primary community, if it left that community."""
    id_count = 1 + max(before.node.max(initial=0), after.node.max(initial=0))
    source, target = _find_primary_communities(before, id_count), _find_primary_communities(after, id_count)
    moved = np.flatnonzero((source != target) & (source != NO_COMMUNITY) & (target != NO_COMMUNITY))
    if np.count_nonzero(target) < len(after.node):
        after_keys = pack_pairs(after.node, after.community)
        moved = moved[~is_in_sorted(pack_pairs(moved, source[moved]), after_keys)]
    pairs, counts = np.unique(pack_pairs(source[moved], target[moved]), return_counts=True)
    return np.column_stack([np.full(len(pairs), column), *unpack_pairs(pairs), counts])


def _find_primary_communities(table: MembershipTable, id_count: int) -> np.ndarray:
    """Return the community of greatest strength for each node id below `id_count`."""
    community = np.full(id_count, NO_COMMUNITY, np.int32)
    if np.any(table.node[1:] == table.node[:-1]):
        table = table.select_rows(np.argsort(table.strength, kind="stable"))
    community[table.node] = table.community
    return community


def _select_streams(
    sizes: np.ndarray, transfers: np.ndarray, focus_rows: list[int], event_rows: list[int], top: int
) -> np.ndarray:
    """Return a mask of the rows of `sizes` that are drawn."""
    alive = compute_lifespan_mask(sizes)
    ends, major_masks = transfers[:, 1:3].T, _find_major_transfers(sizes, transfers)
    partners: dict[int, list[int]] = {}
    for end, opposite_end, is_major in zip(ends, ends[::-1], major_masks, strict=True):
        for index in np.flatnonzero(is_major):
            partners.setdefault(end[index], []).append(opposite_end[index])
    # Sizes are normalized per column, so that every period is represented.
    relative_sizes = sizes / np.maximum(1, sizes.max(axis=0))
    ranked_rows = np.argsort(-relative_sizes.sum(axis=1), kind="stable")[: 3 * top].tolist()
    eligible = sizes.max(axis=1) >= MIN_SIZE_FRACTION * sizes.max()
    eligible[focus_rows] = True
    selected, occupancy = np.zeros(len(sizes), bool), np.zeros(sizes.shape[1], int)

    def select_row(row: int, limit: float) -> bool:
        if (
            not selected[row]
            and eligible[row]
            and occupancy[alive[row]].max() < limit
            and selected.sum() < TOTAL_STREAM_RATIO * limit
        ):
            selected[row] = True
            occupancy[alive[row]] += 1
        return selected[row]

    def select_rows_with_partners(rows: list[int], limit: float) -> None:
        for row in rows:
            if select_row(row, limit):
                for partner in partners.get(row, ()):
                    select_row(partner, top)

    for row in focus_rows:
        select_row(row, top)
    select_rows_with_partners(focus_rows, top)
    select_rows_with_partners(event_rows, EVENT_STREAM_FRACTION * top)
    for row in np.argsort(-sizes.sum(axis=1), kind="stable")[: top // 3].tolist():
        select_row(row, top)
    # The ranking favors long-lived communities, so select the largest one of each column before using it.
    for row in sizes.argmax(axis=0)[sizes.any(axis=0)].tolist():
        select_row(row, top)
    select_rows_with_partners(ranked_rows, top)
    return selected
