"""The maximum sizes over a range of steps, from which a plot computes one layout for all of them."""

from typing import NamedTuple

import sqlalchemy as sa

from anabranch.storage.queries.scope import RESULTS_WITH_SNAPSHOTS, Scope, build_scope_filter
from anabranch.storage.schema.steps import community_steps, results, snapshots


class CommunityExtent(NamedTuple):
    community: int
    first_step: int
    last_step: int
    max_size: int


def list_largest_communities(
    scope: Scope, first_step: int, last_step: int, limit: int
) -> list[CommunityExtent]:
    """Return up to `limit` communities, by the descending sum of their sizes over the range."""
    community, size, step = community_steps.c.community, community_steps.c.size, results.c.step
    query = (
        sa.select(community, sa.func.min(step), sa.func.max(step), sa.func.max(size))
        .join_from(results, community_steps)
        .where(build_scope_filter(results), step.between(first_step, last_step))
        .group_by(community)
        .order_by(sa.func.sum(size).desc(), community)
    )
    return scope.fetch_records(CommunityExtent, query.limit(limit))


def find_max_unassigned_count(scope: Scope, first_step: int, last_step: int) -> int | None:
    return scope.fetch_scalar(
        sa.select(sa.func.max(snapshots.c.nodes - results.c.assigned))
        .select_from(RESULTS_WITH_SNAPSHOTS)
        .where(build_scope_filter(results), results.c.step.between(first_step, last_step))
    )
