"""One step of a synthetic network, and the edge sampler."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from anabranch.snapshots.builder import build_snapshot
from anabranch.snapshots.graph import Snapshot


class TrueEvent(NamedTuple):
    kind: str
    community: int
    """The community that is born, dies, returns, absorbs `other`, or splits."""
    other: int | None = None
    """The community that is absorbed by a merge or created by a split."""


@dataclass(frozen=True)
class PlantedStep:
    """One row per interaction (pairs can repeat), and the true community of every node, active or not."""

    source: np.ndarray
    target: np.ndarray
    truth: np.ndarray
    events: tuple[TrueEvent, ...] = ()

    @cached_property
    def active_nodes(self) -> np.ndarray:
        """The sorted ids of the nodes that interact in this step."""
        endpoints = np.concatenate([self.source, self.target])
        return np.flatnonzero(np.bincount(endpoints)).astype(np.int32)

    @property
    def labels(self) -> np.ndarray:
        """The true community of each node index of `snapshot`."""
        return self.truth[self.active_nodes]

    @cached_property
    def snapshot(self) -> Snapshot:
        return build_snapshot(self.source, self.target, None, order_keys=lambda ids: ids)


def sample_edges(
    rng: np.random.Generator, truth: np.ndarray, node_weights: np.ndarray, count: int, mixing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Sample `count` edges, whose endpoints have probabilities proportional to the integer `node_weights`.

    The target is sampled from the source's community or, with probability `mixing`, from all nodes.
    Self-loops are dropped.
    """
    by_community = np.argsort(truth, kind="stable").astype(np.int32)
    pool = np.repeat(by_community, node_weights[by_community])
    if not len(pool):
        return pool, pool
    pool_sizes = np.bincount(truth, node_weights).astype(np.int64)
    source = pool[rng.integers(len(pool), size=count)]
    community, is_mixed = truth[source], rng.random(count) < mixing
    offset = np.where(is_mixed, 0, (np.cumsum(pool_sizes) - pool_sizes)[community])
    target = pool[offset + rng.integers(np.where(is_mixed, len(pool), pool_sizes[community]))]
    return source[source != target], target[source != target]
