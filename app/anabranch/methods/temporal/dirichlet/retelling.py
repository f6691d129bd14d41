"""Among lasting relations, put each change at the step at which it happened.

Remembered ties say well which communities there are, but poorly when somebody changed sides: later ties
outweigh earlier ones. So hindsight goes back from what it has told of the next step, and changes that only
where the single steps up to this one pay for it: node by node (`paths`) and group by group (`unions`).
"""

from typing import NamedTuple

import numpy as np

from anabranch.methods.temporal.dirichlet.matching import partners
from anabranch.methods.temporal.dirichlet.paths import Anchors, likeliest_paths
from anabranch.methods.temporal.dirichlet.stretch import Stretch
from anabranch.methods.temporal.dirichlet.unions import Unions

STEPS = 6


class Accounts(NamedTuple):
    """A label for each node, or -1."""

    pooled: np.ndarray  # by the remembered ties of both directions
    forward: np.ndarray  # by the forward pass, under labels of its own
    later: np.ndarray  # as told of the next step


class Retold(NamedTuple):
    labels: np.ndarray
    certainty: np.ndarray
    unused: int


def retell(stretch: Stretch, accounts: Accounts, unused: int, random: np.random.Generator | None) -> Retold:
    """The labels at the stretch's last step. Without `random`, groups are neither joined nor parted."""
    start = np.where(accounts.later >= 0, accounts.later, accounts.pooled)
    labels = np.repeat(start[:, None], stretch.steps, axis=1)
    labels, _ = likeliest_paths(stretch, labels, _anchors(labels, accounts), unused)
    if random is not None:
        unions = Unions(stretch, labels, accounts.pooled, unused, bool((accounts.later >= 0).any()))
        if unions.join():
            unions.join()
        unions.part(unions.minorities())
        unions.part(unions.halves(random))
        labels, unused = unions.labels, unions.unused
    anchors = _anchors(labels, accounts)
    for _ in range(2):
        labels, leads = likeliest_paths(stretch, labels, anchors, unused)
    return Retold(labels[:, -1].copy(), 1 / (1 + np.exp(-leads / 2)), unused)


def _anchors(labels: np.ndarray, accounts: Accounts) -> Anchors:
    """A node is expected to start where both passes agree that it is."""
    last, pooled, told = labels[:, -1].copy(), accounts.pooled, accounts.later >= 0
    favourite = np.where(np.isin(pooled, last), pooled, partners(pooled, last))
    agreed = np.where(partners(accounts.forward, last) == favourite, favourite, np.int32(-1))
    return Anchors(np.where(told, agreed, labels[:, 0]), np.where(told, last, np.int32(-1)), favourite)
