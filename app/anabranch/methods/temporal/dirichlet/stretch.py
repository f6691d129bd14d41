"""A few consecutive steps, and how well a partition explains who is tied to whom at each.

A node with d ties is tied to any one stranger with the chance μ·d / n, and to a fellow member with the
further chance (1 - μ)·d / size. So a missing tie is evidence too: whoever is left out when a member writes to
all the others is probably no member.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anabranch.jit import jit_kernel
from anabranch.methods.alignment import find_node_indices
from anabranch.methods.temporal.dirichlet.arranging import unseen
from anabranch.methods.temporal.dirichlet.ties import Pairs, Ties, joined
from anabranch.snapshots.graph import Snapshot

LEAST_MIXING = 0.05
MOST_CHANCE = 0.9
SMALLEST_SIZE = 3


class Stretch(NamedTuple):
    """Steps in the order of time. A slot is a node at a step: node · steps + step."""

    indptr: np.ndarray  # CSR rows by slot
    indices: np.ndarray  # slots
    slots: np.ndarray  # the row of each entry
    degrees: np.ndarray  # nodes by steps

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot], nodes: np.ndarray) -> Stretch:
        """Ties to others than these nodes are left out."""
        steps, ends = len(snapshots), []
        for step, snapshot in enumerate(snapshots):
            graph, rows = unseen(snapshot), find_node_indices(nodes, snapshot.nodes)
            pair = np.stack([np.repeat(rows, np.diff(graph.indptr)), rows[graph.indices]]).astype(np.int64)
            ends.append(pair[:, pair.min(axis=0) >= 0] * steps + step)
        keys = np.sort(np.concatenate([own << 32 | other for own, other in ends]))
        slots = keys >> 32
        degrees = np.bincount(slots, minlength=len(nodes) * steps)
        return cls(np.append(0, np.cumsum(degrees)), keys & 0xFFFFFFFF, slots, degrees.reshape(-1, steps))

    @property
    def steps(self) -> int:
        return self.degrees.shape[1]

    def ends(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The nodes of each tie of the last few steps, both ways round."""
        recent = self.slots % self.steps >= self.steps - steps
        return self.slots[recent] // self.steps, self.indices[recent] // self.steps

    def summed(self, steps: int) -> Ties:
        """The last few steps as one graph."""
        first, second = (end.astype(np.int32) for end in self.ends(steps))
        return joined(len(self.degrees), Pairs(first, second, np.ones(len(first))).where(first < second))

    def ties_within(self, labels: np.ndarray) -> np.ndarray:
        """For labels by node and step: each one's ties to others that have its label."""
        by_slot = np.broadcast_to(labels, self.degrees.shape).astype(np.int32).ravel()
        return _ties_within(self.indptr, self.indices, by_slot).reshape(self.degrees.shape)

    def totals(self, labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
        """By label and step. One more row, the last, serves the label -1."""
        cells = labels % (count + 1) * self.steps + np.arange(self.steps)
        return np.bincount(cells.ravel(), values.ravel(), (count + 1) * self.steps).reshape(-1, self.steps)

    def sizes(self, labels: np.ndarray) -> np.ndarray:
        """By node and step: how many active nodes have its label."""
        return self.totals(labels, self.degrees > 0, int(labels.max()) + 1)[labels, np.arange(self.steps)]

    def cohesion(self, labels: np.ndarray) -> np.ndarray:
        """By step: the share of the ties among labelled nodes that stay within a label."""
        among = self.ties_within(np.minimum(labels, 0)).sum(axis=0)
        return self.ties_within(labels).sum(axis=0) / np.maximum(among, 1)

    def chances(self, cohesion: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By node and step: of a tie to a given stranger, and to a given one of `sizes` members."""
        mixing, degrees = np.maximum(1 - cohesion, LEAST_MIXING), np.maximum(self.degrees, 1e-9)
        stranger = np.minimum(degrees * mixing / np.maximum(np.count_nonzero(self.degrees, axis=0), 1), 0.5)
        member = stranger + degrees * (1 - mixing) / np.maximum(sizes, SMALLEST_SIZE)
        return stranger, np.minimum(member, MOST_CHANCE)


@jit_kernel
def _ties_within(indptr: np.ndarray, indices: np.ndarray, labels: np.ndarray) -> np.ndarray:
    within = np.zeros(len(labels))
    for slot in range(len(labels)):
        if labels[slot] >= 0:
            for entry in range(indptr[slot], indptr[slot + 1]):
                within[slot] += labels[indices[entry]] == labels[slot]
    return within
