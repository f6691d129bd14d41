"""The benchmark of the published experiment: 128 nodes in four groups, with node moves at each step."""

from collections.abc import Iterator

import numpy as np

from anabranch.generating.steps import PlantedStep

NODE_COUNT, GROUP_COUNT = 128, 4

CLEAR_PROBABILITIES, FUZZY_PROBABILITIES = (0.16, 0.05), (0.12, 0.06)
"""The edge probabilities (within a group, between groups)."""


def generate_four_groups(
    probabilities: tuple[float, float] = CLEAR_PROBABILITIES,
    moving: float = 0.1,
    steps: int = 50,
    seed: int = 0,
) -> Iterator[PlantedStep]:
    """Yield stochastic block model graphs. Between steps, the fraction `moving` of each group moves."""
    rng = np.random.default_rng(seed)
    block_probabilities = np.where(np.eye(GROUP_COUNT, dtype=bool), *probabilities)
    truth = np.arange(NODE_COUNT, dtype=np.int32) * GROUP_COUNT // NODE_COUNT
    for _ in range(steps):
        adjacency = np.triu(rng.random((NODE_COUNT, NODE_COUNT)) < block_probabilities[truth][:, truth], 1)
        source, target = np.nonzero(adjacency)
        yield PlantedStep(source, target, truth)
        groups = [rng.permutation(np.flatnonzero(truth == group)) for group in range(GROUP_COUNT)]
        moved_nodes = np.concatenate([members[: round(moving * len(members))] for members in groups])
        truth = truth.copy()
        truth[moved_nodes] = (
            truth[moved_nodes] + rng.integers(1, GROUP_COUNT, len(moved_nodes))
        ) % GROUP_COUNT
