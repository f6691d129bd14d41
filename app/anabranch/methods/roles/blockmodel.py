"""Blockmodels: a network reduced to the edges between its positions (White, Boorman and Breiger 1976)."""

from typing import NamedTuple

import numpy as np

from anabranch.methods.roles.profiles import Profiles
from anabranch.methods.validation import check_size
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.matrices import divide_safely

MAX_POSITIONS = 500


class Blockmodel(NamedTuple):
    """Matrices with one row and one column per label. Self-loops and unassigned nodes are excluded."""

    labels: np.ndarray
    sizes: np.ndarray
    density: np.ndarray
    """The fraction of a block's cells with an edge; NaN for a singleton's diagonal block (no cells)."""
    mean_weight: np.ndarray
    image: np.ndarray
    """Whether the block has edges and its density is at least `overall_density`."""
    errors: np.ndarray
    """The number of cells that differ from `image`. An undirected edge occupies two cells."""
    overall_density: float


def build_blockmodel(snapshot: Snapshot, labels: np.ndarray, *, directed: bool = False) -> Blockmodel:
    distinct_labels, sizes = np.unique(labels[labels >= 0], return_counts=True)
    count = len(distinct_labels)
    check_size("A blockmodel", count, MAX_POSITIONS, "positions", "a cut with fewer communities")
    arcs = Profiles.from_snapshot(snapshot, directed=directed, weighted=True).neighbourhoods.arcs.tocoo()
    assigned = (labels[arcs.row] >= 0) & (labels[arcs.col] >= 0)
    position = np.searchsorted(distinct_labels, labels)
    block = position[arcs.row[assigned]] * count + position[arcs.col[assigned]]
    edge_counts, weight_sums = (
        np.bincount(block, weights, count**2).reshape(count, count) for weights in (None, arcs.data[assigned])
    )
    cell_counts = np.outer(sizes, sizes) - np.diag(sizes)
    density = divide_safely(edge_counts, cell_counts, np.nan)
    overall_density = float(divide_safely(int(edge_counts.sum()), int(cell_counts.sum())))
    image = (density >= overall_density) & (edge_counts > 0)
    errors = np.where(image, cell_counts - edge_counts, edge_counts)
    return Blockmodel(
        distinct_labels,
        sizes,
        density,
        divide_safely(weight_sums, cell_counts, np.nan),
        image,
        errors,
        overall_density,
    )
