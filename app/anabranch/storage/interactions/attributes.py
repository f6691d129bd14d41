"""Node attributes from external data, such as a class or a team.

A new value never overwrites an old one, because published versions still show the old one.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from anabranch.errors import NotFoundError
from anabranch.storage.backends.bulk import fetch_raw_rows, insert_columns
from anabranch.storage.schema.analyses import analyses, versions
from anabranch.storage.schema.networks import attributes

if TYPE_CHECKING:
    import polars as pl

ALWAYS = -(2**63)
_IDS_PER_STATEMENT = 10_000


class AttributeScope(NamedTuple):
    """A network's attributes as they were at `revision`. Values dated in another `time_kind` do not apply."""

    connection: sa.Connection
    network_id: int
    revision: int
    time_kind: str | None

    def build_filter(self, name: str | None = None) -> sa.ColumnElement[bool]:
        return sa.and_(
            attributes.c.network_id == self.network_id,
            sa.true() if name is None else attributes.c.name == name,
            attributes.c.added_in <= self.revision,
            sa.or_(attributes.c.replaced_in.is_(None), attributes.c.replaced_in > self.revision),
            sa.or_(attributes.c.time_kind.is_(None), attributes.c.time_kind == self.time_kind),
        )


class AttributeSummary(NamedTuple):
    name: str
    node_count: int
    distinct_value_count: int
    is_dated: bool


def list_names(scope: AttributeScope) -> list[str]:
    """Return the sorted attribute names, with one index seek for each, whatever the number of nodes."""
    next_name = sa.select(sa.func.min(attributes.c.name)).where(
        scope.build_filter(), attributes.c.name > sa.bindparam("after")
    )
    names = [""]
    while name := scope.connection.scalar(next_name, {"after": names[-1]}):
        names.append(name)
    return sorted(names[1:])


def check_attribute_exists(scope: AttributeScope, name: str) -> None:
    if name not in (names := list_names(scope)):
        advice = (
            f"It has: {', '.join(names)}." if names else "Add some with `anabranch attributes NETWORK FILE`."
        )
        raise NotFoundError(f"This version of the network has no node attribute {name!r}. {advice}")


def get_values(scope: AttributeScope, name: str, time: int | None = None) -> pl.DataFrame:
    """Return node_id and value: each node's last value that began at or before `time`, where it has one."""
    import polars as pl

    check_attribute_exists(scope, name)
    query = sa.select(attributes.c.node_id, attributes.c.value).where(scope.build_filter(name))
    if time is not None:
        query = query.where(attributes.c.since <= int(time))
    query = query.order_by(attributes.c.node_id, attributes.c.since)
    latest_values = dict(fetch_raw_rows(scope.connection.execute(query)))
    frame = pl.DataFrame(
        [list(latest_values), list(latest_values.values())],
        {"node_id": pl.Int32, "value": pl.String},
        orient="col",
    )
    return frame.drop_nulls()


def get_node_values(scope: AttributeScope, node_id: int, time: int) -> dict[str, str]:
    """Return a node's value of each attribute at `time`."""
    query = sa.select(attributes.c.name, attributes.c.value).where(
        scope.build_filter(),
        attributes.c.name.in_(list_names(scope)),  # With the names, the primary key finds the node.
        attributes.c.node_id == node_id,
        attributes.c.since <= int(time),
    )
    latest_values = dict(
        fetch_raw_rows(scope.connection.execute(query.order_by(attributes.c.name, attributes.c.since)))
    )
    return {name: value for name, value in latest_values.items() if value is not None}


def summarize_attributes(scope: AttributeScope) -> list[AttributeSummary]:
    aggregates = (
        sa.func.count(attributes.c.node_id.distinct()),
        sa.func.count(attributes.c.value.distinct()),
        sa.func.max(attributes.c.since),
    )
    query = sa.select(attributes.c.name, *aggregates).where(scope.build_filter()).group_by(attributes.c.name)
    rows = scope.connection.execute(query)
    return sorted(AttributeSummary(row[0], row[1], row[2], row[3] > ALWAYS) for row in rows)


def is_dated(scope: AttributeScope, name: str) -> bool:
    """Return whether the attribute changes with time."""
    query = sa.select(sa.exists().where(scope.build_filter(name), attributes.c.since > ALWAYS))
    return bool(scope.connection.scalar(query))


def put_values(scope: AttributeScope, name: str, rows: pl.DataFrame) -> bool:
    """Store `rows` (node_id, since, value) under `scope.revision`, and return whether anything changed.

    A value for ALWAYS replaces all of the node's values. Any other replaces the one with the same `since`.
    """
    import polars as pl

    connection, columns = scope.connection, ["node_id", "since", "value"]
    rows = rows.select(columns)
    query = sa.select(*attributes.c[tuple(columns)]).where(scope.build_filter(name))
    stored = pl.DataFrame(fetch_raw_rows(connection.execute(query)), rows.schema, orient="row")
    constant_rows = rows.filter(pl.col("since") == ALWAYS)
    overwritten = pl.concat(
        [stored.join(constant_rows, "node_id", "semi"), stored.join(rows, ["node_id", "since"], "semi")]
    )
    outdated = overwritten.join(rows, columns, "anti", nulls_equal=True)
    for (since,), group in outdated.partition_by("since", as_dict=True).items():
        for batch in group.iter_slices(_IDS_PER_STATEMENT):
            matches = sa.and_(
                scope.build_filter(name),
                attributes.c.since == since,
                attributes.c.node_id.in_(batch["node_id"].to_list()),
            )
            # An earlier file of the same load may have written the row, which no version has seen then.
            connection.execute(attributes.delete().where(matches, attributes.c.added_in == scope.revision))
            connection.execute(attributes.update().where(matches).values(replaced_in=scope.revision))
    added = (
        rows.filter(pl.col("value").is_not_null() | (pl.col("since") != ALWAYS))
        .join(stored, columns, "anti", nulls_equal=True)
        .with_columns(time_kind=pl.when(pl.col("since") != ALWAYS).then(pl.lit(scope.time_kind, pl.String)))
        .sort("node_id", "since")
    )
    constant_columns = {"network_id": scope.network_id, "name": name, "added_in": scope.revision}
    insert_columns(connection, attributes, constant_columns | added.to_dict(as_series=False))
    return bool(outdated.height or added.height)


def drop_unreferenced(connection: sa.Connection, network_id: int) -> None:
    """Delete replaced values that no version shows, and that no running job can have read."""
    of_network = analyses.c.network_id == network_id
    is_referenced = sa.exists().where(
        of_network,
        versions.c.analysis_id == analyses.c.id,
        versions.c.revision >= attributes.c.added_in,
        versions.c.revision < attributes.c.replaced_in,
    )
    oldest_revision = sa.select(sa.func.min(analyses.c.revision)).where(of_network).scalar_subquery()
    connection.execute(
        attributes.delete().where(
            attributes.c.network_id == network_id, attributes.c.replaced_in <= oldest_revision, ~is_referenced
        )
    )


def erase_nodes(connection: sa.Connection, network_id: int, node_ids: Sequence[int]) -> None:
    """Delete the values of `node_ids` in every revision."""
    connection.execute(
        attributes.delete().where(attributes.c.network_id == network_id, attributes.c.node_id.in_(node_ids))
    )
