"""What one step hands to the next, and what of it is reported."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from anabranch.methods.contract import Memberships, Record
from anabranch.methods.temporal.dirichlet.beliefs import Beliefs, head_counts, rows_of
from anabranch.methods.temporal.dirichlet.faint import COUNTS, Bank
from anabranch.methods.temporal.dirichlet.habits import Habits
from anabranch.methods.temporal.dirichlet.ties import Pairs

# Among lasting relations, doubt means that a node stands between groups, not that data is short.
LEAST_STRENGTH = 0.6


class Note(IntEnum):
    """The columns of `State.notes`."""

    SILENCE = 0  # steps with ties since the node was last seen
    UNREST = 1  # appearances in a row at which its community merged, split or dissolved
    LEAD = 2  # the evidence, gathered over steps, that it has moved
    CREDIT = 3  # how well its community has predicted its ties, in nats; faded
    NEW_CREDIT = 4  # likewise, for ties to new partners
    SEEN = 5  # steps at which it appeared


class View(NamedTuple):
    """The beliefs that are reported, and the parameters that go with them."""

    beliefs: Beliefs
    names: np.ndarray  # by label; negative for one that is no community
    mixing: float
    memory: float
    least: float = 0.0  # a node that is less certain than this is in no community

    @property
    def named(self) -> np.ndarray:
        return np.append(self.names, -1)[self.beliefs.sure(self.least)]

    def memberships(self, rows: np.ndarray) -> Memberships:
        return Memberships.from_labels(self.named[rows], np.minimum(self.beliefs.certainty[rows], 1))


PARTS: dict[str, Any] = {"beliefs": Beliefs, "remembered": Pairs, "bank": Bank, "habits": Habits}


@dataclass(frozen=True)
class State:
    """A row for each node of the last step, and for each silent one that is still remembered."""

    nodes: np.ndarray
    marks: np.ndarray
    """A hash of each node's place in the network."""
    beliefs: Beliefs
    notes: np.ndarray
    remembered: Pairs
    """Earlier ties, faded."""
    lapsed: np.ndarray
    """Which of these did not come up when both ends were last active."""
    names: np.ndarray
    """For each label, a number that is never used again."""
    shown: np.ndarray
    """For each label, whether the data supports it as a community."""
    bank: Bank
    habits: Habits
    named: int = sum(COUNTS)
    memory: float = 0.9
    mixing: float = 0.4
    unsearched: float = 0.0
    """The share of the remembered ties that arrived since they were last searched for communities."""
    searches: int = 0
    lasting: bool = False
    """Whether the beliefs come from the remembered ties rather than from the filter."""

    @classmethod
    def read(cls, record: Record | None) -> State:
        if record is None:
            ids, flags, notes = np.empty(0, np.int32), np.empty(0, bool), np.empty((0, len(Note)), np.float32)
            marks, beliefs = np.empty(0, np.uint64), Beliefs.unknown(0)
            return cls(
                ids, marks, beliefs, notes, Pairs.none(), flags, ids, flags, Bank.idle(0), Habits.unknown()
            )
        values: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in record.items()
        }
        parts = {
            part: kind(*(values.pop(f"{part}.{name}") for name in kind._fields))
            for part, kind in PARTS.items()
        }
        return cls(**parts, **values)

    @property
    def record(self) -> Record:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for part in PARTS:
            values |= {f"{part}.{name}": value for name, value in values.pop(part)._asdict().items()}
        return {name: np.asarray(value) for name, value in values.items()}

    @property
    def view(self) -> View:
        leader = self.bank.leader
        if leader is None:
            least = LEAST_STRENGTH if self.lasting else 0.0
            return View(self.beliefs, np.where(self.shown, self.names, -1), self.mixing, self.memory, least)
        mixing, memory = self.bank.figures[leader, :2].tolist()
        return View(
            self.bank.beliefs(leader), sum(COUNTS[:leader]) + np.arange(COUNTS[leader]), mixing, memory
        )

    def taken(self, rows: np.ndarray, nodes: np.ndarray) -> State:
        """With these rows for these nodes, where -1 gives a blank row."""
        moved = np.full(len(self.nodes) + 1, -1, np.int32)
        moved[rows] = np.arange(len(rows))
        first, second, strength = self.remembered
        kept = (moved[first] >= 0) & (moved[second] >= 0)
        return replace(
            self,
            nodes=nodes,
            marks=rows_of(self.marks, rows, 0),
            beliefs=self.beliefs.rows(rows),
            notes=rows_of(self.notes, rows, 0),
            remembered=Pairs(moved[first], moved[second], strength).where(kept),
            lapsed=self.lapsed[kept],
            bank=Bank(
                rows_of(self.bank.labels, rows, -1), rows_of(self.bank.odds, rows, 0), self.bank.figures
            ),
        )

    def holding(self, beliefs: Beliefs, count: int) -> State:
        """With new beliefs over `count` labels, the old ones first. Labels left empty are dropped."""
        used = head_counts(beliefs.best, count) > 0
        founded = count - len(self.names)
        names = np.append(self.names, np.arange(self.named, self.named + founded, dtype=np.int32))
        beliefs = beliefs.renamed(np.where(used, np.cumsum(used) - 1, -1))
        return replace(self, beliefs=beliefs, names=names[used], named=self.named + founded)
