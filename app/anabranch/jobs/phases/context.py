"""The input and the output of a phase's step function."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from anabranch.jobs.phases.checkpoints import CheckpointReader
from anabranch.jobs.plan import Plan
from anabranch.jobs.read_transaction import LazyReadTransaction
from anabranch.jobs.snapshot_loader import Prefetcher, SnapshotLoader
from anabranch.jobs.windowed_network import WindowedNetwork
from anabranch.methods import registry
from anabranch.methods.contract import Method
from anabranch.storage import analyses
from anabranch.storage.analyses import Analysis
from anabranch.storage.database import Database
from anabranch.storage.jobs import Job
from anabranch.storage.results import steps

type Write = Callable[[sa.Connection], object]


class StepOutcome(NamedTuple):
    writes: Sequence[Write]
    next_step: int | None
    """None if the phase has ended."""
    new_plan: Plan | None = None
    """If set, the job starts again with this plan."""


class JobContext:
    """A planned job and its readers, for the use of one thread."""

    def __init__(
        self, database: Database, analysis: Analysis, plan: Plan, prefetcher: Prefetcher | None = None
    ) -> None:
        self.database, self.analysis, self.plan = database, analysis, plan
        settings = analysis.settings
        self.network = WindowedNetwork(
            analysis.network_id, settings.windowing, settings.kinds, plan.last_batch
        )
        self.transaction = LazyReadTransaction(database)
        self.snapshots = SnapshotLoader(analysis.id, self.network, self.transaction, prefetcher)
        self.checkpoints = CheckpointReader(analysis.id, self.transaction)

    @classmethod
    def from_job(cls, database: Database, job: Job, prefetcher: Prefetcher | None = None) -> Self:
        assert job.plan
        with database.read() as connection:
            analysis = analyses.get_analysis(connection, job.analysis_id)
        return cls(database, analysis, Plan.from_json(job.plan), prefetcher)

    @cached_property
    def method(self) -> Method[Any]:
        return registry.load_method(self.analysis.settings.method)

    @cached_property
    def parameters(self) -> Any:
        return registry.parse_parameters(self.analysis.settings.method, self.analysis.settings.parameters)

    def get_step_key(self, step: int) -> steps.StepKey:
        return steps.StepKey(self.analysis.id, step, self.plan.draft_version)
