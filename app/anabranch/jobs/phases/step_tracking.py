"""Run the tracker on the detections of a draft. The match and record phases both do this."""

from collections.abc import Mapping

import numpy as np
import sqlalchemy as sa

from anabranch.jobs.phases.checkpoints import Detection, TrackerState, decode_tracker_state
from anabranch.jobs.phases.context import JobContext
from anabranch.jobs.plan import Phase
from anabranch.methods.contract import Memberships
from anabranch.storage.results import step_results, steps
from anabranch.storage.results.steps import DraftRow
from anabranch.storage.schema.steps import detections
from anabranch.tracking.memory import MAX_ABSENCE, Memory
from anabranch.tracking.tracker import TrackedStep, track_step


def get_draft_row(connection: sa.Connection, table: sa.Table, analysis_id: int, step: int) -> DraftRow:
    row = steps.find_row_at(connection, table, analysis_id, step)
    assert row, f"The draft has no row in {table.name} for step {step}."
    return row


def find_detected_steps(context: JobContext, min_step: int | None) -> tuple[int | None, int | None]:
    """Return the first two steps with a detection from `min_step` on, which defaults to `record_from`."""
    analysis_id, connection = context.analysis.id, context.transaction.get_connection()
    min_step = context.plan.record_from if min_step is None else min_step
    if not (row := steps.find_row_after(connection, detections, analysis_id, min_step - 1)):
        return None, None
    next_row = steps.find_row_after(connection, detections, analysis_id, row.step)
    return row.step, next_row.step if next_row else None


def read_final_detection(context: JobContext, step: int) -> Detection:
    """Return the detection of `step`, as revised by the backward phase if that covered the step."""
    connection = context.transaction.get_connection()
    row = get_draft_row(connection, detections, context.analysis.id, step)
    if Phase.BACKWARD not in context.plan.phases or step > context.plan.last_closed_step:
        return Detection(steps.read_forward_memberships(connection, row.id), row.figures)
    revised = context.checkpoints.read_revised_detection(step)
    return Detection(revised.memberships, row.figures | revised.metrics)


def read_tracker_state(connection: sa.Connection, result_id: int | None) -> TrackerState:
    """Return the state stored with a result, or the initial state if `result_id` is None."""
    return decode_tracker_state({} if result_id is None else step_results.read_memory(connection, result_id))


def restore_memory(context: JobContext, state: TrackerState, node_ids: np.ndarray) -> Memory:
    """Return `state.memory`, plus the last communities of the `node_ids` that it evicted for long absence."""
    if state.step_count <= MAX_ABSENCE or not len(unknown_ids := state.memory.find_unknown_nodes(node_ids)):
        return state.memory
    connection = context.transaction.get_connection()
    return state.memory.merge_rows(
        step_results.read_last_memberships(connection, context.analysis.id, unknown_ids, MAX_ABSENCE)
    )


def run_tracker(
    context: JobContext,
    memory: Memory,
    node_ids: np.ndarray,
    memberships: Memberships,
    next_id: int,
    inherited_ids: Mapping[int, int] | None = None,
) -> TrackedStep:
    lasting_labels = context.method.lasting_labels
    return track_step(
        memory, node_ids, memberships, next_id, lasting_labels=lasting_labels, inherited_ids=inherited_ids
    )
