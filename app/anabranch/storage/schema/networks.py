"""Networks and their input data.

Times are ticks: millionths of a second since 1970, or millionths of a numeric time. The tables that are
filled in bulk have no foreign key, whose check on each row would halve the speed of PostgreSQL's COPY.
"""

import sqlalchemy as sa

from anabranch.storage.schema.columns import (
    Id,
    UtcDateTime,
    define_autoincrement_table,
    define_clustered_table,
    define_created_at_column,
    define_key_column,
    define_parent_column,
    define_required_column,
    metadata,
)

networks = define_autoincrement_table(
    "networks",
    define_required_column("name", sa.Text, unique=True),
    sa.Column("time_kind", sa.Text),  # calendar, number or none; null while it has no batch.
    define_required_column("node_count", sa.Integer, default=0),
    define_required_column("forgotten", sa.Integer, default=0),  # The number of erased nodes.
    sa.Column("origin", sa.Text),  # SHA-256 of the paths that `run` named the network after.
    define_required_column("revision", sa.Integer, default=0),  # Incremented by each change to the data.
    define_created_at_column(),
    define_required_column(
        "attribute_revision", sa.Integer, default=0
    ),  # The revision at which attributes last changed.
    define_required_column("active_node_count", sa.Integer, default=0),  # The nodes that have an interaction.
    sa.Column("active_nodes", sa.LargeBinary),  # Their ids, as a packed bitmap.
)

nodes = define_clustered_table(
    "nodes",
    define_key_column("network_id", Id),
    define_key_column("id"),  # From 0 in each network, with no gaps.
    sa.Column("label", sa.Text),  # Null once forgotten.
    sa.UniqueConstraint("network_id", "label"),
)

# A stable hash of each node's label, in pages of node ids.
node_keys = sa.Table(
    "node_keys",
    metadata,
    define_parent_column("network_id", networks, primary_key=True),
    define_key_column("page"),
    define_required_column("data", sa.LargeBinary),
)

# A row is visible from the network's revision `added_in` up to, but not including, `replaced_in`.
attributes = define_clustered_table(
    "attributes",
    define_key_column("network_id", Id),
    define_key_column("name", sa.Text),
    define_key_column("node_id"),
    define_key_column("since", sa.BigInteger),  # The earliest tick, for a value that never changes.
    define_key_column("added_in"),
    sa.Column("replaced_in", sa.Integer),
    sa.Column("time_kind", sa.Text),  # The kind of time of `since`; null for a value that never changes.
    sa.Column("value", sa.Text),
)

batches = sa.Table(
    "batches",
    metadata,
    define_parent_column("network_id", networks, primary_key=True),
    define_key_column("number"),
    define_required_column("origin", sa.Text),  # ingest, run or feed
    define_required_column("name", sa.Text),
    sa.Column("fingerprint", sa.Text),
    sa.Column("request_key", sa.Text),
    define_required_column("rows", sa.BigInteger, default=0),
    define_required_column("repeats", sa.BigInteger, default=0),
    define_required_column("skipped", sa.BigInteger, default=0),
    sa.Column("first_time", sa.BigInteger),
    sa.Column("last_time", sa.BigInteger),
    sa.Column("understood", sa.JSON),
    define_created_at_column(),
    sa.Column("retracted_at", UtcDateTime),
    # For `run`: SHA-256 of the input's paths, or empty if it has no identity. Null before schema 0002.
    sa.Column("source_digest", sa.Text),
    sa.UniqueConstraint("network_id", "request_key"),
    sa.Index(None, "network_id", "retracted_at"),
)

interaction_chunks = define_autoincrement_table(
    "interaction_chunks",
    define_parent_column("network_id", networks),
    define_required_column("counted", sa.Boolean),
    define_required_column("first_batch", sa.Integer),
    define_required_column("last_batch", sa.Integer),
    define_required_column("first_time", sa.BigInteger),
    define_required_column("last_time", sa.BigInteger),
    define_required_column("rows", sa.Integer),
    define_required_column("data", sa.LargeBinary),  # Last, so that SQLite can read other columns without it.
    sa.Index(None, "network_id", "counted", "last_time", "first_time"),
    sa.Index(None, "network_id", "rows"),
)

interaction_ids = define_clustered_table(
    "interaction_ids",
    define_key_column("network_id", Id),
    define_key_column("id", sa.Text),
    define_required_column("batch", sa.Integer),
)
