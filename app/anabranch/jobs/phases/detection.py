"""The phases that run the method: forward, and backward for hindsight."""

from copy import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from anabranch.jobs.phases.checkpoints import Checkpoint, Detection
from anabranch.jobs.phases.context import JobContext, StepOutcome, Write
from anabranch.jobs.phases.method_input import build_method_input
from anabranch.jobs.phases.recording import prepare_result
from anabranch.jobs.plan import Phase
from anabranch.methods.contract import Result, Step
from anabranch.storage.results import steps
from anabranch.storage.schema.steps import detections, snapshots
from anabranch.subprocesses import call_in_subprocess


class PreparedStep(NamedTuple):
    writes: list[Write]
    detection: Detection | None = None
    """None if the method did not run."""


def run_forward_step(context: JobContext, step: int | None) -> StepOutcome:
    """Compute the snapshot and the detection of `step`, and its result if the plan has no record phase."""
    plan, connection = context.plan, context.transaction.get_connection()
    if step is None:
        step = context.network.find_next_nonempty_step(connection, plan.detect_from, plan.last_step)
    if step is None:
        return StepOutcome([], None)
    next_step = context.network.find_next_nonempty_step(connection, step + 1, plan.last_step)
    prepared = prepare_step(context, step, next_step=next_step)
    if prepared is None:
        return StepOutcome([], next_step)
    if Phase.RECORD not in plan.phases:
        prepared.writes.append(prepare_result(context, step, prepared.detection))
    return StepOutcome(prepared.writes, next_step)


def prepare_step(context: JobContext, step: int, *, next_step: int | None = None) -> PreparedStep | None:
    """Compute the snapshot of `step` and its detection, unless the draft has them.

    Prefetch the snapshot of `next_step`. Return None if the interactions of `step` have been removed.
    """
    analysis_id, connection = context.analysis.id, context.transaction.get_connection()
    has_snapshot = steps.find_row_at(connection, snapshots, analysis_id, step)
    has_detection = has_snapshot and steps.find_row_at(connection, detections, analysis_id, step)
    writes: list[Write] = []
    if has_snapshot:
        snapshot = context.snapshots.get_snapshot(step)
    elif built := context.snapshots.build_snapshot(step):
        snapshot = built.snapshot
        writes.append(partial(_insert_if_absent, snapshots, context.get_step_key(step), built.row))
    else:
        return None
    if next_step is not None and not steps.find_row_at(connection, snapshots, analysis_id, next_step):
        context.snapshots.prefetch_build(next_step, snapshot)
    if has_detection:
        return PreparedStep(writes)
    result = _run_method(context, build_method_input(context, step, snapshot))
    row = steps.build_detection_row(result)
    writes.append(partial(_insert_if_absent, detections, context.get_step_key(step), row))
    return PreparedStep(writes, Detection(result.memberships, steps.serialize_metrics(result.figures)))


def run_backward_step(context: JobContext, step: int | None) -> StepOutcome:
    """Revise the detection of `step` using later steps, except open ones: no version may depend on them."""
    assert context.method.revise
    analysis_id, connection = context.analysis.id, context.transaction.get_connection()
    max_step = context.plan.last_closed_step if step is None else step
    row = steps.find_row_before(connection, detections, analysis_id, max_step + 1)
    if row is None:
        return StepOutcome([], None)
    previous_row = steps.find_row_before(connection, detections, analysis_id, row.step)
    forward_state = steps.read_state(connection, row.id)
    backward_state = None if step is None else context.checkpoints.read_backward_state()
    method_input = build_method_input(context, row.step, context.snapshots.get_snapshot(row.step))
    if previous_row:
        context.snapshots.prefetch_read(previous_row.step, method_input.snapshot)
    result = context.method.revise(method_input, forward_state, backward_state, context.parameters)
    checkpoint = Checkpoint.from_backward_step(analysis_id, row.step, result)
    return StepOutcome([checkpoint.write_records], previous_row.step if previous_row else None)


def _run_method(context: JobContext, method_input: Step) -> Result:
    """Call `detect`, in a subprocess if inline it could block cancellation or the renewal of the lease."""
    method = context.method
    if method.inline_edge_limit is None or len(method_input.snapshot.source) <= method.inline_edge_limit:
        return method.detect(method_input, context.parameters)
    earlier_snapshots = list(islice(method_input.earlier(), 1)) if method.temporal else []
    context.transaction.close()
    picklable_input = replace(method_input, earlier=partial(iter, earlier_snapshots))
    return call_in_subprocess(method.detect, picklable_input, context.parameters)


def _insert_if_absent(
    table: sa.Table, key: steps.StepKey, row: steps.StepRow, connection: sa.Connection
) -> None:
    """Insert `row`, unless an assisting worker has stored the identical row in the meantime."""
    if not steps.find_row_at(connection, table, key.analysis_id, key.step):
        steps.insert_step_row(connection, table, key, row)
