"""The metrics of communities at each step, and the flows of members between them."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.storage.pagination import Page, Select
from anabranch.storage.queries.scope import ANALYSIS_ID, Scope, build_scope_filter, build_visibility_filter
from anabranch.storage.schema.steps import assignments, community_steps, flows, results
from anabranch.tracking.flows import Flows


class CommunityStep(NamedTuple):
    """One community at one step. The fields are documented with the table `community_steps`."""

    step: int
    result_id: int
    community: int
    size: int
    strength: float
    ties: int
    inner_weight: float
    outer_weight: float
    density: float | None
    conductance: float | None
    core: str


class Lifespan(NamedTuple):
    community: int
    first: int
    last: int
    steps: int  # The number of steps at which it is present.
    peak: int  # Its maximum size.
    total: int  # The sum of its sizes.


class MemberChangeCount(NamedTuple):
    step: int
    joined_count: int
    left_count: int


class MemberChange(NamedTuple):
    step: int
    node_id: int
    change: str  # joined or left
    other: int  # The community that the node came from or went to.


_COMMUNITY_STEPS = sa.select(results.c.step, *community_steps.c[CommunityStep._fields[1:]]).join_from(
    community_steps, results
)
_OF_COMMUNITY = _COMMUNITY_STEPS.where(
    community_steps.c.analysis_id == ANALYSIS_ID,
    community_steps.c.community == sa.bindparam("community"),
    build_visibility_filter(results),
)
_HISTORY = _OF_COMMUNITY.order_by(results.c.step)
_LAST_STEP = _OF_COMMUNITY.with_only_columns(sa.func.max(results.c.step)).where(
    results.c.step <= sa.bindparam("until")
)


def list_communities(scope: Scope, result_id: int, page: Page) -> list[CommunityStep]:
    """Return a page of a result's communities, by descending size."""
    query = _COMMUNITY_STEPS.where(community_steps.c.result_id == result_id)
    query = query.order_by(community_steps.c.size.desc(), community_steps.c.community)
    return scope.fetch_records(CommunityStep, page.apply_to(query))


def list_community_ids(scope: Scope, result_id: int) -> list[int]:
    return scope.fetch_column(sa.select(community_steps.c.community).filter_by(result_id=result_id))


def list_community_steps(scope: Scope, community: int) -> list[CommunityStep]:
    """Return a record for each step at which `community` is present, in step order."""
    return scope.fetch_records(CommunityStep, _HISTORY, community=community)


def find_last_step(scope: Scope, community: int, until: int) -> int | None:
    """Return the last step up to `until` at which `community` is present."""
    return scope.fetch_scalar(_LAST_STEP, community=community, until=until)


def list_lifespans(scope: Scope, page: Page) -> list[Lifespan]:
    """Return a page of all communities, by descending `total`."""
    community, size, step = community_steps.c.community, community_steps.c.size, results.c.step
    total = sa.func.sum(size)
    query = (
        sa.select(community, sa.func.min(step), sa.func.max(step), sa.func.count(), sa.func.max(size), total)
        .join(results)
        .where(build_scope_filter(results))
        .group_by(community)
        .order_by(total.desc(), community)
    )
    return scope.fetch_records(Lifespan, page.apply_to(query))


def count_member_changes(
    scope: Scope, community: int, first_step: int, last_step: int
) -> list[MemberChangeCount]:
    """Return a record for each step in a range at which a node joined or left `community`."""
    node_count = flows.c.size + flows.c.arrived
    is_inflow, is_outflow = flows.c.target == community, flows.c.source == community
    sums = (sa.func.sum(sa.case((condition, node_count), else_=0)) for condition in (is_inflow, is_outflow))
    query = (
        sa.select(results.c.step, *sums)
        .join_from(results, flows)
        .where(build_scope_filter(results), results.c.step.between(first_step, last_step))
        .where(is_outflow | is_inflow, flows.c.source != flows.c.target)
        .group_by(results.c.step)
    )
    return scope.fetch_records(MemberChangeCount, query)


def list_member_changes(
    scope: Scope, community: int, first_step: int, last_step: int, page: Page
) -> list[MemberChange]:
    """Return a page of the changes in the members of `community`, ordered by step, change and node."""

    def select_changes(change: str, other_community: sa.ColumnElement[int]) -> Select:
        columns = (assignments.c.node_id, sa.literal(change).label("change"), other_community.label("other"))
        query = sa.select(results.c.step, *columns).select_from(results)
        return query.where(build_scope_filter(results), results.c.step.between(first_step, last_step))

    joins = select_changes("joined", assignments.c.previous).join(assignments)
    joins = joins.where(assignments.c.community == community)
    # The flows give the destinations, which are a prefix of the assignments' primary key.
    matches_flow = (assignments.c.community == flows.c.target) & (assignments.c.previous == flows.c.source)
    leaves = select_changes("left", assignments.c.community).join(flows).where(flows.c.source == community)
    leaves = leaves.join(assignments, matches_flow & (assignments.c.result_id == results.c.id))
    changes = sa.union_all(joins, leaves).subquery()
    query = sa.select(changes).order_by(changes.c.step, changes.c.change, changes.c.node_id)
    return scope.fetch_records(MemberChange, page.apply_to(query))


def read_flows(scope: Scope, step: int) -> Flows:
    query = sa.select(*flows.c["source", "target", "size", "arrived"]).join(results)
    rows = scope.fetch_all(query.where(build_scope_filter(results), results.c.step == step))
    return Flows(*np.array([tuple(row) for row in rows], np.int64).reshape(-1, 4).T)
