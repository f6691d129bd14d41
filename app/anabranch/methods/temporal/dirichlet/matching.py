"""Which labels of one partition stand for which of another."""

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.temporal.dirichlet.evidence import listed


def likeliest(labels: np.ndarray, others: np.ndarray, count: int, least: float = 0.4) -> np.ndarray:
    """For each of `count` labels, its nodes' commonest other label; -1 unless the share `least` has it."""
    return _likeliest(*listed(labels, count), others, int(others.max(initial=-1)) + 1, least)


def partners(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each node, the commonest other label among those that have its label; else -1."""
    return likeliest(labels, others, int(labels.max(initial=-1)) + 2, 0.0)[labels]


def inherited(new: np.ndarray, count: int, old: np.ndarray, unused: int) -> np.ndarray:
    """For `count` new labels: the old one where each is the other's likeliest, else one from `unused` up."""
    names = likeliest(new, old, count, 0.3)
    mutual = np.append(likeliest(old, new, unused, 0.0), -1)[names] == np.arange(count)
    names[~mutual] = np.arange(unused, unused + np.count_nonzero(~mutual))
    return names


@jit_kernel
def _likeliest(
    starts: np.ndarray, members: np.ndarray, others: np.ndarray, count: int, least: float
) -> np.ndarray:
    found = np.full(len(starts) - 1, -1, np.int32)
    votes = np.zeros(count + 1, np.int64)
    for label in range(len(found)):
        most, voters = 0, 0
        for node in members[starts[label] : starts[label + 1]]:
            if others[node] >= 0:
                voters += 1
                votes[others[node]] += 1
                if votes[others[node]] > most:
                    found[label], most = others[node], votes[others[node]]
        if most < least * voters:
            found[label] = -1
        for node in members[starts[label] : starts[label + 1]]:
            votes[others[node]] = 0
    return found
