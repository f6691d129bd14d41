"""The custom names of communities, and the nodes from which default labels are built."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from anabranch.storage.queries.scope import ANALYSIS_ID, IDS, Scope, build_visibility_filter
from anabranch.storage.schema.steps import community_names, community_steps, results

_OF_ANALYSIS = community_names.c.analysis_id == ANALYSIS_ID
_COMMUNITY_STEPS = (
    sa.select(community_steps.c.community)
    .join(results)
    .where(community_steps.c.analysis_id == ANALYSIS_ID, community_steps.c.community.in_(IDS))
    .where(build_visibility_filter(results))
)
_ANY_STEP = _COMMUNITY_STEPS.limit(1)
_CUSTOM_NAMES = sa.select(community_names.c.community, community_names.c.name).where(
    _OF_ANALYSIS, community_names.c.community.in_(IDS)
)
_CORES = _COMMUNITY_STEPS.add_columns(sa.func.aggregate_strings(community_steps.c.core, ",")).group_by(
    community_steps.c.community
)


def has_community(scope: Scope, community: int) -> bool:
    return bool(scope.fetch_all(_ANY_STEP, ids=[community]))


def get_custom_names(scope: Scope, community_ids: Sequence[int]) -> dict[int, str]:
    """Return the names that users assigned. They belong to the analysis, so every version shows them."""
    return dict(scope.fetch_by_ids(_CUSTOM_NAMES, community_ids))


def find_community_by_name(scope: Scope, name: str) -> int | None:
    query = sa.select(community_names.c.community).where(_OF_ANALYSIS, community_names.c.name == name)
    return scope.fetch_scalar(query)


def set_community_name(scope: Scope, community: int, name: str | None) -> None:
    """Set the custom name, or remove it if `name` is empty."""
    key = {"analysis_id": scope.analysis_id, "community": community}
    scope.connection.execute(community_names.delete().filter_by(**key))
    if name:
        scope.connection.execute(community_names.insert(), key | {"name": name})


def find_representative_nodes(scope: Scope, community_ids: Sequence[int], count: int) -> dict[int, list[int]]:
    """Return, for each community, the `count` nodes that were most often among its most central members."""
    rows = scope.fetch_by_ids(_CORES, community_ids)
    return {community: _find_most_frequent_nodes(cores, count) for community, cores in rows}


def _find_most_frequent_nodes(cores: str, count: int) -> list[int]:
    # SQL aggregates in no fixed order, so sort to break ties deterministically.
    frequencies = Counter(" ".join(sorted(cores.split(","))).split())
    return [int(node_id) for node_id, _ in frequencies.most_common(count)]
