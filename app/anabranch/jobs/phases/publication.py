"""The publish phase: turn the draft into a version, in one transaction."""

from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.metadata import version as get_installed_version

import sqlalchemy as sa

from anabranch.jobs.phases.context import JobContext, StepOutcome
from anabranch.jobs.phases.event_updates import record_events
from anabranch.jobs.phases.planning import plan_job
from anabranch.storage import analyses, jobs, networks
from anabranch.storage.analyses import Analysis
from anabranch.storage.interactions.changes import ATTRIBUTES_CHANGED, list_changes_since
from anabranch.storage.networks import Network
from anabranch.storage.queries.scope import Scope
from anabranch.storage.results import versions
from anabranch.storage.schema.columns import get_utc_now

ENGINE_VERSION = f"anabranch {get_installed_version('anabranch')}"


def run_publish_step(context: JobContext, _: int | None) -> StepOutcome:
    """Publish the draft, or return a new plan if data was removed after the job was planned."""
    connection = context.transaction.get_connection()
    changes = list_changes_since(connection, context.analysis.network_id, context.plan.revision)
    if any(change.removal for change in changes):
        # Steps read the data both before and after the removal, so the draft matches neither state.
        return plan_job(context.database, context.analysis.id)
    return StepOutcome([partial(_publish_draft, context)], None)


def _publish_draft(context: JobContext, connection: sa.Connection) -> None:
    plan, analysis = context.plan, analyses.lock_analysis(connection, context.analysis.id)
    open_step = versions.replace_provisional_steps(
        connection, analysis.id, plan.draft_version, plan.open_step
    )
    if plan.creates_version:
        node_count = networks.get_network_by_id(connection, analysis.network_id).node_count
        version = versions.Version(
            analysis.id,
            plan.draft_version,
            plan.last_batch,
            plan.retracted_batches,
            plan.first_step,
            max(plan.last_closed_step, plan.first_step - 1),
            plan.record_from,
            plan.reason,
            ENGINE_VERSION,
            pinned=False,
            created_at=get_utc_now(),
            revision=plan.revision,
            node_id_limit=node_count,
            from_feed=plan.from_feed,
        )
        versions.add_version(connection, version)
        record_events(Scope(connection, analysis.id, plan.draft_version, nodes=node_count), plan.record_from)
    has_new_request = analysis.recompute_from != plan.recompute_from
    analyses.update_analysis(
        connection,
        analysis.id,
        version=plan.draft_version if plan.creates_version else analysis.version,
        revision=plan.revision,
        recompute_from=analysis.recompute_from if has_new_request else None,
        open_step=open_step,
        closes_at=None
        if open_step is None
        else _convert_to_datetime(context.network.windowing.get_end(open_step)),
        refreshed_at=get_utc_now(),
    )
    versions.discard_job_records(connection, analysis.id)
    jobs.delete_old_jobs(connection, analysis.id)


def publish_attribute_version(connection: sa.Connection, analysis: Analysis, network: Network) -> int:
    """Publish a version with the steps of the latest one and the current attributes. Return its number.

    The caller holds the locks of the network and of the analysis, which must have no draft.
    """
    latest = versions.find_version(connection, analysis.id, analysis.version)
    assert latest
    version = latest._replace(
        number=latest.number + 1,
        from_step=latest.last_step + 1,
        reason=ATTRIBUTES_CHANGED,
        engine=ENGINE_VERSION,
        pinned=False,
        created_at=get_utc_now(),
        revision=network.revision,
    )
    versions.add_version(connection, version)
    was_up_to_date = analysis.revision == network.revision - 1
    revision = network.revision if was_up_to_date else analysis.revision
    analyses.update_analysis(connection, analysis.id, version=version.number, revision=revision)
    return version.number


def _convert_to_datetime(microseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
