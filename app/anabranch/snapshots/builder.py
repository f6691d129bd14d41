"""Aggregation of a window's interactions into a snapshot that does not depend on row order."""

from collections.abc import Callable

import numpy as np

from anabranch.snapshots.graph import Snapshot


def build_snapshot(
    source: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray | None,
    order_keys: Callable[[np.ndarray], np.ndarray],
    fresh: np.ndarray | None = None,
) -> Snapshot:
    """Sum the weights of the rows into unique arcs.

    `source` and `target` are node ids, and `weight` defaults to 1. `order_keys` maps an array of ids to keys
    that sort them by label. `fresh` masks the rows that are not in the previous window.
    """
    node_index = np.zeros(max(source.max(initial=0), target.max(initial=0)) + 1, np.int32)
    node_index[source] = node_index[target] = 1
    ids = np.flatnonzero(node_index).astype(np.int32)
    nodes = ids[np.argsort(order_keys(ids))]
    node_index[nodes] = np.arange(len(nodes), dtype=np.int32)

    keys = node_index[source].astype(np.int64)
    keys <<= 32
    keys |= node_index[target]
    arcs, arc_weight = _sum_by_key(keys, weight)
    fresh_weight = None
    if fresh is not None:
        fresh_arcs, fresh_totals = _sum_by_key(keys[fresh], None if weight is None else weight[fresh])
        fresh_weight = np.zeros(len(arcs))
        fresh_weight[np.searchsorted(arcs, fresh_arcs)] = fresh_totals
    return Snapshot(nodes, (arcs >> 32).astype(np.int32), arcs.astype(np.int32), arc_weight, fresh_weight)


def _sum_by_key(keys: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    if not len(keys):
        return keys, np.empty(0)
    if weight is None:
        keys = np.sort(keys)
    else:
        # Integer sums are exact in any order. Other weights are sorted, to make rounding deterministic.
        is_exact = weight.sum() < 2**52 and np.array_equal(weight, np.rint(weight))
        order = np.argsort(keys) if is_exact else np.lexsort((weight, keys))
        keys, weight = keys[order], weight[order]
    bounds = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1], [True])))
    starts = bounds[:-1]
    totals = np.diff(bounds).astype(np.float64) if weight is None else np.add.reduceat(weight, starts)
    return keys[starts], totals
