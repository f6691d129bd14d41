"""Among lasting relations, which of a step's apparent changes to believe.

People visit other groups, and groups mix for an hour or two. A change is believed when it shows in new ties
while the old ones stay away, or when it goes on.
"""

from typing import NamedTuple

import numpy as np

from anabranch.methods.temporal.dirichlet.faint import Bank
from anabranch.methods.temporal.dirichlet.matching import likeliest
from anabranch.methods.temporal.dirichlet.regrouping import Search
from anabranch.methods.temporal.dirichlet.state import Note
from anabranch.methods.temporal.dirichlet.ties import weight_towards

CONVINCING_LEAD = 8.0  # nats
LONGEST_OUTING = 3  # appearances


class Guide(NamedTuple):
    """What the forward pass held at this step, for hindsight to go by."""

    labels: np.ndarray
    proven: np.ndarray  # by node: its community had predicted its ties
    shown: np.ndarray  # by node: its community was reported
    bank: Bank


def believed(
    seen: Search,
    home: np.ndarray,
    repeated: np.ndarray,
    cohesion: float,
    notes: np.ndarray,
    guide: Guide | None,
) -> np.ndarray:
    """The nodes to take from `home` to where the step has `seen` them. Updates `notes` and `seen.changed`."""
    ties, changed, count = seen.ties, seen.changed, seen.unused
    active = ties.degrees > 0
    here = np.where(active, seen.fit.beliefs.sure(0.6), np.int32(-1))
    left = (here >= 0) & (home >= 0) & (here != home)
    # A group can also merge or dissolve member by member.
    emptied = np.bincount(home + 1, left, count + 1) > np.maximum(
        0.5 * np.bincount(home + 1, active, count + 1), 3
    )
    changed |= left & emptied[home + 1]
    new_ties = ties._replace(weights=(~repeated).astype(np.float32))
    onward = weight_towards(new_ties, here, np.where(left, here, np.int32(-1)))
    back = weight_towards(new_ties, home, np.where(left, home, np.int32(-1)))
    back += np.bincount(ties.rows, repeated, ties.size)
    per_tie = np.log1p(cohesion / (1 - cohesion) / np.append(seen.groups.shares + 1e-9, 1)[here])
    lead = np.maximum(notes[:, Note.LEAD] + (onward - back) * per_tie, 0) * left
    unrest = (notes[:, Note.UNREST] + 1) * changed

    def members(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(here + 1, chosen, count + 1)

    goes_on = members(unrest > LONGEST_OUTING) > 0.5 * members(changed)
    clean_break = members(left & changed & (back == 0) & (onward > 0)) > 0.8 * members(left & changed) + 3
    moved = np.where(changed, (goes_on | clean_break)[here + 1], lead > CONVINCING_LEAD) & (here >= 0)
    if guide:
        # What the forward pass called each group: by those who stay in it or, in a new one, by all.
        settled = likeliest(np.where(left, np.int32(-1), home), guide.labels, count)
        there = np.append(np.where(settled >= 0, settled, likeliest(here, guide.labels, count)), -1)[here]
        at_home = np.append(settled, -1)[home]
        moved |= left & guide.proven & (guide.labels == there) & (guide.labels != at_home)
    notes[active, Note.LEAD] = (lead * ~moved)[active]
    notes[active, Note.UNREST] = (unrest * ~moved)[active]
    return moved
