"""Put a step's nodes and the remembered ones in an order that owes nothing to their names.

A search for communities depends on the order in which it meets nodes. Sorting them by a hash of their place
in the network, now and before, makes the answer the same under any renaming. Members of one community come
together, which keeps the kernels' reads close to each other.
"""

from dataclasses import replace

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.alignment import find_node_indices
from anabranch.methods.temporal.dirichlet.evidence import listed
from anabranch.methods.temporal.dirichlet.state import Note, State
from anabranch.methods.temporal.dirichlet.ties import BANDS, Ties, bands_of, joined, observed
from anabranch.snapshots.graph import Adjacency, Snapshot, build_adjacency

LONGEST_SILENCE = 100
MOST_ROUNDS = 8


def arrange(state: State, snapshot: Snapshot) -> tuple[State, Ties, np.ndarray]:
    """The state and the step's ties over one list of nodes, and the row of each of the snapshot's nodes."""
    state, present = _equalised(state), len(snapshot.nodes)
    rows = find_node_indices(state.nodes, snapshot.nodes)
    silent = state.notes[:, Note.SILENCE] < LONGEST_SILENCE
    silent[rows[rows >= 0]] = False
    rows = np.concatenate([rows, np.flatnonzero(silent)])
    nodes = np.concatenate([snapshot.nodes, state.nodes[silent]])

    graph = unseen(snapshot)
    bands = bands_of(graph.weights)
    marks = np.append(_refined_by_memory(state), np.uint64(0))[rows]
    marks[:present] = _told_apart(graph, bands, marks[:present])
    graph, bands = _without_strays(graph, bands, marks[:present])
    order = _sorting(marks)
    labels = np.append(state.beliefs.best, np.int32(-1))[rows[order]]
    order = order[listed(labels + 1, len(state.names) + 1)[1]]
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))

    state = replace(state.taken(rows[order], nodes[order]), marks=marks[order])
    state.notes[:, Note.SILENCE] += 1
    state.notes[rank[:present], Note.SILENCE] = 0
    state.notes[rank[:present], Note.SEEN] += 1
    return state, observed(*_reordered(graph.indptr, graph.indices, bands, rank)), rank[:present]


def unseen(snapshot: Snapshot) -> Adjacency:
    """Where windows overlap, only what the last one did not hold: a tie counts as evidence once."""
    if snapshot.fresh is None:
        return snapshot.adjacency
    new = snapshot.fresh > 0
    return build_adjacency(
        len(snapshot.nodes), snapshot.source[new], snapshot.target[new], snapshot.fresh[new]
    )


def _sorting(marks: np.ndarray) -> np.ndarray:
    """As a stable argsort, several times as fast: each position rides in its mark's lowest bits."""
    low = np.uint64(2 ** len(marks).bit_length() - 1)
    return (np.sort(marks & ~low | np.arange(len(marks), dtype=np.uint64)) & low).astype(np.int32)


def _look_alikes(marks: np.ndarray) -> np.ndarray:
    """The nodes that share their mark with another."""
    order = _sorting(marks)
    same = np.flatnonzero(np.diff(marks[order]) == 0)
    return np.union1d(order[same], order[same + 1])


def _equalised(state: State) -> State:
    """Look-alikes in one community get the same row: which was updated first is an accident of names."""
    alike = _look_alikes(state.marks)
    if not len(alike):
        return state
    kinds = state.marks[alike] + (state.beliefs.rows(alike).sure(0.8) + 1).astype(np.uint64)
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    rows = np.arange(len(state.nodes))
    rows[alike] = alike[first][kind]
    return replace(state.taken(rows, state.nodes), remembered=state.remembered, lapsed=state.lapsed)


def _without_strays(graph: Adjacency, bands: np.ndarray, marks: np.ndarray) -> tuple[Adjacency, np.ndarray]:
    """Leave out ties between barely connected look-alikes, such as stray pairs of newcomers.

    They say nothing about communities, and have no order but by name. In a graph made of such, they stay.
    """
    alike = _look_alikes(marks)
    alike = alike[np.diff(graph.indptr)[alike] <= 2]
    if not 0 < len(alike) < graph.size / 4:
        return graph, bands
    stray = np.zeros(graph.size, bool)
    stray[alike] = True
    entries = np.concatenate([graph.indptr[alike], graph.indptr[alike] + 1])
    owners = np.tile(alike, 2)
    real = entries < graph.indptr[owners + 1]
    entries = np.sort(entries[real][stray[graph.indices[entries[real]]]])
    if not len(entries):
        return graph, bands
    indptr = graph.indptr - np.searchsorted(entries, graph.indptr)
    return graph._replace(indptr=indptr, indices=np.delete(graph.indices, entries)), np.delete(bands, entries)


def _told_apart(graph: Adjacency, bands: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Refine until that hardly tells any more nodes apart."""
    distinct = 0
    for _ in range(MOST_ROUNDS):
        marks = _refined(graph.indptr, graph.indices, bands, marks)
        before, distinct = distinct, 1 + int(np.count_nonzero(np.diff(np.sort(marks))))
        if min(distinct - before, len(marks) - distinct) <= len(marks) // 20_000:
            break
    return marks


def _refined_by_memory(state: State) -> np.ndarray:
    """Silent nodes that looked alike are told apart by what their partners have done since."""
    if not len(state.remembered.first):
        return state.marks
    ties = joined(len(state.nodes), state.remembered)
    return _refined(ties.indptr, ties.indices, ties.bands, state.marks)


@jit_kernel
def _refined(indptr: np.ndarray, indices: np.ndarray, bands: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """One round of Weisfeiler-Leman hashing: a sum over neighbours, so that their order does not matter."""
    refined = np.empty_like(marks)
    for node in range(len(marks)):
        total = marks[node] * np.uint64(0xD1B54A32D192ED03)
        for entry in range(indptr[node], indptr[node + 1]):
            mixed = (marks[indices[entry]] + bands[entry] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            total += mixed ^ (mixed >> np.uint64(29))
        refined[node] = (total ^ (total >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return refined


@jit_kernel
def _reordered(
    indptr: np.ndarray, indices: np.ndarray, bands: np.ndarray, rank: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move the rows, then transpose, which sorts each. Both passes read in order, so neither waits."""
    starts = np.zeros(len(rank) + 1, np.int64)
    for node in range(len(indptr) - 1):
        starts[rank[node] + 1] = indptr[node + 1] - indptr[node]
    for row in range(len(rank)):
        starts[row + 1] += starts[row]
    moved = np.empty(len(indices), np.uint32)  # a row number, with the band in its lowest bits
    for node in range(len(indptr) - 1):
        at = np.uint64(starts[rank[node]])
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            moved[at] = rank[np.uint32(indices[entry])] * BANDS + bands[entry]
            at += np.uint64(1)
    cursor = starts.astype(np.uint32)
    new_indices, new_bands = np.empty_like(indices), np.zeros_like(bands)
    for row in range(len(rank)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            other, band = moved[entry] // np.uint32(BANDS), moved[entry] % np.uint32(BANDS)
            new_indices[cursor[other]] = row
            if band:
                new_bands[cursor[other]] = band
            cursor[other] += 1
    return starts, new_indices, new_bands
