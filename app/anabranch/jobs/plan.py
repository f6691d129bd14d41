"""The phases of a job, its plan, and the plan's stored JSON form."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from anabranch.errors import AnabranchError


class Phase(StrEnum):
    """The states of a job. The values are stored in `jobs.phase` and in the plan.

        PLAN -> FORWARD -> [BACKWARD] -> [MATCH] -> [RECORD] -> PUBLISH

    The plan selects the optional phases. If data was removed while the job ran, PUBLISH makes a new plan and
    the job returns to FORWARD.
    """

    PLAN = "plan"
    FORWARD = "forward"
    """Build snapshots and detect communities, in step order. Also store results if there is no RECORD."""
    BACKWARD = "backward"
    """Revise the detections with hindsight, in reverse step order."""
    MATCH = "match"
    """Match the recomputed communities to the ids of the previous version."""
    RECORD = "record"
    """Assign public ids and store each step's result."""
    PUBLISH = "publish"


PLAN_FORMAT_VERSION = 1
# Field name to stored key. Changing a key requires a new format version, and a reader for the old one.
_STORED_KEYS = {
    "draft_version": "draft",
    "creates_version": "new_version",
    "revision": "revision",
    "last_batch": "last_batch",
    "retracted_batches": "retracted_batches",
    "recompute_from": "recompute_from",
    "first_step": "first_step",
    "last_step": "last_step",
    "open_step": "open_step",
    "detect_from": "from_step",
    "record_from": "record_from",
    "phases": "phases",
    "reason": "reason",
    "from_feed": "from_feed",
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The fixed input and step ranges of a job. Batches after `last_batch` are left to the next job."""

    draft_version: int
    creates_version: bool
    """False if only open steps change."""
    revision: int
    last_batch: int
    retracted_batches: list[int]
    recompute_from: int | None
    first_step: int
    last_step: int
    """The last step with data, open or closed."""
    open_step: int
    detect_from: int
    """The first step whose detection may change."""
    record_from: int
    """The first step whose result may change."""
    phases: list[Phase]
    reason: str
    from_feed: bool

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Deserialize a value of `jobs.plan`. A plan without a `version` key has format version 1."""
        if (version := stored.get("version", 1)) != PLAN_FORMAT_VERSION:
            raise AnabranchError(
                f"The job's plan has format version {version}, but this release reads only version "
                f"{PLAN_FORMAT_VERSION}. Upgrade Anabranch."
            )
        # `from_feed` is optional in version 1.
        values = {"from_feed": False, **stored, "phases": list(map(Phase, stored["phases"]))}
        return cls(**{field: values[key] for field, key in _STORED_KEYS.items()})

    def to_json(self) -> dict[str, Any]:
        values = {key: getattr(self, field) for field, key in _STORED_KEYS.items()}
        return values | {"phases": [phase.value for phase in self.phases], "version": PLAN_FORMAT_VERSION}

    @property
    def last_closed_step(self) -> int:
        return min(self.last_step, self.open_step - 1)

    def count_steps(self, phase: Phase) -> int:
        """Return the number of steps that `phase` covers, including empty ones."""
        if phase is Phase.PUBLISH:
            return 0
        first_step = self.detect_from if phase is Phase.FORWARD else self.record_from
        last_step = self.last_closed_step if phase is Phase.BACKWARD else self.last_step
        return max(0, last_step + 1 - first_step)

    def count_completed_steps(self, phase: Phase, next_step: int | None) -> int:
        """Return the job's progress when `phase` is at `next_step`, or has ended if that is None."""
        phase_end = sum(map(self.count_steps, self.phases[: self.phases.index(phase) + 1]))
        if next_step is None:
            return phase_end
        if phase is Phase.BACKWARD:
            return phase_end - (next_step + 1 - self.first_step)
        return phase_end - (self.last_step + 1 - next_step)
