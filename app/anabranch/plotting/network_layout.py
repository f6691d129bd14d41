"""A graph layout that is stable across steps. Points are complex numbers.

Each community has a fixed disc, and each node a position in it that is derived from the hash of its label.
Edges displace a node only slightly, so it stays near that position until it changes community.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_NODES_PER_DISC = 80
MAX_DISCS = 16
"""The limit at any one step."""
NODE_SPACING = 1.0
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Lifespan(NamedTuple):
    community: int
    first: int
    last: int
    peak: int


class Disc(NamedTuple):
    center: complex
    radius: float


def place_discs(lifespans: Sequence[Lifespan]) -> dict[int, Disc]:
    """Place discs in order, first-fit along a spiral. Discs with disjoint lifespans can overlap."""
    indices = np.arange(1500)
    candidates = 0.9 * np.sqrt(indices) * np.exp(1j * _GOLDEN_ANGLE * indices)
    discs: dict[Lifespan, Disc] = {}
    for span in lifespans:
        concurrent = [other for other in discs if other.first <= span.last and span.first <= other.last]
        steps = {max(span.first, other.first) for other in concurrent}
        if len(concurrent) >= MAX_DISCS and any(
            sum(other.first <= step <= other.last for other in concurrent) >= MAX_DISCS for step in steps
        ):
            continue
        radius = 0.72 * NODE_SPACING * np.sqrt(min(span.peak, MAX_NODES_PER_DISC)) + 0.3
        is_free = np.ones(len(candidates), bool)
        for other in concurrent:
            is_free &= np.abs(candidates - discs[other].center) >= radius + discs[other].radius + 2.6
        if is_free.any():
            discs[span] = Disc(complex(candidates[is_free.argmax()]), float(radius))
    return {span.community: disc for span, disc in discs.items()}


def place_nodes(
    hashes: np.ndarray, discs: Sequence[Disc], source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Return the position of each node, from its entries in `hashes` and `discs`."""
    center, radius = (np.array(column) for column in zip(*discs, strict=True))
    angle, area = ((hashes >> np.uint64(shift) & np.uint64(0xFFFF)) / 0x10000 for shift in (0, 16))
    anchors = center + radius * np.sqrt(area) * np.exp(2j * np.pi * angle)
    nodes, neighbors = np.concatenate([source, target]), np.concatenate([target, source])
    attraction = np.zeros(len(anchors), complex)
    np.add.at(attraction, nodes, anchors[neighbors] - anchors[nodes])
    attraction /= np.maximum(1, np.bincount(nodes, minlength=len(anchors)))
    points = anchors + 0.3 * attraction / np.maximum(1, np.abs(attraction) / radius)
    for disc in set(discs):
        members = np.flatnonzero((center == disc.center) & (radius == disc.radius))
        points[members] = _resolve_collisions(points[members])
    return points


def _resolve_collisions(points: np.ndarray) -> np.ndarray:
    for _ in range(25):
        offset = points[:, None] - points
        distance = np.maximum(np.abs(offset), 1e-6)
        points = points + 0.4 * (offset / distance * np.maximum(0, NODE_SPACING - distance)).sum(axis=1)
    return points
