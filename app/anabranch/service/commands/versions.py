"""Commands that change an analysis: its community names, its default status and its retained versions."""

from typing import Annotated

from anabranch.errors import BadInputError
from anabranch.service.queries.communities import CommunityArgument
from anabranch.service.queries.networks import NetworkArgument
from anabranch.service.queries.versions import AnalysisOption
from anabranch.service.registry import Table, command
from anabranch.service.view import View, load_view, open_view
from anabranch.snapshots.windows import parse_datetime
from anabranch.storage import analyses, networks, purging
from anabranch.storage.database import Database
from anabranch.storage.interactions import attributes, changes
from anabranch.storage.queries import community_names
from anabranch.storage.results import versions

MAX_NAME_LENGTH = 100


@command("name", "community")
def name_community(
    view: View, community: CommunityArgument, name: Annotated[str, "Its new name; an empty one removes it."]
) -> Table:
    """Name a community. The name stays with it through steps and versions, and can stand for its id.

    Example: anabranch name chat 3 "Book club"
    """
    community_id, name = view.resolve_community(community), name.strip()
    if len(name) > MAX_NAME_LENGTH or not name.isprintable() or name.removeprefix("#").isdecimal():
        raise BadInputError(
            f"A name has at most {MAX_NAME_LENGTH} printable characters, and is not a bare number."
        )
    analyses.lock_analysis(view.connection, view.analysis.id)
    owner_id = community_names.find_community_by_name(view.scope, name)
    if owner_id is not None and owner_id != community_id:
        if community_names.has_community(view.scope, owner_id):
            raise BadInputError(f"Community {owner_id} is called {name!r} already. Choose another name.")
        community_names.set_community_name(view.scope, owner_id, None)
    community_names.set_community_name(view.scope, community_id, name)
    label = view.get_community_labels([community_id])[community_id]
    return Table(("community", "label"), [(community_id, label)])


@command("set-default", "versions")
def set_default_analysis(
    database: Database, network: NetworkArgument, analysis: Annotated[str, "The analysis's name."]
) -> Table:
    """Make an analysis the one that queries and a plain `analyze` use when they name none.

    On a network fed by `ingest`, nothing else changes the default. On one made by `run`, so does each
    request.
    """
    with database.write() as connection:
        networks.lock_network(connection, networks.get_network(connection, network).id)
        selected = load_view(connection, network, analysis).analysis
        analyses.set_default_analysis(connection, selected)
    note = f"The default analysis of {network} is now {selected.name}."
    return Table(("network", "analysis"), [(network, selected.name)], [note])


@command("pin", "versions")
def pin_version(view: View, *, undo: Annotated[bool, "Take the pin out."] = False) -> Table:
    """Keep a version from being pruned."""
    analyses.lock_analysis(view.connection, view.analysis.id)
    if not versions.set_pinned(view.connection, view.analysis.id, view.version.number, not undo):
        raise BadInputError(f"Version {view.version.number} has just been pruned.")
    return Table(("version", "pinned"), [(view.version.number, not undo)])


@command("prune", "versions")
def prune_versions(
    database: Database,
    network: NetworkArgument,
    *,
    keep: Annotated[int | None, "Spare this many of the newest versions."] = None,
    before: Annotated[str | None, "Spare the versions made from this date or time on."] = None,
    analysis: AnalysisOption = None,
) -> Table:
    """Drop an analysis's old versions and free their space. The newest and the pinned always stay."""
    if (keep is None and before is None) or (keep is not None and keep < 1):
        raise BadInputError(
            "Say which versions to spare: give `keep`, a number from 1 up, or `before`, a date."
        )
    with open_view(database, network, analysis, writes=True) as view:
        analyses.lock_analysis(view.connection, view.analysis.id)
        all_versions = versions.list_versions(view.connection, view.analysis.id)
        cutoff = parse_datetime(before, view.windowing.timezone) if before else None
        pruned = [
            version
            for version in all_versions[: -(keep or 1)]
            if not version.pinned and not (cutoff and version.created_at >= cutoff)
        ]
        if pruned:
            versions.delete_versions(
                view.connection, view.analysis.id, [version.number for version in pruned]
            )
        changes.delete_processed_changes(view.connection, view.network.id)
        attributes.drop_unreferenced(view.connection, view.network.id)
    if pruned:
        purging.reclaim_space(database)
    rows = [(version.number, version.created_at, version.reason) for version in pruned]
    note = f"Dropped {len(pruned):,} of the {len(all_versions):,} versions of {view.analysis.name}."
    return Table(("version", "made", "reason"), rows, [note])
