"""Conversion to igraph, which is imported late because it is GPL-licensed and slow to load."""

from typing import Any

import numpy as np

from anabranch.snapshots.graph import Adjacency
from anabranch.snapshots.matrices import list_edges


def convert_to_igraph(adjacency: Adjacency, *, loops: bool = False) -> tuple[Any, list[float]]:
    """Return the graph and its edge weights, with self-loops only if `loops` is true.

    The methods of `GraphBase` return lists, which avoids the wrapper objects of `Graph`.
    """
    from igraph import GraphBase

    low, high, weight = list_edges(adjacency)
    loop_nodes = np.flatnonzero(adjacency.loops) if loops else low[:0]
    edges = zip([*low.tolist(), *loop_nodes.tolist()], [*high.tolist(), *loop_nodes.tolist()], strict=True)
    return GraphBase(adjacency.size, list(edges)), [*weight.tolist(), *adjacency.loops[loop_nodes].tolist()]
