"""Structural similarity: comparison of the neighbours of two nodes.

A node's profile is its row of the adjacency matrix A, followed by its column if the graph is directed. Each
measure takes an array of node indices and returns, for each, a row of its values against all nodes. One row
costs at most one pass over the edges.

In the formulas, x and y are the profiles of nodes i and j, n_ij is their number of common neighbours, and d
the degrees. A similarity whose denominator is zero is 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from anabranch.jit import jit_kernel
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.matrices import build_sparse_matrix, divide_safely

# Scores of two non-zero cells x, y in one column: x·y; min(x, y); 1 if x = y and otherwise ½.
PRODUCT, MINIMUM, MATCH = range(3)
RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Profiles:
    arcs: csr_array
    directed: bool
    relaxed: bool
    """Whether the comparison of i and j excludes columns i and j."""

    @classmethod
    def from_snapshot(
        cls, snapshot: Snapshot, *, directed: bool, weighted: bool, relaxed: bool = True
    ) -> Profiles:
        shape = (len(snapshot.nodes),) * 2
        if directed:
            arcs = csr_array((snapshot.weight, (snapshot.source, snapshot.target)), shape=shape)
        else:
            arcs = build_sparse_matrix(snapshot.adjacency, diagonal=1)
        return cls(arcs if weighted else arcs.sign(), directed, relaxed)

    @property
    def size(self) -> int:
        return self.arcs.shape[0]

    @cached_property
    def blocks(self) -> list[tuple[csr_array, csr_array]]:
        """The blocks of the profile matrix (A, and Aᵀ if directed), each paired with its transpose."""
        transpose = self.arcs.T.tocsr() if self.directed else self.arcs
        return [(self.arcs, transpose), (transpose, self.arcs)][: 1 + self.directed]

    @cached_property
    def neighbourhoods(self) -> Profiles:
        """The same profiles without self-loops, and with no column excluded."""
        arcs = self.arcs.copy()
        arcs.data[np.repeat(np.arange(self.size), np.diff(arcs.indptr)) == arcs.indices] = 0
        arcs.eliminate_zeros()
        return Profiles(arcs, self.directed, relaxed=False)

    def sum_pair_scores(self, nodes: np.ndarray, score: int) -> np.ndarray:
        """Return Σ_k score(x_k, y_k), over the columns where both are non-zero, for each pair."""
        sums = np.zeros((len(nodes), self.size))
        for rows, columns in self.blocks:
            _add_pair_scores(
                *_get_csr_arrays(rows),
                *_get_csr_arrays(columns),
                nodes.astype(np.int64),
                score,
                self.relaxed,
                sums,
            )
        return sums

    def sum_powers(self, nodes: np.ndarray, power: int) -> tuple[np.ndarray, np.ndarray]:
        """Return Σ_k x_k^power and Σ_k y_k^power, over the non-zero cells, for each pair."""
        x_sums, y_sums = np.zeros((2, len(nodes), self.size))
        for rows, columns in self.blocks:
            entry_rows = np.repeat(np.arange(self.size), np.diff(rows.indptr))
            included = (entry_rows != rows.indices) | (not self.relaxed)
            totals = np.bincount(entry_rows, rows.data**power * included, self.size)
            x_sums += totals[nodes, None]
            y_sums += totals
            if self.relaxed:
                is_other_node = np.arange(self.size) != nodes[:, None]
                for sums, block in ((x_sums, rows), (y_sums, columns)):
                    cells = block[nodes].toarray() * is_other_node
                    sums -= np.where(cells > 0, cells**power, 0)
        return x_sums, y_sums

    def sum_differences(self, nodes: np.ndarray, power: int, score: int) -> np.ndarray:
        """Return Σ_k |x_k - y_k|^power, computed as Σ x^power + Σ y^power - 2·Σ score(x, y)."""
        power_sums = np.add(*self.sum_powers(nodes, power))
        difference = power_sums - 2 * self.sum_pair_scores(nodes, score)
        tolerance = RELATIVE_TOLERANCE * (power_sums + self.arcs.data.max(initial=0) ** power)
        return np.where(difference > tolerance, difference, 0)


def compute_hamming(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return the number of cells in which x and y differ."""
    return profiles.sum_differences(nodes, 0, MATCH)


def compute_manhattan(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    return profiles.sum_differences(nodes, 1, MINIMUM)


def compute_euclidean(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    return np.sqrt(profiles.sum_differences(nodes, 2, PRODUCT))


def compute_pearson(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return cov(x, y) / √(var x · var y).

    That is undefined for a constant profile, which scores 1 against an equal profile and 0 against any other.
    """
    excluded_count = profiles.relaxed * (1 + (np.arange(profiles.size) != nodes[:, None]))
    width = len(profiles.blocks) * (profiles.size - excluded_count)
    sums, squares = np.array(profiles.sum_powers(nodes, 1)), np.array(profiles.sum_powers(nodes, 2))
    variances = width * squares - sums**2
    variances[variances <= RELATIVE_TOLERANCE * width * squares] = 0
    covariance = width * profiles.sum_pair_scores(nodes, PRODUCT) - sums[0] * sums[1]
    equal_and_constant = ~variances.any(axis=0) & np.isclose(sums[0], sums[1])
    return np.where(
        equal_and_constant, 1.0, divide_safely(covariance, np.sqrt(variances[0] * variances[1])).clip(-1, 1)
    )


def compute_correlation_distance(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    return 1 - compute_pearson(profiles, nodes)


def count_common_neighbours(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return n_ij, which with weights is Σ_k min(x_k, y_k)."""
    return profiles.neighbourhoods.sum_pair_scores(nodes, MINIMUM)


def compute_cosine(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return x·y / (‖x‖·‖y‖), which without weights is n_ij / √(d_i d_j)."""
    loopless = profiles.neighbourhoods
    return divide_safely(
        loopless.sum_pair_scores(nodes, PRODUCT), np.sqrt(np.multiply(*loopless.sum_powers(nodes, 2)))
    )


def compute_dice(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return 2·n_ij / (d_i + d_j)."""
    return divide_safely(
        2 * count_common_neighbours(profiles, nodes), np.add(*profiles.neighbourhoods.sum_powers(nodes, 1))
    )


def compute_leicht_holme_newman(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return n·n_ij / (d_i d_j): the common neighbours relative to their expected number."""
    loopless = profiles.neighbourhoods
    width = len(loopless.blocks) * loopless.size
    return divide_safely(
        width * loopless.sum_pair_scores(nodes, PRODUCT), np.multiply(*loopless.sum_powers(nodes, 1))
    )


def compute_overlap(profiles: Profiles, nodes: np.ndarray) -> np.ndarray:
    """Return the topological overlap (n_ij + A_ij) / (min(d_i, d_j) + 1 - A_ij).

    Weights are relative to the largest weight.
    """
    loopless = profiles.neighbourhoods
    weight = sum(rows[nodes].toarray() for rows, _ in loopless.blocks)
    max_weight = len(loopless.blocks) * loopless.arcs.data.max(initial=0)
    return divide_safely(
        count_common_neighbours(profiles, nodes) + weight,
        np.minimum(*loopless.sum_powers(nodes, 1)) + max_weight - weight,
    )


def _get_csr_arrays(block: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return block.indptr.astype(np.int64, copy=False), block.indices.astype(np.int32, copy=False), block.data


@jit_kernel
def _add_pair_scores(
    row_starts: np.ndarray,
    row_indices: np.ndarray,
    row_values: np.ndarray,
    column_starts: np.ndarray,
    column_indices: np.ndarray,
    column_values: np.ndarray,
    nodes: np.ndarray,
    score: int,
    relaxed: bool,
    sums: np.ndarray,
) -> None:
    for row, i in enumerate(nodes):
        for entry in range(row_starts[i], row_starts[i + 1]):
            column, x = row_indices[entry], row_values[entry]
            for cell in range(column_starts[column], column_starts[column + 1]):
                j, y = column_indices[cell], column_values[cell]
                if relaxed and (column == i or column == j):  # noqa: SIM109
                    continue
                if score == PRODUCT:
                    sums[row, j] += x * y
                elif score == MINIMUM:
                    sums[row, j] += min(x, y)
                else:
                    sums[row, j] += 1.0 if x == y else 0.5
