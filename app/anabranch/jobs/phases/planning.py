"""The plan phase: derive the steps to recompute from the changes since the previous job."""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from anabranch.errors import LimitError
from anabranch.jobs.phases.context import StepOutcome
from anabranch.jobs.plan import Phase, Plan
from anabranch.methods import registry
from anabranch.snapshots.windows import MAX_TIME, MIN_TIME, Windowing
from anabranch.storage import analyses, networks
from anabranch.storage.analyses import Analysis
from anabranch.storage.database import Database
from anabranch.storage.interactions import batches, range_scans
from anabranch.storage.interactions.changes import (
    ATTRIBUTES_CHANGED,
    Change,
    list_changes_since,
    list_retracted_batches,
)
from anabranch.storage.results import step_results, versions
from anabranch.storage.schema.columns import get_utc_now
from anabranch.storage.schema.steps import detections, results, snapshots

MAX_REASONS = 3

type StepRanges = list[tuple[int, int]]
"""Pairs of a first and a last step, inclusive."""


def plan_job(database: Database, analysis_id: int) -> StepOutcome:
    """Return a plan, and the write that starts its draft."""
    with database.read() as connection:
        analysis = analyses.get_analysis(connection, analysis_id)
        settings, windowing = analysis.settings, analysis.settings.windowing
        network = networks.get_network_by_id(connection, analysis.network_id)
        old_version = versions.find_version(connection, analysis.id, analysis.version)
        old_last_result_step = step_results.find_latest_step(connection, analysis.id, analysis.version)
        last_batch = batches.get_last_batch_number(connection, network.id)
        retracted_batches = list_retracted_batches(connection, network.id)
        from_feed = batches.is_feed(connection, network.id)
        changes = list_changes_since(connection, network.id, analysis.revision) if old_version else []
        span = None
        # An emptied network may have been refilled with another kind of time.
        if network.time_kind == windowing.time_kind:
            span = range_scans.find_time_span(
                connection, network.id, kinds=settings.kinds, through_batch=last_batch
            )
        first_step, last_step = map(windowing.get_step, span) if span else (0, -1)

    if span:
        old_step_count = 0
        if old_version and old_last_result_step is not None:
            old_step_count = old_last_result_step + 1 - old_version.first_step
        _check_step_count(windowing, span, old_step_count)
    open_step = windowing.get_open_step(get_utc_now())
    last_closed_step = min(last_step, open_step - 1)
    # Only steps that are closed in both versions can be reused.
    reusable_end = min(old_version.last_step, last_closed_step) + 1 if old_version and span else MIN_TIME
    stale_ranges = [(reusable_end, MAX_TIME)]
    if analysis.recompute_from is not None:
        stale_ranges.append((analysis.recompute_from, MAX_TIME))
    changes = [change for change in changes if settings.reads_attributes or not _is_attribute_change(change)]
    stale_ranges = _merge_ranges(
        stale_ranges + [_get_affected_range(windowing, change) for change in changes]
    )

    detect_from = stale_ranges[0][0]
    steps_changed = (
        old_version is None
        or old_version.first_step != first_step
        or max(detect_from, first_step) <= last_closed_step
        or max(detect_from, old_version.first_step) <= old_version.last_step
    )
    attributes_changed = old_version is not None and old_version.revision < network.attribute_revision
    uses_hindsight = settings.hindsight and steps_changed
    record_from = MIN_TIME if uses_hindsight else detect_from
    replaces_results = old_last_result_step is not None and old_last_result_step >= record_from
    optional_phases = {
        Phase.BACKWARD: uses_hindsight,
        Phase.MATCH: replaces_results,
        Phase.RECORD: uses_hindsight or replaces_results,
    }
    plan = Plan(
        draft_version=analysis.version + 1,
        creates_version=steps_changed or attributes_changed,
        revision=analysis.network_revision,
        last_batch=last_batch,
        retracted_batches=retracted_batches,
        recompute_from=analysis.recompute_from,
        first_step=first_step,
        last_step=last_step,
        open_step=open_step,
        detect_from=max(detect_from, first_step),
        record_from=max(record_from, first_step),
        phases=[phase for phase in Phase if phase is not Phase.PLAN and optional_phases.get(phase, True)],
        reason=_format_reason(analysis, changes, attributes_changed) if old_version else "first analysis",
        from_feed=from_feed,
    )
    is_temporal = registry.load_method(settings.method).temporal
    ranges_by_table = {
        snapshots: stale_ranges,
        detections: [(detect_from, MAX_TIME)] if is_temporal else stale_ranges,
        results: [(record_from, MAX_TIME)],
    }
    return StepOutcome([partial(_start_draft, analysis.id, plan.draft_version, ranges_by_table)], None, plan)


def _check_step_count(windowing: Windowing, span: tuple[int, int], old_step_count: int) -> None:
    try:
        windowing.check_span(*span, old_step_count)
    except LimitError as error:
        raise LimitError(f"{error} If a time is wrong, `batches` shows which batch to retract.") from None


def _is_attribute_change(change: Change) -> bool:
    """A change of attributes is stored with an empty time span."""
    return change.first_time > change.last_time


def _get_affected_range(windowing: Windowing, change: Change) -> tuple[int, int]:
    if _is_attribute_change(change):
        return MIN_TIME, MAX_TIME
    return windowing.get_step(change.first_time), windowing.get_last_step(change.last_time)


def _merge_ranges(ranges: StepRanges) -> StepRanges:
    """Sort `ranges`, and join those that overlap or are adjacent."""
    merged: StepRanges = []
    for first_step, last_step in sorted(ranges):
        if merged and first_step <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(merged[-1][1], last_step))
        else:
            merged.append((first_step, last_step))
    return merged


def _format_reason(analysis: Analysis, changes: Sequence[Change], attributes_changed: bool) -> str:
    # Removals are rare and the most important changes, so they come first and survive truncation.
    reasons = [change.reason for change in sorted(changes, key=lambda change: not change.removal)]
    if attributes_changed and ATTRIBUTES_CHANGED not in reasons:
        reasons.append(ATTRIBUTES_CHANGED)
    if analysis.recompute_from is not None:
        reasons.insert(0, "recomputed on request")
    if analysis.closes_at and analysis.closes_at <= get_utc_now():
        reasons.insert(0, "a window closed")
    if len(reasons) > MAX_REASONS + 1:
        reasons[MAX_REASONS:] = [f"{len(reasons) - MAX_REASONS:,} more changes"]
    return "; ".join(reasons) or "time passed"


def _start_draft(
    analysis_id: int,
    draft_version: int,
    ranges_by_table: dict[sa.Table, StepRanges],
    connection: sa.Connection,
) -> None:
    versions.discard_draft(connection, analysis_id, draft_version)
    for table, ranges in ranges_by_table.items():
        versions.supersede_steps(connection, table, analysis_id, draft_version, ranges)
