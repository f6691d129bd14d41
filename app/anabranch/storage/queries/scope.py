"""The rows that are visible to a query, and queries on the steps among them.

Building a statement takes longer than running it. So filters refer to the scope through bound parameters,
which `Scope.execute` supplies, and the statements of frequent queries are built once.
"""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from anabranch.cancellation import check_cancelled
from anabranch.storage.schema.steps import build_version_filter, results, snapshots

MAX_IDS_PER_QUERY = 5000
MAX_ROWS_PER_QUERY, MAX_STEPS_PER_QUERY = 100_000, 256

ANALYSIS_ID = sa.bindparam("analysis", type_=sa.BigInteger)
IDS: sa.BindParameter[Any] = sa.bindparam("ids", expanding=True)
"""Supplied by `Scope.fetch_by_ids`."""


class Scope(NamedTuple):
    """One version of an analysis and, if `provisional`, the open steps that follow it."""

    connection: sa.Connection
    analysis_id: int
    version: int
    provisional: bool = False
    nodes: int = MAX_ROWS_PER_QUERY
    """An upper bound on the node count of a step."""

    @property
    def steps_per_query(self) -> int:
        return max(1, min(MAX_ROWS_PER_QUERY // max(self.nodes, 1), MAX_STEPS_PER_QUERY))

    def execute(self, query: sa.Executable, **parameters: Any) -> sa.CursorResult[Any]:
        check_cancelled()
        scope = {"analysis": self.analysis_id, "version": self.version, "provisional": self.provisional}
        return self.connection.execute(query, scope | parameters)

    def fetch_all(self, query: sa.Executable, **parameters: Any) -> Sequence[Any]:
        return self.execute(query, **parameters).all()

    def fetch_records[T](self, record_type: type[T], query: sa.Executable, **parameters: Any) -> list[T]:
        """Return a `record_type` for each row. `query` selects its fields in order."""
        return [record_type(*row) for row in self.fetch_all(query, **parameters)]

    def fetch_column(self, query: sa.Executable, **parameters: Any) -> list[Any]:
        return [row[0] for row in self.fetch_all(query, **parameters)]

    def fetch_scalar(self, query: sa.Executable, **parameters: Any) -> Any:
        """Return the first column of the first row, or None."""
        return self.execute(query, **parameters).scalar()

    def fetch_by_ids(self, query: sa.Executable, ids: Sequence[int], **parameters: Any) -> Iterator[Any]:
        """Yield the rows of a `query` that filters on `IDS`, for any number of `ids`."""
        for id_batch in batched(ids, MAX_IDS_PER_QUERY, strict=False):
            yield from self.fetch_all(query, ids=id_batch, **parameters)


class ResultKey(NamedTuple):
    step: int
    id: int


class StepResult(NamedTuple):
    """The result of a non-empty step, with the size of its snapshot."""

    id: int
    step: int
    added_in: int | None  # None for an open step.
    snapshot_id: int
    detection_id: int
    communities: int
    assigned: int
    moved: int
    modularity: float | None
    figures: dict[str, Any]
    nodes: int
    edges: int
    interactions: int


class StepSize(NamedTuple):
    step: int
    id: int
    assigned: int
    nodes: int
    interactions: int


class StepTotals(NamedTuple):
    """Aggregates over the non-empty steps. If `steps` is 0, all but the two step counts are None."""

    steps: int
    closed: int
    min_community_count: int
    max_community_count: int
    assigned: int
    nodes: int
    new_ties: float | None
    new_ties_inside: float | None
    new_ties_expected: float | None


def build_visibility_filter(table: sa.Table) -> sa.ColumnElement[bool]:
    """Match the rows of a versioned `table` that are in scope, where a join already fixes the analysis."""
    is_open = sa.and_(table.c.added_in.is_(None), sa.bindparam("provisional", type_=sa.Boolean))
    return sa.or_(build_version_filter(table, sa.bindparam("version", type_=sa.Integer)), is_open)


def build_scope_filter(table: sa.Table) -> sa.ColumnElement[bool]:
    """Match the rows of a versioned `table` that are in scope."""
    return sa.and_(table.c.analysis_id == ANALYSIS_ID, build_visibility_filter(table))


def _select_fields(field_names: Sequence[str]) -> sa.Select[*tuple[Any, ...]]:
    """Select columns of the results in scope or, where they have none of that name, of their snapshots."""
    columns = ((results if name in results.c else snapshots).c[name] for name in field_names)
    return sa.select(*columns).select_from(RESULTS_WITH_SNAPSHOTS).where(build_scope_filter(results))


RESULTS_WITH_SNAPSHOTS = results.join(snapshots, results.c.snapshot_id == snapshots.c.id)
RESULT_KEYS = sa.select(results.c.step, results.c.id).where(build_scope_filter(results))
_IN_RANGE = results.c.step.between(sa.bindparam("first"), sa.bindparam("last"))
_KEYS_IN_RANGE = RESULT_KEYS.where(_IN_RANGE).order_by(results.c.step)
_RESULT_AT_STEP = _select_fields(StepResult._fields).where(results.c.step == sa.bindparam("step"))
_RESULTS_IN_RANGE = _select_fields(StepResult._fields).where(_IN_RANGE).order_by(results.c.step)


def find_last_open_step(scope: Scope) -> int | None:
    is_open = (results.c.analysis_id == ANALYSIS_ID, results.c.added_in.is_(None))
    return scope.fetch_scalar(sa.select(sa.func.max(results.c.step)).where(*is_open))


def find_result(scope: Scope, step: int) -> StepResult | None:
    return next(iter(scope.fetch_records(StepResult, _RESULT_AT_STEP, step=step)), None)


def list_result_ids(scope: Scope, first_step: int, last_step: int) -> list[ResultKey]:
    """Return the key of each result in an inclusive range, in step order."""
    return scope.fetch_records(ResultKey, _KEYS_IN_RANGE, first=first_step, last=last_step)


def list_step_metrics(scope: Scope, first_step: int, last_step: int) -> list[StepResult]:
    """Return each result in an inclusive range, in step order."""
    return scope.fetch_records(StepResult, _RESULTS_IN_RANGE, first=first_step, last=last_step)


def list_step_sizes(scope: Scope, first_step: int, last_step: int, count: int) -> list[StepSize]:
    """Return the sizes of the first `count` non-empty steps in a range or, if it is negative, of the last."""
    order = results.c.step if count > 0 else results.c.step.desc()
    query = _select_fields(StepSize._fields).where(_IN_RANGE).order_by(order).limit(abs(count))
    return sorted(scope.fetch_records(StepSize, query, first=first_step, last=last_step))


def compute_step_totals(scope: Scope) -> StepTotals:
    prediction_keys = ("new_ties", "new_ties_inside", "new_ties_expected")
    query = sa.select(
        sa.func.count(),
        sa.func.count(results.c.added_in),
        sa.func.min(results.c.communities),
        sa.func.max(results.c.communities),
        sa.func.sum(results.c.assigned),
        sa.func.sum(snapshots.c.nodes),
        *(sa.func.sum(results.c.figures[key].as_float()) for key in prediction_keys),
    )
    query = query.select_from(RESULTS_WITH_SNAPSHOTS).where(build_scope_filter(results))
    return scope.fetch_records(StepTotals, query)[0]
