"""The interface of a detection method: its input, its result and its declaration."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from anabranch.snapshots.graph import Snapshot

Record = Mapping[str, np.ndarray]
"""Named numeric arrays of any shape, stored and loaded losslessly."""


class Memberships(NamedTuple):
    """One row per (node, community) pair, sorted by node. An unassigned node has no row."""

    node: np.ndarray  # int32 indices into the snapshot's nodes
    label: np.ndarray  # int32, non-negative; internal to the method, never a public id
    strength: np.ndarray  # float32, in (0, 1]

    @classmethod
    def from_labels(cls, labels: np.ndarray, strengths: np.ndarray | None = None) -> Memberships:
        """Build memberships from one label per node. A negative label means unassigned."""
        node = np.flatnonzero(labels >= 0).astype(np.int32)
        strength = np.ones(len(node)) if strengths is None else strengths[node]
        return cls(node, labels[node].astype(np.int32), strength.astype(np.float32))


@dataclass(frozen=True)
class Step:
    """The input of a method for one time step with at least one interaction."""

    snapshot: Snapshot
    seed: int = 0
    previous: Record | None = None
    """The `Result.state` of the previous non-empty step."""
    earlier: Callable[[], Iterator[Snapshot]] = lambda: iter(())
    """Returns a lazy iterator over the earlier non-empty snapshots, newest first."""
    attributes: np.ndarray | None = None
    """One row of numeric attributes per node, if the method's `attributes` parameter is set."""


@dataclass(frozen=True)
class Result:
    memberships: Memberships
    state: Record = field(default_factory=dict)
    """The input of the next step, such as the membership matrix Z(t)."""
    figures: Mapping[str, float] = field(default_factory=dict)
    """Scalar estimates and metrics, such as the strength of the prior."""
    details: Record = field(default_factory=dict)
    """Arrays that are stored for later queries, such as a dendrogram."""


@dataclass(frozen=True)
class Method[Parameters]:
    """The declaration of a community detection method.

    `parameters` is a frozen dataclass whose fields come from `declare_parameter`; it raises `BadInputError`
    for an invalid value. `detect` raises `LimitError`, before computing, for a graph that exceeds `limit`.

    `revise(step, state, later, parameters)` is the backward (hindsight) pass, called from the last step to
    the first. `state` is the state that `detect` returned for `step`, and `later` is the state that `revise`
    returned for the following step (None at the last step). The revised memberships replace those of the
    forward pass, and the revised figures are merged into the forward ones.
    """

    purpose: str
    limit: str
    parameters: type[Parameters]
    detect: Callable[[Step, Parameters], Result]
    revise: Callable[[Step, Record, Record | None, Parameters], Result] | None = None
    temporal: bool = False
    """Whether `detect` reads the previous state. If false, steps can run in any order."""
    overlapping: bool = False
    lasting_labels: bool = False
    """Whether a label denotes the same community at every step of a run: a hint for assigning public ids."""
    inline_edge_limit: int | None = 2_000
    """A step with more edges runs in a subprocess, where `Step.earlier` yields one snapshot at most.

    Up to this limit `detect` must take well under a second, because a cancelled job waits for it. None means
    that `detect` calls `check_cancelled` between its passes, and always runs in the job's process.
    """


def declare_parameter(default: Any, description: str) -> Any:
    """Return a dataclass field for a method parameter, with its user-facing `description`."""
    return field(default=default, metadata={"help": description})
