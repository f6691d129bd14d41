"""Run the next step of a claimed job, and commit its writes together with the job's new position."""

from collections.abc import Callable, Sequence
from typing import Any

from anabranch.jobs import leases
from anabranch.jobs.concurrency import Concurrency
from anabranch.jobs.phases.context import JobContext, StepOutcome, Write
from anabranch.jobs.phases.detection import run_backward_step, run_forward_step
from anabranch.jobs.phases.matching import run_match_step
from anabranch.jobs.phases.planning import plan_job
from anabranch.jobs.phases.publication import run_publish_step
from anabranch.jobs.phases.recording import run_record_step
from anabranch.jobs.plan import Phase, Plan
from anabranch.jobs.snapshot_loader import Prefetcher
from anabranch.storage import jobs
from anabranch.storage.database import Database
from anabranch.storage.jobs import Job
from anabranch.storage.schema.columns import get_utc_now

STEP_FUNCTIONS: dict[Phase, Callable[[JobContext, int | None], StepOutcome]] = {
    Phase.FORWARD: run_forward_step,
    Phase.BACKWARD: run_backward_step,
    Phase.MATCH: run_match_step,
    Phase.RECORD: run_record_step,
    Phase.PUBLISH: run_publish_step,
}
"""The second argument is the previous outcome's `next_step`, or None at the start of the phase."""


class JobExecutor:
    """Runs the steps of one job under one claim. The caller must close it."""

    def __init__(self, database: Database, concurrency: Concurrency) -> None:
        self._database, self._concurrency = database, concurrency
        self._context: JobContext | None = None
        self._prefetcher: Prefetcher | None = None

    def execute_step(self, job: Job, *, keep_claim: bool) -> Job | None:
        """Return `job` after one more step, or store nothing and return None if the claim was lost."""
        writes, new_columns = self._compute_step(job)
        # Steps can be repeated, so only the publication waits for the disk.
        with self._database.write(durable=job.phase == Phase.PUBLISH) as connection:
            columns: dict[str, Any] = {"attempts": 0, "error": None, "due_at": leases.compute_lease_expiry()}
            columns |= new_columns if keep_claim else new_columns | {"claim": None}
            if not jobs.update_claimed_job(connection, job, **columns):
                return None
            for write in writes:
                write(connection)
        return job._replace(**columns)

    def close(self) -> None:
        """Stop the prefetch thread, and discard everything that depends on the current plan."""
        if self._prefetcher:
            self._prefetcher.close()
        self._context = self._prefetcher = None

    def _compute_step(self, job: Job) -> tuple[Sequence[Write], dict[str, Any]]:
        """Return the step's writes, and the job's columns after the step."""
        if job.plan is None:
            outcome = plan_job(self._database, job.analysis_id)
        else:
            context = self._context or self._open_context(job)
            with context.transaction:
                outcome = STEP_FUNCTIONS[Phase(job.phase)](context, job.step)
            if not outcome.new_plan:
                return outcome.writes, _build_progress_columns(job, context.plan, outcome.next_step)
        assert outcome.new_plan
        self.close()
        return outcome.writes, _build_start_columns(outcome.new_plan, assist=self._concurrency.assist)

    def _open_context(self, job: Job) -> JobContext:
        if self._concurrency.prefetch:
            self._prefetcher = Prefetcher(self._database, self._concurrency.min_arc_count)
        self._context = JobContext.from_job(self._database, job, self._prefetcher)
        return self._context


def _build_start_columns(plan: Plan, *, assist: bool) -> dict[str, Any]:
    return {
        "plan": plan.to_json(),
        "phase": plan.phases[0].value,
        "step": None,
        "done": 0,
        "total": sum(map(plan.count_steps, plan.phases)),
        "ahead": plan.last_step + 1 if assist else None,
    }


def _build_progress_columns(job: Job, plan: Plan, next_step: int | None) -> dict[str, Any]:
    phase = Phase(job.phase)
    if phase is Phase.PUBLISH:
        return {
            "status": "done",
            "done": job.total,
            "finished_at": get_utc_now(),
            "claim": None,
            "holder": None,
        }
    next_phase = plan.phases[plan.phases.index(phase) + 1] if next_step is None else phase
    return {
        "phase": next_phase.value,
        "step": next_step,
        "done": plan.count_completed_steps(phase, next_step),
    }
