"""The kernel that symmetrizes a directed graph. It is a separate module so that Numba is imported lazily."""

import numpy as np

from anabranch.jit import jit_kernel


@jit_kernel
def symmetrize_arcs(
    source: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    loops: np.ndarray,
) -> None:
    """Fill the CSR arrays. `indptr` and `loops` must be zero; `indices` and `weights` need 2 entries per arc.

    A counting sort writes the incoming arcs of each node, in ascending order, to the upper half of `indices`
    and `weights`. They are then merged in place with the outgoing arcs; the write index never passes the
    read index.
    """
    node_count, arc_count = len(loops), len(source)
    for arc in range(arc_count):
        indptr[target[arc] + 1] += 1
    offset = arc_count
    for node in range(node_count):
        in_degree = indptr[node + 1]
        indptr[node + 1] = offset
        offset += in_degree
    for arc in range(arc_count):
        index = indptr[target[arc] + 1]
        indices[index] = source[arc]
        weights[index] = weight[arc]
        indptr[target[arc] + 1] = index + 1

    write_index, out_index, in_index = 0, 0, arc_count
    for node in range(node_count):
        in_end = indptr[node + 1]
        while True:
            successor = (
                target[out_index] if out_index < arc_count and source[out_index] == node else node_count
            )
            predecessor = indices[in_index] if in_index < in_end else node_count
            neighbor = min(successor, predecessor)
            if neighbor == node_count:
                break
            out_weight = weight[out_index] if successor == neighbor else 0.0
            in_weight = weights[in_index] if predecessor == neighbor else 0.0
            out_index += successor == neighbor
            in_index += predecessor == neighbor
            if neighbor == node:
                loops[node] = weight[out_index - 1]
            else:
                indices[write_index] = neighbor
                weights[write_index] = out_weight + in_weight
                write_index += 1
        indptr[node + 1] = write_index
