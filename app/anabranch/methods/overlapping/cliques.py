"""Enumeration of maximal cliques.

The Bron-Kerbosch algorithm with Tomita's pivot runs from each node over its higher-degree neighbours, which
are few enough to be stored as bitsets (Eppstein, Löffler and Strash 2010).
"""

from dataclasses import dataclass

import numpy as np

from anabranch.errors import LimitError
from anabranch.jit import jit_kernel
from anabranch.methods.contract import Method, Result, Step, declare_parameter
from anabranch.methods.overlapping.covers import cover
from anabranch.methods.validation import check_range
from anabranch.snapshots.graph import Adjacency
from anabranch.snapshots.matrices import orient_by_degree

MAX_CLIQUES = 200_000
# The budgets of stored members and of search branches, per clique of the limit.
MEMBERS_PER_CLIQUE, BRANCHES_PER_CLIQUE = 40, 200
WORD_BITS = 32
CANDIDATES, EXCLUDED, BRANCHES = range(3)


@dataclass(frozen=True)
class Parameters:
    k: int = declare_parameter(3, "The least size of a clique.")

    def __post_init__(self) -> None:
        check_range("k", self.k, 2, 1_000)


def detect_communities(step: Step, parameters: Parameters) -> Result:
    return Result(cover(*find_maximal_cliques(step.snapshot.adjacency, parameters.k, MAX_CLIQUES)))


def find_maximal_cliques(
    adjacency: Adjacency, min_size: int, max_cliques: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated nodes of the maximal cliques of at least `min_size`, and their clique indices.

    The number of cliques can be exponential and is unknown in advance, so the search raises `LimitError` when
    it exceeds `max_cliques` or the budgets derived from it.
    """
    oriented, size = orient_by_degree(adjacency), adjacency.size
    degrees, out_degrees = np.diff(adjacency.indptr), np.diff(oriented.indptr)
    max_depth, word_counts = int(out_degrees.max(initial=0)) + 2, out_degrees // WORD_BITS + 1
    rows = np.empty((degrees * word_counts).max(initial=0), np.int64)
    sets = np.empty((max_depth, 3, word_counts.max(initial=0)), np.int64)
    members, sizes = np.empty(max_cliques * MEMBERS_PER_CLIQUE, np.int32), np.empty(max_cliques, np.int64)
    buffers = (
        np.full(size, -1),
        np.empty(size, np.int64),
        np.empty(max_depth, np.int64),
        np.empty(max_depth, np.int64),
    )
    count = _enumerate_cliques(*adjacency[:2], *oriented[:2], min_size, rows, sets, *buffers, members, sizes)
    if count < 0:
        raise LimitError(
            f"This step has too many maximal cliques: the limit is {max_cliques:,}, "
            f"with {len(members):,} members. "
            "Use clique-percolation with k=3 or bigclam instead, or a shorter window."
        )
    return members[: sizes[:count].sum()].copy(), np.repeat(np.arange(count), sizes[:count])


@jit_kernel
def _count_bits(word: int) -> int:
    """Return the population count of a 32-bit `word`."""
    word -= (word >> 1) & 0x55555555
    word = (word & 0x33333333) + ((word >> 2) & 0x33333333)
    return (((word + (word >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF


@jit_kernel
def _enumerate_cliques(
    indptr: np.ndarray,
    indices: np.ndarray,
    successor_starts: np.ndarray,
    successors: np.ndarray,
    min_size: int,
    rows: np.ndarray,
    sets: np.ndarray,
    local_index: np.ndarray,
    predecessors: np.ndarray,
    predecessor_counts: np.ndarray,
    path: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Fill `members` and `sizes`. Return the number of cliques, or -1 if a budget is exceeded.

    The neighbours of each root get local indices, successors (higher degree) first, and `rows` holds each
    neighbour's adjacency to the successors as a bitset. At each depth, a node adjacent to all of `path` is in
    CANDIDATES if it may extend the clique. If its cliques are already listed, it is in EXCLUDED or at the
    front of `predecessors`.
    """
    count, member_count, budget = 0, 0, len(sizes) * BRANCHES_PER_CLIQUE
    for root in range(len(local_index)):
        first, out_degree = successor_starts[root], successor_starts[root + 1] - successor_starts[root]
        if out_degree + 1 < min_size:
            continue
        word_count, degree = out_degree // WORD_BITS + 1, out_degree
        for index in range(out_degree):
            local_index[successors[first + index]] = index
        for entry in range(indptr[root], indptr[root + 1]):
            if local_index[indices[entry]] < 0:
                local_index[indices[entry]] = predecessors[degree - out_degree] = degree
                degree += 1
        for cell in range(degree * word_count):
            rows[cell] = 0
        for entry in range(indptr[root], indptr[root + 1]):
            node = indices[entry]
            for other in range(successor_starts[node], successor_starts[node + 1]):
                low, high = local_index[node], local_index[successors[other]]
                if 0 <= high < out_degree:
                    rows[low * word_count + high // WORD_BITS] |= 1 << high % WORD_BITS
                    if low < out_degree:
                        rows[high * word_count + low // WORD_BITS] |= 1 << low % WORD_BITS
        for entry in range(indptr[root], indptr[root + 1]):
            local_index[indices[entry]] = -1
        for word in range(word_count):
            sets[0, CANDIDATES, word] = (1 << min(out_degree - word * WORD_BITS, WORD_BITS)) - 1
            sets[0, EXCLUDED, word] = 0
        depth, path[0], predecessor_counts[0], descended = 0, root, degree - out_degree, True
        while depth >= 0:
            missing_count = min_size - depth - 1
            if descended and _select_branches(
                rows, word_count, sets[depth], predecessors[: predecessor_counts[depth]], missing_count
            ):
                if count == len(sizes) or member_count + depth >= len(members):
                    return -1
                for index in range(depth + 1):
                    members[member_count + index] = path[index]
                sizes[count], count, member_count = depth + 1, count + 1, member_count + depth + 1
            word = 0
            while word < word_count and not sets[depth, BRANCHES, word]:
                word += 1
            descended = word < word_count
            if not descended:
                depth -= 1
                continue
            budget -= 1
            if budget < 0:
                return -1
            bit = sets[depth, BRANCHES, word] & -sets[depth, BRANCHES, word]
            selected, retained = word * WORD_BITS + _count_bits(bit - 1), 0
            for word_index in range(word_count):
                for set_index in (CANDIDATES, EXCLUDED):
                    sets[depth + 1, set_index, word_index] = (
                        sets[depth, set_index, word_index] & rows[selected * word_count + word_index]
                    )
            for set_index in (CANDIDATES, EXCLUDED, BRANCHES):
                sets[depth, set_index, word] ^= bit
            for index in range(predecessor_counts[depth]):
                if rows[predecessors[index] * word_count + word] & bit:
                    predecessors[index], predecessors[retained] = predecessors[retained], predecessors[index]
                    retained += 1
            depth += 1
            path[depth], predecessor_counts[depth] = successors[first + selected], retained
    return count


@jit_kernel
def _select_branches(
    rows: np.ndarray, word_count: int, sets: np.ndarray, predecessors: np.ndarray, missing_count: int
) -> bool:
    """Set BRANCHES to the candidates not adjacent to the pivot, the node adjacent to the most candidates.

    Returns whether the current path is a maximal clique of the minimum size or more.
    """
    candidate_count, pivot, max_covered = 0, -1, -1
    for word in range(word_count):
        candidate_count += _count_bits(sets[CANDIDATES, word])
        sets[BRANCHES, word] = 0
    if candidate_count < missing_count:
        return False
    index, word, remaining = 0, -1, 0
    while max_covered < candidate_count:
        while not remaining and word + 1 < word_count:
            word += 1
            remaining = sets[CANDIDATES, word] | sets[EXCLUDED, word]
        if remaining:
            node = word * WORD_BITS + _count_bits((remaining & -remaining) - 1)
            remaining = remaining & (remaining - 1)
        elif index < len(predecessors):
            node, index = predecessors[index], index + 1
        else:
            break
        covered = 0
        for word_index in range(word_count):
            covered += _count_bits(sets[CANDIDATES, word_index] & rows[node * word_count + word_index])
        if covered > max_covered:
            pivot, max_covered = node, covered
    for word in range(word_count if pivot >= 0 else 0):
        sets[BRANCHES, word] = sets[CANDIDATES, word] & ~rows[pivot * word_count + word]
    return pivot < 0


METHOD = Method(
    purpose="Every maximal clique, as a community.",
    limit=f"{MAX_CLIQUES:,} cliques.",
    parameters=Parameters,
    detect=detect_communities,
    overlapping=True,
)
