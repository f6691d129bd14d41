"""The record phase: give the communities their public ids, and store the result of each step."""

import numpy as np
import sqlalchemy as sa

from anabranch.jobs.phases import step_tracking
from anabranch.jobs.phases.checkpoints import Detection, TrackerState, encode_tracker_state
from anabranch.jobs.phases.context import JobContext, StepOutcome, Write
from anabranch.methods.contract import Memberships
from anabranch.metrics.modularity import compute_primary_labels
from anabranch.metrics.prediction import score_prediction
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.windows import MAX_TIME
from anabranch.storage import analyses
from anabranch.storage.queries.scope import Scope
from anabranch.storage.results import blocks, node_sets, records, step_results, steps
from anabranch.storage.schema.steps import detections, results, snapshots
from anabranch.tracking.flows import compute_moves_and_flows
from anabranch.tracking.measures import compute_measures
from anabranch.tracking.membership import NO_COMMUNITY, sort_unique


def run_record_step(context: JobContext, _: int | None) -> StepOutcome:
    """Record the first step that has no result. In a stored job, results may be ahead of the job's step."""
    connection = context.transaction.get_connection()
    last_result = steps.find_row_before(connection, results, context.analysis.id, MAX_TIME)
    step, next_step = step_tracking.find_detected_steps(
        context, last_result.step + 1 if last_result else None
    )
    if step is None:
        return StepOutcome([], None)
    if next_step is not None:
        context.snapshots.prefetch_read(next_step, context.snapshots.get_snapshot(step))
    return StepOutcome([prepare_result(context, step)], next_step)


def prepare_result(context: JobContext, step: int, detection: Detection | None = None) -> Write:
    """Track and measure the communities of `step`. `detection` is read from the draft unless it is passed."""
    analysis_id, snapshot = context.analysis.id, context.snapshots.get_snapshot(step)
    connection = context.transaction.get_connection()
    memberships, metrics = detection or step_tracking.read_final_detection(context, step)
    previous_result = steps.find_row_before(connection, results, analysis_id, step)
    state = step_tracking.read_tracker_state(connection, previous_result.id if previous_result else None)
    memory = step_tracking.restore_memory(context, state, snapshot.nodes)
    # Only the forward phase passes `detection`, and only in a plan that has no match phase.
    inherited_ids = None if detection else context.checkpoints.read_inherited_ids(step)
    next_id = analyses.get_analysis(connection, analysis_id).next_community
    tracked = step_tracking.run_tracker(context, memory, snapshot.nodes, memberships, next_id, inherited_ids)

    previous_node_ids = np.empty(0, np.int32)
    if previous_result:
        # Revised memberships depend on this step, so only the forward ones are a prediction of it.
        forward_memberships = steps.read_forward_memberships(connection, previous_result.detection_id)
        previous_snapshot = context.snapshots.get_snapshot(previous_result.step)
        metrics = metrics | _compute_prediction_metrics(previous_snapshot, forward_memberships, snapshot)
        previous_node_ids = previous_snapshot.nodes
    moves, flows = compute_moves_and_flows(memory, tracked.membership_table, previous_node_ids)
    measures, modularity = compute_measures(snapshot, memberships)
    values = {
        "communities": len(tracked.ids),
        "assigned": len(snapshot.nodes)
        - int(np.count_nonzero(tracked.membership_table.community == NO_COMMUNITY)),
        "moved": len(sort_unique(moves.node[moves.previous != NO_COMMUNITY])),
        "modularity": modularity,
        "figures": metrics,
    }
    draft_scope = Scope(connection, analysis_id, context.plan.draft_version)
    seen_nodes = node_sets.add_to_mask(node_sets.read_seen_nodes(draft_scope, step), snapshot.nodes)
    packed_records = records.pack_records(
        memory=encode_tracker_state(TrackerState(tracked.memory, state.step_count + 1)),
        nodes=node_sets.encode_mask(seen_nodes),
    )
    membership_blocks = blocks.encode_blocks(tracked.membership_table)

    def write_result(connection: sa.Connection) -> None:
        foreign_keys = {
            "snapshot_id": step_tracking.get_draft_row(connection, snapshots, analysis_id, step).id,
            "detection_id": step_tracking.get_draft_row(connection, detections, analysis_id, step).id,
        }
        row = steps.StepRow(values | foreign_keys, packed_records)
        result_id = steps.insert_step_row(connection, results, context.get_step_key(step), row)
        blocks.write_blocks(connection, result_id, membership_blocks)
        step_results.write_communities(connection, analysis_id, result_id, tracked.ids, measures)
        step_results.write_moves(connection, analysis_id, result_id, moves, flows)
        if tracked.next_id != next_id:
            analyses.update_analysis(connection, analysis_id, next_community=tracked.next_id)

    return write_result


def _compute_prediction_metrics(
    previous_snapshot: Snapshot, previous_memberships: Memberships, snapshot: Snapshot
) -> dict[str, float | None]:
    labels = compute_primary_labels(previous_memberships, len(previous_snapshot.nodes))
    new_count, internal_count, expected_count = score_prediction(previous_snapshot, labels, snapshot)
    return {"new_ties": new_count, "new_ties_inside": internal_count, "new_ties_expected": expected_count}
