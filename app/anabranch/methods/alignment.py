"""Align arrays that are indexed by the nodes of one step with the nodes of another."""

import numpy as np


def find_node_indices(reference_ids: np.ndarray, node_ids: np.ndarray) -> np.ndarray:
    """Return the index in `reference_ids` of each id in `node_ids`, or -1 if it is absent."""
    index_by_id = np.full(max(reference_ids.max(initial=0), node_ids.max(initial=0)) + 1, -1)
    index_by_id[reference_ids] = np.arange(len(reference_ids))
    return index_by_id[node_ids]


def align_rows(
    reference_ids: np.ndarray, rows: np.ndarray, node_ids: np.ndarray, missing: float = 0
) -> np.ndarray:
    """Reorder `rows` from the order of `reference_ids` to that of `node_ids`; absent ids get `missing`."""
    indices = find_node_indices(reference_ids, node_ids)
    aligned = np.full((len(node_ids), *rows.shape[1:]), missing, rows.dtype)
    aligned[indices >= 0] = rows[indices[indices >= 0]]
    return aligned
