"""The state that a job stores between steps, and its codecs.

Record names and array keys are a stored format: a job that an earlier release started must resume from them.
The key tuples are in the field order of their types, so a field can be renamed without changing the format.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.jobs.read_transaction import LazyReadTransaction
from anabranch.methods.contract import Memberships, Record, Result
from anabranch.storage.results import records, steps
from anabranch.storage.schema.steps import job_records
from anabranch.tracking.id_reuse import Votes
from anabranch.tracking.memory import Memory

# Record names in `job_records`. The step number follows a prefix.
BACKWARD_STATE_RECORD = "later"
MATCH_STATE_RECORD = "memory"
REVISED_MEMBERSHIPS_PREFIX = "revised "
REVISED_METRICS_PREFIX = "figures "
VOTES_PREFIX = "ballot "
INHERITED_IDS_PREFIX = "heirlooms "

_MEMORY_KEYS = ("node", "community", "loyalty", "absence", "current", "label")
_MEMBERSHIP_KEYS = ("node", "label", "strength")
_VOTE_KEYS = ("new", "old", "weight", "births", "used")
_STEP_COUNT_KEY, _NEXT_ID_KEY, _INHERITED_IDS_KEY = "steps", "next_id", "pairs"


class Detection(NamedTuple):
    memberships: Memberships
    metrics: dict[str, float | None]


class TrackerState(NamedTuple):
    """The tracker's memory after `step_count` non-empty steps. It is stored with every result."""

    memory: Memory
    step_count: int


class MatchState(NamedTuple):
    tracker: TrackerState
    next_id: int
    """The next temporary community id. The match phase consumes no public ids."""


class MatchVotes(NamedTuple):
    """The evidence for reusing ids, from one step or from several."""

    votes: Votes
    births: np.ndarray
    """A row of (step, method label, temporary id) for each new community."""
    used_ids: np.ndarray


def encode_tracker_state(state: TrackerState) -> dict[str, np.ndarray]:
    return dict(zip(_MEMORY_KEYS, state.memory, strict=True)) | {_STEP_COUNT_KEY: np.array(state.step_count)}


def decode_tracker_state(record: Record) -> TrackerState:
    """Return the state in `record`, or the initial state if `record` is empty."""
    if not record:
        return TrackerState(Memory.create_empty(), 0)
    return TrackerState(Memory(*(record[key] for key in _MEMORY_KEYS)), int(record[_STEP_COUNT_KEY]))


class Checkpoint:
    """Job records that are compressed on construction, so that the write transaction stays short."""

    def __init__(self, analysis_id: int, contents: Mapping[str, Record], replaces: str | None = None) -> None:
        self._analysis_id, self._replaced_name = analysis_id, replaces
        self._packed = records.pack_records(**contents)

    @classmethod
    def from_backward_step(cls, analysis_id: int, step: int, result: Result) -> Checkpoint:
        memberships = dict(zip(_MEMBERSHIP_KEYS, result.memberships, strict=True))
        metrics = {name: np.array(value, float) for name, value in result.figures.items()}
        contents = {
            BACKWARD_STATE_RECORD: result.state,
            f"{REVISED_MEMBERSHIPS_PREFIX}{step}": memberships,
            f"{REVISED_METRICS_PREFIX}{step}": metrics,
        }
        return cls(analysis_id, contents, replaces=BACKWARD_STATE_RECORD)

    @classmethod
    def from_match_step(cls, analysis_id: int, step: int, state: MatchState, votes: MatchVotes) -> Checkpoint:
        vote_arrays = (*votes.votes, votes.births, votes.used_ids)
        contents = {
            MATCH_STATE_RECORD: encode_tracker_state(state.tracker) | {_NEXT_ID_KEY: np.array(state.next_id)},
            f"{VOTES_PREFIX}{step}": dict(zip(_VOTE_KEYS, vote_arrays, strict=True)),
        }
        return cls(analysis_id, contents, replaces=MATCH_STATE_RECORD)

    @classmethod
    def from_inherited_ids(cls, analysis_id: int, ids_by_step: Mapping[int, dict[int, int]]) -> Checkpoint:
        contents = {
            f"{INHERITED_IDS_PREFIX}{step}": {_INHERITED_IDS_KEY: np.array(list(ids.items()))}
            for step, ids in ids_by_step.items()
        }
        return cls(analysis_id, contents)

    def write_records(self, connection: sa.Connection) -> None:
        if self._replaced_name:
            records.delete_record(connection, job_records, self._analysis_id, self._replaced_name)
        records.write_records(connection, job_records, self._analysis_id, self._packed)


class CheckpointReader:
    def __init__(self, analysis_id: int, transaction: LazyReadTransaction) -> None:
        self._analysis_id, self._transaction = analysis_id, transaction

    def read_backward_state(self) -> Record:
        """Return the method's state from the step that the backward phase revised last."""
        return self._read_record(BACKWARD_STATE_RECORD)

    def read_revised_detection(self, step: int) -> Detection:
        memberships = self._read_record(f"{REVISED_MEMBERSHIPS_PREFIX}{step}")
        metrics = steps.serialize_metrics(self._read_record(f"{REVISED_METRICS_PREFIX}{step}"))
        return Detection(Memberships(*(memberships[key] for key in _MEMBERSHIP_KEYS)), metrics)

    def read_match_state(self) -> MatchState:
        record = self._read_record(MATCH_STATE_RECORD)
        return MatchState(decode_tracker_state(record), int(record[_NEXT_ID_KEY]))

    def read_inherited_ids(self, step: int) -> dict[int, int]:
        """Return the reused id, by method label, of each community that first appears at `step`."""
        record = self._read_record(f"{INHERITED_IDS_PREFIX}{step}")
        return dict(record[_INHERITED_IDS_KEY].tolist()) if record else {}

    def _read_record(self, name: str) -> Record:
        return records.read_record(self._transaction.get_connection(), job_records, self._analysis_id, name)


def read_all_votes(connection: sa.Connection, analysis_id: int) -> MatchVotes:
    """Concatenate the votes of all steps. `connection` may be the write transaction of the last step."""
    step_records = records.read_records_by_prefix(connection, job_records, analysis_id, VOTES_PREFIX)
    *votes, births, used_ids = (
        np.concatenate([record[key] for record in step_records]) for key in _VOTE_KEYS
    )
    return MatchVotes(Votes(*votes), births, used_ids)
