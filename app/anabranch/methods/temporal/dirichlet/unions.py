"""At which steps of a stretch two groups are one community, and at which they are two."""

from dataclasses import dataclass

import numpy as np

from anabranch.methods.temporal.dirichlet.beliefs import head_counts
from anabranch.methods.temporal.dirichlet.bisection import smaller_halves
from anabranch.methods.temporal.dirichlet.evidence import by_label, grouped
from anabranch.methods.temporal.dirichlet.matching import likeliest, partners
from anabranch.methods.temporal.dirichlet.stretch import Stretch

SMALLEST_PART = 5
RECENT_STEPS = 3
MOST_CUT = 0.15  # of a group's ties, by a split that is worth trying
LEAST_CONTACT = 0.1  # of a group's ties that lead to another, for a union to be worth trying
# In nats, times the root of the smaller group's size.
CHANGE_COST, AMPLE_EVIDENCE = 4.0, 4.0
# For each active member of the smaller group. Without it, every circle of friends would leave its class.
LEANING = 1.0
# Groups that the favourite holds apart may still tie across, at up to this share of the rate within them.
NEIGHBOURLY = 0.08


@dataclass
class Unions:
    """Changes `labels`, which are by node and step. Each node goes with the group of its last label."""

    stretch: Stretch
    labels: np.ndarray
    favourite: np.ndarray
    """By node: the partition that holds unless the steps speak against it."""
    unused: int
    """The lowest label that is free."""
    known_after: bool
    """Whether the last labels are those of the step after the stretch, rather than of the time before it."""

    def __post_init__(self) -> None:
        self._cohesion = self.stretch.cohesion(self.labels[:, -1:])

    @property
    def last(self) -> np.ndarray:
        return self.labels[:, -1].copy()

    def join(self) -> bool:
        """Unite groups that are one at the last step. Returns whether any were."""
        last = self.last
        host = self._hosts()[last]
        guest = (host >= 0) & (host != last)
        if not guest.any():
            return False
        apart = self._apart(host, guest, presumed=True)[host]
        going = guest & ~apart[:, -1]
        self.labels[going] = np.where(apart[going], self.labels[going], host[going, None])
        return bool(going.any())

    def part(self, leaving: np.ndarray) -> None:
        """In each group, give these nodes a label of their own if they stand apart at the last step."""
        last, recent = self.last, self.stretch.degrees[:, -RECENT_STEPS:].any(axis=1)
        tried = np.append(
            by_label(last, (leaving & recent).astype(float), self.unused) >= SMALLEST_PART, False
        )
        if not tried.any():
            return
        group = np.where(tried[last], last, np.int32(-1))
        apart = self._apart(group, leaving, presumed=False)
        going = leaving & apart[group, -1]
        # A part takes the label that the favourite has for it, if that is not in use.
        names = likeliest(np.where(going, group, np.int32(-1)), self.favourite, self.unused, 0.0)
        taken = set(last.tolist()) | {-1}
        for parent in np.flatnonzero(apart[:-1, -1]).tolist():
            if names[parent] in taken:
                names[parent], self.unused = self.unused, self.unused + 1
            taken.add(int(names[parent]))
        self.labels[going] = np.where(apart[group[going]], names[group[going], None], self.labels[going])

    def minorities(self) -> np.ndarray:
        """In each group, the second largest part that the favourite cuts it into."""
        last, other = self.last, self.favourite
        rest = np.where(other != partners(last, other), other, np.int32(-1))
        return (rest >= 0) & (rest == partners(last, rest))

    def halves(self, random: np.random.Generator) -> np.ndarray:
        """In each group, the smaller side of a thin cut through its recent ties."""
        ties = self.stretch.summed(RECENT_STEPS)
        groups, noise = grouped(ties, self.last, self.unused), random.random(ties.size, np.float32)
        return (
            smaller_halves(ties, groups, np.full(self.unused, MOST_CUT), noise - np.float32(0.5), False) >= 0
        )

    def _hosts(self) -> np.ndarray:
        """Pair off the groups that are in most contact. By label: the larger of its pair, or -1."""
        last, count = self.last, self.unused
        one, other = (last[end] for end in self.stretch.ends(1))
        across = (one >= 0) & (one < other)
        pairs, ties = np.unique(one[across].astype(np.int64) * count + other[across], return_counts=True)
        first, second = np.divmod(pairs, count)
        volumes, sizes = (head_counts(each, count) for each in (one, last))
        contact = ties / np.minimum(volumes[first], volumes[second])
        ranked = np.argsort(-contact, kind="stable")[: np.count_nonzero(contact > LEAST_CONTACT)]
        hosts = np.full(count + 1, -1, np.int32)
        for a, b in zip(first[ranked].tolist(), second[ranked].tolist(), strict=True):
            if hosts[a] < 0 and hosts[b] < 0:
                hosts[a] = hosts[b] = a if sizes[a] >= sizes[b] else b
        return hosts

    def _apart(self, pair: np.ndarray, side: np.ndarray, *, presumed: bool) -> np.ndarray:
        """By the label of a `pair` and by step: whether its two sides are apart, on the likeliest path."""
        sides = [np.where(side == each, pair, np.int32(-1)) for each in (False, True)]
        smaller = np.minimum(
            *(np.bincount(each % (self.unused + 1), minlength=self.unused + 1) for each in sides)
        )
        smaller[-1] = 0
        root = np.sqrt(np.maximum(smaller, 1))
        cost, ample = CHANGE_COST * root, AMPLE_EVIDENCE * root[:, None]
        case = self._case_for_parting(pair, side, sides)
        case = np.sign(case) * ample * np.log1p(np.abs(case) / ample) * self._cohesion**2

        known = (1 if presumed else -1) * cost
        lead = np.zeros_like(cost) if self.known_after else known
        for step in range(self.stretch.steps):
            lead = case[:, step] = case[:, step] + np.clip(lead, -cost, cost)
        apart, pull = np.empty(case.shape, bool), known * self.known_after
        for step in reversed(range(self.stretch.steps)):
            apart[:, step] = case[:, step] + pull > 0
            pull = np.where(apart[:, step], cost, -cost)
        apart[smaller == 0] = presumed
        return apart

    def _case_for_parting(self, pair: np.ndarray, side: np.ndarray, sides: list[np.ndarray]) -> np.ndarray:
        """By pair and step: the log-likelihood of two communities over that of one."""
        stretch, count, active = self.stretch, self.unused, self.stretch.degrees > 0
        whole, part = pair[:, None], np.where(pair >= 0, 2 * pair + side, -1)[:, None]
        ties, own_ties = stretch.ties_within(whole), stretch.ties_within(part)
        others, own_others = stretch.sizes(whole) - 1, stretch.sizes(part) - 1
        stranger, together = stretch.chances(self._cohesion, others)
        alone = stretch.chances(self._cohesion, own_others)[1]
        one, other = (likeliest(each, self.favourite, count + 1, 0.0) for each in sides)
        met, could = (
            stretch.totals(whole, active * each, count) for each in (ties - own_ties, others - own_others)
        )
        contact = (met / np.maximum(could, 1) * (one != other)[:, None])[pair]
        stranger = np.maximum(stranger, np.minimum(contact, NEIGHBOURLY * alone))
        parted = _binomial(own_ties, own_others, alone) + _binomial(
            ties - own_ties, others - own_others, stranger
        )
        case = stretch.totals(whole, active * (parted - _binomial(ties, others, together)) / 2, count)
        present = np.minimum(*(stretch.totals(each[:, None], active, count) for each in sides))
        return (present > 0) * case + LEANING * present * np.where(one != other, 1, -1)[:, None]


def _binomial(ties: np.ndarray, chances: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return ties * np.log(probability) + (chances - ties) * np.log1p(-probability)
