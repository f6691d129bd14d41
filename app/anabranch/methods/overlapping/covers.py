"""Construction of `Memberships` from groups that can overlap."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from anabranch.methods.contract import Memberships


def flattened(groups: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated nodes of `groups`, and the group index of each entry."""
    sizes = np.fromiter(map(len, groups), np.int64, len(groups))
    return np.fromiter(chain.from_iterable(groups), np.int32), np.repeat(np.arange(len(groups)), sizes)


def cover(node: np.ndarray, group: np.ndarray, amounts: np.ndarray | None = None) -> Memberships:
    """Build memberships from (node, group) pairs, which may repeat. Groups are renumbered from 0.

    A strength is the group's fraction of the node's total `amounts`, or 1 if `amounts` is None.
    """
    label = np.unique(group, return_inverse=True)[1]
    label_count = int(label.max(initial=0)) + 1
    pairs, pair_index = np.unique(node.astype(np.int64) * label_count + label, return_inverse=True)
    members, labels = np.divmod(pairs, label_count)
    strength = np.ones(len(pairs))
    if amounts is not None:
        strength = np.bincount(pair_index, amounts) / np.bincount(node, amounts)[members]
    min_strength = np.finfo(np.float32).tiny
    return Memberships(
        members.astype(np.int32), labels.astype(np.int32), strength.astype(np.float32).clip(min_strength)
    )


def build_link_cover(edges: np.ndarray, weights: np.ndarray | None, labels: np.ndarray) -> Memberships:
    """Build memberships from one label per edge, ignoring clusters that consist of a single edge."""
    mask = np.bincount(labels)[labels] > 1
    amounts = None if weights is None else weights[mask].repeat(2)
    return cover(edges[mask].ravel(), labels[mask].repeat(2), amounts)
