"""The vertical order and positions of the streams in an alluvial diagram.

The order is the same at all columns, so only transfers cross streams. The order reduces those crossings, and
the positions keep each stream as horizontal as possible.
"""

from collections.abc import Sequence

import numpy as np

STREAM_GAP = 9
MIN_LANE_HEIGHT = 6
MAX_HEIGHT_RATIO, BASE_HEIGHT_LIMIT = 1.3, 780
"""The height is at most the larger of BASE_HEIGHT_LIMIT and MAX_HEIGHT_RATIO times the tallest column."""


def compute_lifespan_mask(sizes: np.ndarray) -> np.ndarray:
    """Mask, in each row of `sizes`, the columns from the first to the last positive entry."""
    present = sizes > 0
    return np.maximum.accumulate(present, axis=1) & np.maximum.accumulate(present[:, ::-1], axis=1)[:, ::-1]


def order_streams(sizes: np.ndarray, transfers: np.ndarray, bottom_weights: np.ndarray) -> list[int]:
    """Return the rows of `sizes` from top to bottom. A transfer is (column, source row, target row, nodes).

    Chains are merged along the heaviest transfers first (Pettis and Hansen 1990), and the order is then
    refined by sifting. `bottom_weights` holds each row's transfers with a band below all streams; chains with
    a greater mean are placed lower.
    """
    count = len(sizes)
    weights = np.zeros((count, count))
    np.add.at(weights, (transfers[:, 1], transfers[:, 2]), transfers[:, 3])
    weights += weights.T
    chains = {row: [row] for row in range(count)}
    pairs = np.unravel_index(np.argsort(-weights, axis=None, kind="stable"), weights.shape)
    for row, partner in zip(*pairs, strict=True):
        if not weights[row, partner]:
            break
        if (first := chains[row]) is not (second := chains[partner]):
            first = first if 2 * first.index(row) >= len(first) - 1 else first[::-1]
            second = second if 2 * second.index(partner) <= len(second) - 1 else second[::-1]
            chains |= dict.fromkeys(merged := first + second, merged)
    unique_chains = {id(chain): chain for chain in chains.values()}.values()
    order = []
    for chain in sorted(unique_chains, key=lambda rows: (bottom_weights[rows].mean(), -sizes[rows].sum())):
        order += max(chain, chain[::-1], key=lambda rows: bottom_weights[rows] @ np.arange(len(rows)))
    return _sift_streams(order, compute_lifespan_mask(sizes), transfers)


def count_crossings(order: Sequence[int], alive: np.ndarray, transfers: np.ndarray) -> int:
    """Return the sum over `transfers` of node count * number of streams between source and target."""
    column, source, target, node_counts = transfers.T
    rank, cumulative = np.argsort(order), (alive & np.roll(alive, 1, axis=1))[list(order)].cumsum(axis=0)
    upper, lower = np.minimum(rank[source], rank[target]), np.maximum(rank[source], rank[target])
    return int(node_counts @ (cumulative[lower - 1, column] - cumulative[upper, column]))


def _sift_streams(order: list[int], alive: np.ndarray, transfers: np.ndarray) -> list[int]:
    """In two passes, move each stream next to one of its main partners if that reduces the crossings."""
    heaviest = transfers[np.argsort(-transfers[:, 3], kind="stable")[:60], 1:3].tolist()
    pairs = dict.fromkeys(pair for row, partner in heaviest for pair in ((row, partner), (partner, row)))
    min_cost = count_crossings(order, alive, transfers)
    for row, partner in [*pairs, *pairs]:
        others = [other for other in order if other != row]
        for index in (others.index(partner), others.index(partner) + 1):
            candidate = [*others[:index], row, *others[index:]]
            if (cost := count_crossings(candidate, alive, transfers)) < min_cost:
                min_cost, order = cost, candidate
    return order


def compute_centers(thickness: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the center y of each (stream, column) of the ordered `thickness`, and the total height.

    Streams are horizontal if that fits the height limit, and otherwise bend around each other. An inactive
    stream keeps a lane of MIN_LANE_HEIGHT.
    """
    alive = compute_lifespan_mask(thickness)
    lanes = np.where(alive, np.maximum(thickness, MIN_LANE_HEIGHT) + STREAM_GAP, 0)
    from_top, from_bottom = _pack_lanes(lanes), _pack_lanes(lanes[::-1])[::-1]
    straight_height = (from_top + lanes.max(axis=1) / 2).max()
    height = min(straight_height, max(BASE_HEIGHT_LIMIT, MAX_HEIGHT_RATIO * lanes.sum(axis=0).max()))
    preferred = (from_top + straight_height - from_bottom) / 2 * height / straight_height
    stacked = lanes.cumsum(axis=0) - lanes / 2
    shift = preferred[:, None] - stacked
    # Lanes do not overlap if and only if their shifts from `stacked` are non-decreasing down each column.
    upper_bound = np.maximum.accumulate(np.where(alive, shift, -height), axis=0)
    lower_bound = np.minimum.accumulate(np.where(alive, shift, height)[::-1], axis=0)[::-1]
    return stacked + np.clip((upper_bound + lower_bound) / 2, 0, height - lanes.sum(axis=0)), float(height)


def _pack_lanes(lanes: np.ndarray) -> np.ndarray:
    """Return the smallest constant center y of each row that does not overlap the preceding rows."""
    centers, skyline = np.zeros(len(lanes)), np.zeros(lanes.shape[1])
    for row, lane in enumerate(lanes):
        # Reserve the preceding column too, or the stream would appear to continue one that ends there.
        lane = np.where(lane > 0, lane, np.append(lane[1:], 0))
        centers[row] = (skyline + lane / 2)[lane > 0].max()
        skyline = np.where(lane > 0, centers[row] + lane / 2, skyline)
    return centers
