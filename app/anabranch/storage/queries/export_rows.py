"""Rows for export, as tuples of the step and then COMMUNITY_COLUMNS or FLOW_COLUMNS."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from anabranch.storage.queries.scope import IDS, Scope
from anabranch.storage.schema.steps import community_steps, flows, results

COMMUNITY_COLUMNS = (
    "community",
    "size",
    "strength",
    "ties",
    "inner_weight",
    "outer_weight",
    "density",
    "conductance",
)
FLOW_COLUMNS = ("source", "target", "size", "arrived")


def _build_export_query(table: sa.Table, columns: tuple[str, ...]) -> sa.Executable:
    query = (
        sa.select(results.c.step, *table.c[columns]).join_from(table, results).where(results.c.id.in_(IDS))
    )
    return query.order_by(results.c.step, *table.primary_key)


_COMMUNITIES = _build_export_query(community_steps, COMMUNITY_COLUMNS)
_FLOWS = _build_export_query(flows, FLOW_COLUMNS)


def list_community_rows(scope: Scope, result_ids: Sequence[int]) -> list[tuple[Any, ...]]:
    return list(map(tuple, scope.fetch_by_ids(_COMMUNITIES, result_ids)))


def list_flow_rows(scope: Scope, result_ids: Sequence[int]) -> list[tuple[Any, ...]]:
    return list(map(tuple, scope.fetch_by_ids(_FLOWS, result_ids)))
