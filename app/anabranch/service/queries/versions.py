"""Queries that list analyses and versions, and compare two versions."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from anabranch.errors import BadInputError
from anabranch.service.queries.networks import NetworkArgument
from anabranch.service.registry import Cost, Page, Table, query
from anabranch.service.view import View, load_view, open_view
from anabranch.storage import analyses, networks
from anabranch.storage.database import Database
from anabranch.storage.queries.scope import list_result_ids
from anabranch.storage.results import versions
from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable, pack_pairs, sort_unique

AnalysisOption = Annotated[str | None, "The analysis; by default the network's default."]

NODE_DIFF_COLUMNS = ("node", "change", "before", "after")
STEP_DIFF_COLUMNS = ("added", "removed", "moved", "appeared", "vanished")


@query("analyses", "versions", cost=Cost.LOOKUP)
def describe_analyses(database: Database, network: NetworkArgument) -> Table:
    """A network's analyses and their settings. The first is the default, which queries use unless told."""
    with database.read() as connection:
        network_analyses = analyses.list_analyses(connection, networks.get_network(connection, network).id)
    rows = []
    for analysis in network_analyses:
        settings = analysis.settings
        state = "paused" if analysis.paused else "behind" if analysis.is_stale else "up to date"
        parameters = {name: value for name, value in settings.parameters.items() if value is not None}
        cells = (settings.method, str(settings.windowing), settings.hindsight, settings.seed, parameters)
        rows.append(
            (analysis.name, *cells, list(settings.kinds), analysis.version, state, analysis.is_default)
        )
    setting_columns = ("method", "windows", "hindsight", "seed", "parameters", "kinds")
    return Table(("analysis", *setting_columns, "version", "state", "default"), rows)


@query("versions", "versions", cost=Cost.LOOKUP)
def describe_versions(view: View, *, page: Page) -> Table:
    """What each version of an analysis holds, and why it was made.

    Steps before `from_step` are shared with the version before.
    """
    rows = [
        (
            version.number,
            version.created_at,
            version.reason,
            version.last_step + 1 - version.first_step,
            version.from_step - version.first_step,
            _format_batch_ranges(version),
            version.pinned,
            version.engine,
        )
        for version in versions.list_versions(view.connection, view.analysis.id, page)
        if version.number <= view.version.number
    ]
    settings = view.analysis.settings
    facts = {
        "method": settings.method,
        "windows": str(settings.windowing),
        "hindsight": settings.hindsight,
        "seed": settings.seed,
    }
    return Table(
        ("version", "made", "reason", "steps", "from_step", "batches", "pinned", "engine"), rows, facts=facts
    )


@query("diff", "versions")
def diff_versions(
    database: Database,
    network: NetworkArgument,
    old: Annotated[int | None, "The version to compare with; by default the one before the new."] = None,
    new: Annotated[int | None, "The version to look at; by default the newest."] = None,
    *,
    nodes: Annotated[bool, "List each node that changed, instead of a row for each step."] = False,
    analysis: AnalysisOption = None,
) -> Table:
    """What changed between two versions. Steps are numbered as in the new one."""
    with open_view(database, network, analysis) as latest_view:
        connection, name = latest_view.connection, latest_view.analysis.name
        new = latest_view.version.number if new is None else new
        new_view = load_view(connection, network, name, new)
        if old is None:
            previous = versions.list_latest_versions(connection, new_view.analysis.id, 1, new - 1)
            if not previous:
                raise BadInputError(f"{name} has no version before {new} to compare it with.")
            old = previous[0].number
        old_view = load_view(connection, network, name, old)
        iter_changes = _iter_node_changes if nodes else _iter_step_changes
        steps = _list_differing_steps(old_view, new_view)
        tables = zip(steps, old_view.iter_memberships(steps), new_view.iter_memberships(steps), strict=True)
        rows = [
            (*new_view.get_step_cells(step), *cells)
            for step, old_memberships, new_memberships in tables
            for cells in iter_changes(new_view, old_memberships, new_memberships)
        ]
    columns = NODE_DIFF_COLUMNS if nodes else STEP_DIFF_COLUMNS
    changed_step_count = len({row[0] for row in rows})
    note = f"Steps at which versions {old} and {new} of {name} differ: {changed_step_count:,}."
    return Table(("step", "start", *columns), rows, [note], {"analysis": name, "old": old, "new": new})


def _format_batch_ranges(version: versions.Version) -> str:
    """Format the batch numbers that `version` includes as ranges, such as "1-4, 6"."""
    gaps = [0, *version.retracted_batches, version.last_batch + 1]
    ranges = [(gap + 1, next_gap - 1) for gap, next_gap in pairwise(gaps) if next_gap > gap + 1]
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def _list_differing_steps(old_view: View, new_view: View) -> list[int]:
    """Return the steps whose result row the two versions do not share."""
    old_results, new_results = (
        {tuple(row) for row in list_result_ids(view.scope, view.first_step, view.last_step)}
        for view in (old_view, new_view)
    )
    return sorted({step for step, _ in old_results ^ new_results})


def _find_changed_nodes(old: MembershipTable, new: MembershipTable) -> np.ndarray:
    """Return the sorted ids of the nodes whose set of communities differs between `old` and `new`."""
    pairs = np.setxor1d(pack_pairs(old.node, old.community), pack_pairs(new.node, new.community), True)
    return sort_unique(pairs >> 32)


def _iter_step_changes(_: View, old: MembershipTable, new: MembershipTable) -> Iterator[tuple[Any, ...]]:
    """Yield one row of STEP_DIFF_COLUMNS if `old` and `new` differ."""
    if len(node_ids := _find_changed_nodes(old, new)):
        added_count, removed_count = (int((~np.isin(node_ids, table.node)).sum()) for table in (old, new))
        moved_count = len(node_ids) - added_count - removed_count
        old_ids, new_ids = (
            set(sort_unique(table.community).tolist()) - {NO_COMMUNITY} for table in (old, new)
        )
        yield added_count, removed_count, moved_count, sorted(new_ids - old_ids), sorted(old_ids - new_ids)


def _iter_node_changes(view: View, old: MembershipTable, new: MembershipTable) -> Iterator[tuple[Any, ...]]:
    """Yield a row of NODE_DIFF_COLUMNS for each node that differs between `old` and `new`."""
    node_ids = _find_changed_nodes(old, new)
    community_lists = (_list_node_communities(node_ids, table) for table in (old, new))
    for label, old_ids, new_ids in zip(view.get_node_labels(node_ids), *community_lists, strict=True):
        change = "added" if not old_ids else "moved" if new_ids else "removed"
        assigned_ids = (
            [community for community in ids if community != NO_COMMUNITY] for ids in (old_ids, new_ids)
        )
        yield label, change, *assigned_ids


def _list_node_communities(node_ids: np.ndarray, table: MembershipTable) -> list[list[int]]:
    starts, ends = np.searchsorted(table.node, node_ids), np.searchsorted(table.node, node_ids, "right")
    return [table.community[start:end].tolist() for start, end in zip(starts, ends, strict=True)]
