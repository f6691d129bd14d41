"""BigCLAM's affinity matrix F, and its fit by block coordinate ascent with projected gradients.

Nodes i and j are adjacent with probability p_ij = 1 - exp(-ε - F_i·F_j), for F ≥ 0. With the other rows
fixed, row i maximises

    l(F_i) = Σ_{j ∈ N(i)} log p_ij - F_i·Σ_{j ∉ N(i), j ≠ i} F_j

A row has at most `SLOTS` non-zero values, so time and memory do not grow with the number of communities.
"""

from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.snapshots.graph import Adjacency

SLOTS = 10
MAX_SWEEPS, TOLERANCE = 50, 1e-3
MAX_AFFINITY = 3.0
MAX_LINE_SEARCH_STEPS, ARMIJO_FACTOR = 7, 0.05


class Affinities(NamedTuple):
    """Sparse F, as arrays of shape (nodes, SLOTS). Used slots come first; the rest have label -1, value 0."""

    labels: np.ndarray  # int32
    values: np.ndarray

    @classmethod
    def create_empty(cls, size: int) -> Affinities:
        return cls(np.full((size, SLOTS), -1, np.int32), np.zeros((size, SLOTS)))

    @property
    def label_bound(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def column_sums(self) -> np.ndarray:
        used = self.labels >= 0
        return np.bincount(self.labels[used], self.values[used]).astype(np.float64)

    def compute_products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return F_i·F_j for each pair (i, j) of `first` and `second`."""
        products = np.zeros(len(first))
        _add_products(*self, first, second, products)
        return products


def fit_affinities(
    adjacency: Adjacency, initial: Affinities, background: float, max_sweeps: int = MAX_SWEEPS
) -> Affinities:
    """Fit F from `initial`, with ε = `background`, until a sweep gains less than `TOLERANCE` per entry.

    After the first sweep, a node is updated only if it or a neighbour has improved.
    """
    fit, label_count = Affinities(initial.labels.copy(), initial.values.copy()), initial.label_bound
    max_degree = int(np.diff(adjacency.indptr).max(initial=0))
    label_buffers = (
        np.full(label_count, -1, np.int32),
        np.empty(label_count, np.int32),
        np.empty((4, label_count)),
    )
    cell_buffers = (
        np.empty(max_degree + 1, np.int64),
        np.empty(max_degree * SLOTS, np.int32),
        np.empty(max_degree * SLOTS),
    )
    active = np.ones(adjacency.size, np.bool_)
    for _ in range(max_sweeps if label_count else 0):
        column_sums = np.pad(fit.column_sums, (0, label_count - fit.label_bound))
        gain = _sweep_nodes(
            adjacency.indptr,
            adjacency.indices,
            *fit,
            column_sums,
            background,
            active,
            *label_buffers,
            *cell_buffers,
        )
        if gain < TOLERANCE * len(adjacency.indices):
            break
    return fit


@jit_kernel
def _add_products(
    labels: np.ndarray, values: np.ndarray, first: np.ndarray, second: np.ndarray, products: np.ndarray
) -> None:
    for pair in range(len(products)):
        i, j = first[pair], second[pair]
        for slot_i in range(SLOTS):
            if labels[i, slot_i] < 0:
                break
            for slot_j in range(SLOTS):
                if labels[i, slot_i] == labels[j, slot_j]:
                    products[pair] += values[i, slot_i] * values[j, slot_j]


@jit_kernel
def _sweep_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    labels: np.ndarray,
    values: np.ndarray,
    column_sums: np.ndarray,
    background: float,
    active: np.ndarray,
    local_index: np.ndarray,
    local_labels: np.ndarray,
    buffers: np.ndarray,
    cell_starts: np.ndarray,
    cell_indices: np.ndarray,
    cell_values: np.ndarray,
) -> float:
    """Take one gradient step for each `active` node, and return the gain in log-likelihood.

    A node's row can be positive only in its neighbours' communities, which are listed in `local_labels`;
    `local_index` is the inverse of that list. The neighbours' rows are copied to the `cell_` arrays, in CSR
    form over local indices, so that the line search reads memory sequentially.
    """
    row, non_neighbour_sums, gradient, trial = buffers[0], buffers[1], buffers[2], buffers[3]
    gain = 0.0
    for node in range(len(labels)):
        if not active[node]:
            continue
        active[node] = False
        neighbours = indices[indptr[node] : indptr[node + 1]]
        count, cell_count, cell_starts[0] = 0, 0, 0
        for index, neighbour in enumerate(neighbours):
            for slot in range(SLOTS):
                label = labels[neighbour, slot]
                if label < 0:
                    break
                if local_index[label] < 0:
                    local_index[label], local_labels[count], row[count], non_neighbour_sums[count] = (
                        count,
                        label,
                        0.0,
                        column_sums[label],
                    )
                    count += 1
                non_neighbour_sums[local_index[label]] -= values[neighbour, slot]
                cell_indices[cell_count] = local_index[label]
                cell_values[cell_count] = values[neighbour, slot]
                cell_count += 1
            cell_starts[index + 1] = cell_count
        for slot in range(SLOTS):
            label, value = labels[node, slot], values[node, slot]
            if label >= 0:
                column_sums[label] -= value
                if local_index[label] >= 0:
                    row[local_index[label]] = value
                    non_neighbour_sums[local_index[label]] -= value
            labels[node, slot], values[node, slot] = -1, 0.0
        offsets = cell_starts[: len(neighbours) + 1]
        node_gain = _update_row(
            offsets, cell_indices, cell_values, background, row[:count], non_neighbour_sums, gradient, trial
        )
        used_slots = 0
        for k in range(count):
            local_index[local_labels[k]] = -1
            if row[k] > 0:
                labels[node, used_slots], values[node, used_slots] = local_labels[k], row[k]
                column_sums[local_labels[k]] += row[k]
                used_slots += 1
        gain += node_gain
        if node_gain > TOLERANCE * len(neighbours):
            active[node] = True
            for neighbour in neighbours:
                active[neighbour] = True
    return gain


@jit_kernel
def _update_row(
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    background: float,
    row: np.ndarray,
    non_neighbour_sums: np.ndarray,
    gradient: np.ndarray,
    trial: np.ndarray,
) -> float:
    """Take one projected gradient step on `row`, in place, with Armijo backtracking.

    Attempt 0 evaluates l and its gradient at `row`. Returns the gain in l, or 0 if no step is accepted.
    """
    count = len(row)
    for k in range(count):
        gradient[k], trial[k] = -non_neighbour_sums[k], row[k]
    initial_score, step_size, predicted_gain = 0.0, 0.0, 0.0
    for attempt in range(MAX_LINE_SEARCH_STEPS + 1):
        score = 0.0
        for k in range(count):
            score -= trial[k] * non_neighbour_sums[k]
        for neighbour in range(len(offsets) - 1):
            rate = background
            for cell in range(offsets[neighbour], offsets[neighbour + 1]):
                rate += trial[indices[cell]] * values[cell]
            probability = -np.expm1(-rate)
            score += np.log(probability)
            for cell in range(offsets[neighbour], offsets[neighbour] if attempt else offsets[neighbour + 1]):
                gradient[indices[cell]] += values[cell] * (1 - probability) / probability
        if attempt == 0:
            initial_score, max_gradient = score, 0.0
            for k in range(count):
                if (gradient[k] > 0 and row[k] < MAX_AFFINITY) or (gradient[k] < 0 and row[k] > 0):
                    max_gradient = max(max_gradient, abs(gradient[k]))
            if max_gradient == 0:
                return 0.0
            step_size = 1.5 / max_gradient
        elif score > initial_score + ARMIJO_FACTOR * max(predicted_gain, 0.0):
            for k in range(count):
                row[k] = trial[k]
            return score - initial_score
        step_size, positive_count, predicted_gain = step_size / 3, 0, 0.0
        for k in range(count):
            trial[k] = min(max(row[k] + step_size * gradient[k], 0.0), MAX_AFFINITY)
            positive_count += trial[k] > 0
        if positive_count > SLOTS:
            _keep_largest_values(trial[:count])
        for k in range(count):
            predicted_gain += gradient[k] * (trial[k] - row[k])
    return 0.0


@jit_kernel
def _keep_largest_values(values: np.ndarray) -> None:
    """Zero all but the `SLOTS` largest of the non-negative `values`. Negation marks the selected ones."""
    for _ in range(SLOTS):
        best = 0
        for index in range(len(values)):
            if values[index] > values[best]:
                best = index
        values[best] = -values[best]
    for index in range(len(values)):
        values[index] = max(-values[index], 0.0)
