"""The most natural way to cut each group in two."""

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.evidence import Groups
from anabranch.methods.temporal.dirichlet.ties import Ties


@jit_kernel
def smaller_halves(
    ties: Ties, groups: Groups, most_cut: np.ndarray, noise: np.ndarray, hurried: bool
) -> np.ndarray:
    """For each node, its group's label if it falls in the smaller half of that group, else -1.

    A group is left whole if the cut takes more than its share `most_cut` of the group's ties.
    """
    halves = np.full(len(groups.labels), -1, np.int32)
    position = np.zeros(len(groups.labels), np.int32)
    for group in range(len(groups.inside)):
        members = groups.members[groups.starts[group] : groups.starts[group + 1]]
        if len(members) < 4 or groups.inside[group] == 0 or most_cut[group] == 0:
            continue
        value = np.empty(len(members), np.float32)
        for index in range(len(members)):
            position[members[index]] = index
            value[index] = noise[members[index]]
        first, second, weights, degrees = _own_ties(ties, groups.labels, members, position)
        _find_sides(first, second, weights, degrees, value, hurried)
        cut, above = 0.0, 0
        for tie in range(len(first)):
            cut += weights[tie] * ((value[first[tie]] > 0) != (value[second[tie]] > 0))
        if cut > most_cut[group] * groups.inside[group]:
            continue
        for index in range(len(members)):
            above += value[index] > 0
        for index in range(len(members)):
            if (value[index] > 0) == (2 * above <= len(members)) and degrees[index] > 0:
                halves[members[index]] = group
    return halves


@jit_kernel
def _own_ties(
    ties: Ties, labels: np.ndarray, members: np.ndarray, position: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A flat list of a group's ties, each once: rows would be too short to loop over quickly."""
    most, count = 1, 0
    for node in members:
        most += ties.indptr[node + 1] - ties.indptr[node]
    first, second = np.empty(most, np.uint32), np.empty(most, np.uint32)
    weights, degrees = np.empty(most, np.float32), np.zeros(len(members), np.float32)
    for index in range(len(members)):
        node = members[index]
        for entry in range(ties.indptr[node], ties.indptr[node + 1]):
            other = ties.indices[entry]
            if other > node:
                break
            first[count], second[count], weights[count] = index, position[other], ties.weights[entry]
            count += labels[other] == labels[node]
    for tie in range(count):
        degrees[first[tie]] += weights[tie]
        degrees[second[tie]] += weights[tie]
    return first[:count], second[:count], weights[:count], degrees


@jit_kernel
def _find_sides(
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    value: np.ndarray,
    hurried: bool,
) -> None:
    """Turn `value` from noise into a side for each node, its sign.

    Power iteration finds the second eigenvector of the random walk; then nodes move that have more ties
    across the cut than chance. Momentum gets there sooner, but only where the halves are well apart.
    """
    rounds, momentum = (9, 0.35) if hurried else (30, 0.0)
    volume = 0.0
    for degree in degrees:
        volume += degree
    slack = 0.25 * volume / len(value)  # keeps the vector from settling on a dangling chain
    before, pull = np.zeros(len(value), np.float32), np.zeros(len(value), np.float32)
    for turn in range(rounds + 2):
        mean = 0.0
        for index in range(len(value)):
            if turn >= rounds:
                value[index] = 1.0 if value[index] > 0 else -1.0
            mean += degrees[index] * value[index]
            pull[index] = 0.0
        mean /= volume
        for tie in range(len(first)):
            pull[first[tie]] += weights[tie] * value[second[tie]]
            pull[second[tie]] += weights[tie] * value[first[tie]]
        # Keeping part of the old value makes the eigenvalue that we want the largest in size.
        stays, drags = (0.16, 0.0) if turn >= rounds else (0.4, momentum)
        for index in range(len(value)):
            walked = 1.6 * (pull[index] - degrees[index] * mean) / (degrees[index] + slack)
            value[index], before[index] = walked + stays * value[index] - drags * before[index], value[index]
