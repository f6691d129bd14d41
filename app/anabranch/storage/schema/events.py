"""Community lifecycle events, and the feed of changes to them."""

import sqlalchemy as sa

from anabranch.storage.schema.analyses import analyses
from anabranch.storage.schema.columns import (
    Id,
    define_autoincrement_table,
    define_clustered_table,
    define_created_at_column,
    define_key_column,
    define_parent_column,
    define_required_column,
)

# Later steps confirm or withdraw an event, so it is versioned separately from its step's result.
events = define_autoincrement_table(
    "events",
    define_parent_column("analysis_id", analyses),
    define_required_column("step", sa.BigInteger),
    define_required_column("added_in", sa.Integer),
    sa.Column("replaced_in", sa.Integer),
    define_required_column("kind", sa.Text),
    define_required_column("community", sa.Integer),
    define_required_column("confirmed", sa.Boolean),
    define_required_column("evidence", sa.JSON),
    sa.Index(None, "analysis_id", "replaced_in", "step"),
    sa.Index(None, "analysis_id", "added_in"),
)

event_parties = define_clustered_table(
    "event_parties",
    define_parent_column("event_id", events, primary_key=True),
    define_key_column("side", sa.Text),  # before or after
    define_key_column("community"),
    define_required_column("size", sa.Integer),
    define_required_column("analysis_id", Id),
    sa.Index(None, "analysis_id", "community"),
)

event_feed = define_clustered_table(
    "event_feed",
    define_parent_column("analysis_id", analyses, primary_key=True),
    define_key_column("position", Id),  # A sequence for each analysis, increasing in commit order.
    define_required_column("version", sa.Integer),
    define_required_column("action", sa.Text),  # added, confirmed, unconfirmed or withdrawn
    define_required_column("event", sa.JSON),  # A copy, which survives pruning.
    define_created_at_column(),
)
