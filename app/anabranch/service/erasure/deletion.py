"""Delete a network or an analysis, with its bytes."""

from typing import NamedTuple

import sqlalchemy as sa

from anabranch.formatting import format_count
from anabranch.storage import analyses, networks, purging
from anabranch.storage.analyses import Analysis
from anabranch.storage.database import Database
from anabranch.storage.interactions import range_scans
from anabranch.storage.networks import Network
from anabranch.storage.results import versions


class Extent(NamedTuple):
    """What a deletion removes. `analysis` is None if that is the whole network."""

    network: str
    analysis: str | None
    interactions: int
    versions: int
    pinned: int

    def __str__(self) -> str:
        version_text = format_count(self.versions, "version{s}") + (
            f" ({self.pinned:,} pinned)" if self.pinned else ""
        )
        if self.analysis is not None:
            return f"the analysis {self.analysis} of {self.network}, with {version_text}"
        row_text = format_count(self.interactions, "interaction{s}")
        return f"the network {self.network}, with {row_text} and {version_text}"


def measure_extent(database: Database, network: str, analysis: str | None) -> Extent:
    with database.read() as connection:
        return _select_targets(connection, networks.get_network(connection, network), analysis)[1]


def delete_data(database: Database, network: str, analysis: str | None) -> tuple[Extent, list[str]]:
    """Delete `analysis`, or the whole network if it is None. Return what was deleted, and some notes."""
    with database.write() as connection:
        target = networks.lock_network(connection, networks.get_network(connection, network).id)
        selected, extent = _select_targets(connection, target, analysis)
        notes = [f"Deleted {extent}."]
        for deleted in selected:
            analyses.delete_analysis(connection, deleted.id)
        if analysis is None:
            networks.delete_network(connection, target.id)
        elif selected[0].is_default and (remaining := analyses.list_analyses(connection, target.id)):
            successor = max(remaining, key=lambda candidate: candidate.version > 0)
            analyses.set_default_analysis(connection, successor)
            notes.append(f"It was the default analysis. The default is now {successor.name}.")
        purging.request_purge(connection)
    purging.run_pending_purges(database)
    return extent, [*notes, *purging.describe_backups(database)]


def _select_targets(
    connection: sa.Connection, network: Network, analysis: str | None
) -> tuple[list[Analysis], Extent]:
    selected = analyses.list_analyses(connection, network.id)
    if analysis is not None:
        selected = [analyses.select_analysis_by_name(selected, network.name, analysis)]
    pins = [
        version.pinned for target in selected for version in versions.list_versions(connection, target.id)
    ]
    row_count = range_scans.count_interactions(connection, network.id) if analysis is None else 0
    return selected, Extent(network.name, analysis, row_count, len(pins), sum(pins))
