"""The match phase: choose which ids of the previous version the recomputed communities inherit.

It tracks the communities under temporary ids and stores no result, so that each community is compared with
the previous version over its entire lifetime. The record phase then tracks them again with the inherited ids.
"""

from collections import defaultdict
from functools import partial

import numpy as np
import sqlalchemy as sa

from anabranch.jobs.phases import step_tracking
from anabranch.jobs.phases.checkpoints import Checkpoint, MatchState, MatchVotes, TrackerState, read_all_votes
from anabranch.jobs.phases.context import JobContext, StepOutcome, Write
from anabranch.storage import analyses
from anabranch.storage.results import blocks, step_results, steps
from anabranch.storage.schema.steps import results, snapshots
from anabranch.tracking.id_reuse import assign_inherited_ids, compute_votes

OTHER_STEP_VOTE_DIVISOR = 1000
"""Votes from a neighbouring step of the previous version only decide what no common step decides."""


def run_match_step(context: JobContext, min_step: int | None) -> StepOutcome:
    """Store the votes of one step and, after the last step, the inherited ids."""
    analysis_id, connection = context.analysis.id, context.transaction.get_connection()
    step, next_step = step_tracking.find_detected_steps(context, min_step)
    if step is None:
        return StepOutcome([], None)
    first_new_id = analyses.get_analysis(connection, analysis_id).next_community
    if min_step is None:
        previous_result = steps.find_row_before(connection, results, analysis_id, step)
        previous_id = previous_result.id if previous_result else None
        state = MatchState(step_tracking.read_tracker_state(connection, previous_id), first_new_id)
    else:
        state = context.checkpoints.read_match_state()
    snapshot_row = step_tracking.get_draft_row(connection, snapshots, analysis_id, step)
    node_ids = steps.read_snapshot_nodes(connection, snapshot_row.id)
    memory = step_tracking.restore_memory(context, state.tracker, node_ids)
    memberships = step_tracking.read_final_detection(context, step).memberships
    tracked = step_tracking.run_tracker(context, memory, node_ids, memberships, state.next_id)

    old_result = step_results.find_superseded_result(
        connection, analysis_id, context.plan.draft_version, step
    )
    votes = compute_votes(tracked.membership_table, blocks.read_membership_table(connection, old_result.id))
    if old_result.step != step:
        votes = votes._replace(weight=votes.weight / OTHER_STEP_VOTE_DIVISOR)
    births = np.array([(step, *birth) for birth in tracked.births.items()], np.int64).reshape(-1, 3)
    next_state = MatchState(TrackerState(tracked.memory, state.tracker.step_count + 1), tracked.next_id)
    step_votes = MatchVotes(votes, births, tracked.ids)
    writes: list[Write] = [
        Checkpoint.from_match_step(analysis_id, step, next_state, step_votes).write_records
    ]
    if next_step is None:
        writes.append(partial(_write_inherited_ids, analysis_id, first_new_id))
    return StepOutcome(writes, next_step)


def _write_inherited_ids(analysis_id: int, first_new_id: int, connection: sa.Connection) -> None:
    votes, births, used_ids = read_all_votes(connection, analysis_id)
    inherited_ids = assign_inherited_ids(votes, first_new_id, used_ids)
    ids_by_step: dict[int, dict[int, int]] = defaultdict(dict)
    for step, label, temporary_id in births.tolist():
        if temporary_id in inherited_ids:
            ids_by_step[step][label] = inherited_ids[temporary_id]
    Checkpoint.from_inherited_ids(analysis_id, ids_by_step).write_records(connection)
