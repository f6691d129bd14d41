"""Rewrite the text that users stored about a network, in which a person's label may occur."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from anabranch.storage.schema.analyses import analyses
from anabranch.storage.schema.networks import attributes, batches
from anabranch.storage.schema.steps import community_names

type Rewrite = Callable[[str], str]


def list_attribute_values(connection: sa.Connection, network_id: int) -> list[tuple[str, str]]:
    """Return each distinct pair of an attribute's name and a value, of every revision."""
    query = sa.select(attributes.c.name, attributes.c.value).distinct()
    rows = connection.execute(
        query.where(attributes.c.network_id == network_id, attributes.c.value.is_not(None))
    )
    return [(row.name, row.value) for row in rows]


def replace_attribute_value(
    connection: sa.Connection, network_id: int, name: str, old_value: str, new_value: str
) -> None:
    connection.execute(
        attributes.update()
        .filter_by(network_id=network_id, name=name, value=old_value)
        .values(value=new_value)
    )


def rewrite_community_names(connection: sa.Connection, network_id: int, rewrite: Rewrite) -> int:
    """Apply `rewrite` to the custom community names, and return the number that changed."""
    query = sa.select(community_names).join(analyses).where(analyses.c.network_id == network_id)
    changed_rows = [row for row in connection.execute(query) if rewrite(row.name) != row.name]
    for row in changed_rows:
        update = community_names.update().filter_by(analysis_id=row.analysis_id, community=row.community)
        connection.execute(update.values(name=rewrite(row.name)))
    return len(changed_rows)


def rewrite_file_names(connection: sa.Connection, network_id: int, rewrite: Rewrite) -> int:
    """Apply `rewrite` to the file names of batches, and return the number of batches that changed."""
    query = sa.select(batches.c.number, batches.c.name, batches.c.understood).filter_by(network_id=network_id)
    changed_count = 0
    for number, name, summary in connection.execute(query).all():
        new_summary: dict[str, Any] = summary | {"files": list(map(rewrite, summary["files"]))}
        if (rewrite(name), new_summary) != (name, summary):
            update = batches.update().filter_by(network_id=network_id, number=number)
            connection.execute(update.values(name=rewrite(name), understood=new_summary))
            changed_count += 1
    return changed_count
