"""Planted-partition networks with heavy-tailed degrees and sizes, node moves and lifecycle events."""

from collections.abc import Iterator

import numpy as np

from anabranch.generating.recipe import Recipe
from anabranch.generating.steps import PlantedStep, TrueEvent, sample_edges

MIN_NODE_WEIGHT, MAX_NODE_WEIGHT = 4, 48
MAX_REPEATS = 200


def planted(recipe: Recipe) -> Iterator[PlantedStep]:
    """Generate the steps of `recipe` lazily. Community labels are never reused."""
    rng = np.random.default_rng(recipe.seed)
    # A truncated Pareto distribution with shape 2.
    propensity = np.minimum(MIN_NODE_WEIGHT / np.sqrt(1 - rng.random(recipe.nodes)), MAX_NODE_WEIGHT)
    partition = _Partition(recipe, rng)
    edges = np.empty((2, 0), np.int32)
    for step in range(recipe.steps):
        previous = partition.truth.copy()
        is_reset = step in (0, recipe.shock)
        events = partition.repartition_nodes() if is_reset else partition.advance_step()
        active = rng.random(recipe.nodes) >= recipe.absence
        unchanged = active & (partition.truth == previous)
        edges = edges[:, unchanged[edges].all(axis=0) & (rng.random(edges.shape[1]) < recipe.kept_ties)]
        new_count = max(round(active.sum() * recipe.degree / 2) - edges.shape[1], 0)
        node_weights = np.rint(propensity).astype(np.int64) * active
        new_edges = sample_edges(rng, partition.truth, node_weights, new_count, recipe.mixing)
        edges = np.hstack([edges, np.stack(new_edges)])
        rows = edges
        if recipe.bursty:
            rows = edges.repeat(rng.zipf(2.0, edges.shape[1]).clip(max=MAX_REPEATS), axis=1)
        yield PlantedStep(rows[0], rows[1], partition.truth.copy(), tuple(events) if step else ())


class _Partition:
    """The ground-truth partition. In a merge or a split, the larger side keeps its label."""

    def __init__(self, recipe: Recipe, rng: np.random.Generator) -> None:
        self.recipe, self.rng = recipe, rng
        self.truth = np.zeros(recipe.nodes, np.int32)
        self.next_label = 0

    def repartition_nodes(self) -> list[TrueEvent]:
        """End every community, and assign the nodes at random to new ones of log-uniform sizes."""
        recipe, ended = self.recipe, np.unique(self.truth).tolist()
        ratios = (recipe.largest / recipe.smallest) ** self.rng.random(recipe.nodes // recipe.smallest)
        bounds = np.cumsum(np.rint(recipe.smallest * ratios))
        bounds = bounds[bounds <= recipe.nodes - recipe.smallest]
        new_labels = range(self.next_label, self.next_label + len(bounds) + 1)
        ranks = self.rng.permutation(recipe.nodes)
        self.truth[:] = new_labels.start + np.searchsorted(bounds, ranks, "right")
        self.next_label = new_labels.stop
        deaths = [TrueEvent("death", label) for label in ended]
        return deaths + [TrueEvent("birth", label) for label in new_labels]

    def advance_step(self) -> list[TrueEvent]:
        """Move random nodes, then apply random events, at most one per community."""
        moved_nodes = np.flatnonzero(self.rng.random(len(self.truth)) < self.recipe.moving)
        self.truth[moved_nodes] = self.truth[self.rng.integers(len(self.truth), size=len(moved_nodes))]
        candidates = self.rng.permutation(np.unique(self.truth)).tolist()
        kinds = self.rng.integers(4, size=self.rng.binomial(len(candidates), self.recipe.upheaval))
        handlers = (self._apply_merge, self._apply_split, self._apply_birth, self._apply_death)
        return [event for kind in kinds if (event := handlers[kind](candidates))]

    def _get_members(self, label: int) -> np.ndarray:
        return np.flatnonzero(self.truth == label)

    def _create_community(self, members: np.ndarray) -> int:
        self.truth[members] = self.next_label
        self.next_label += 1
        return self.next_label - 1

    def _apply_merge(self, candidates: list[int]) -> TrueEvent | None:
        if len(candidates) < 2:
            return None
        pair = candidates.pop(), candidates.pop()
        source, target = sorted(pair, key=lambda label: len(self._get_members(label)))
        self.truth[self._get_members(source)] = target
        return TrueEvent("merge", target, source)

    def _apply_split(self, candidates: list[int]) -> TrueEvent | None:
        child_sizes = np.bincount(self.truth, minlength=self.next_label) * 2 // 5
        parent = next((label for label in candidates if child_sizes[label] >= self.recipe.smallest), None)
        if parent is None:
            return None
        candidates.remove(parent)
        child_members = self.rng.permutation(self._get_members(parent))[: child_sizes[parent]]
        return TrueEvent("split", parent, self._create_community(child_members))

    def _apply_birth(self, candidates: list[int]) -> TrueEvent | None:
        """Sample the members from many communities, so that the birth is not a split."""
        pool, size = np.flatnonzero(np.isin(self.truth, candidates)), 2 * self.recipe.smallest
        if len(pool) < 5 * size:
            return None
        return TrueEvent("birth", self._create_community(self.rng.choice(pool, size, replace=False)))

    def _apply_death(self, candidates: list[int]) -> TrueEvent | None:
        """Distribute the members over several communities, so that the death is not a merge."""
        if len(candidates) < 5:
            return None
        ended = candidates.pop()
        members = self._get_members(ended)
        self.truth[members] = self.rng.choice(candidates, len(members))
        return TrueEvent("death", ended)
