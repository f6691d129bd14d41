"""Analyses, their versions, and the jobs that compute them.

A `step` in any table is the window's absolute index on the time axis, which late data cannot shift. Users
see it minus the version's `first_step`.
"""

import sqlalchemy as sa

from anabranch.storage.schema.columns import (
    UtcDateTime,
    define_autoincrement_table,
    define_clustered_table,
    define_created_at_column,
    define_key_column,
    define_parent_column,
    define_required_column,
)
from anabranch.storage.schema.networks import networks

changes = define_clustered_table(
    "changes",
    define_parent_column("network_id", networks, primary_key=True),
    define_key_column("revision"),
    define_required_column("first_time", sa.BigInteger),
    define_required_column("last_time", sa.BigInteger),
    define_required_column("removal", sa.Boolean),
    define_required_column("reason", sa.Text),
)

analyses = define_autoincrement_table(
    "analyses",
    define_parent_column("network_id", networks),
    define_required_column("name", sa.Text),
    define_required_column("fingerprint", sa.Text),  # SHA-256 of the six settings below.
    define_required_column("windowing", sa.JSON),
    define_required_column("method", sa.Text),
    define_required_column("parameters", sa.JSON),
    define_required_column("seed", sa.BigInteger),
    define_required_column("hindsight", sa.Boolean),
    define_required_column("kinds", sa.JSON),  # The kinds of interaction to use; all, if empty.
    define_required_column("version", sa.Integer, default=0),  # The newest published version.
    define_required_column(
        "revision", sa.Integer, default=0
    ),  # The network's, at the last finished job's start.
    sa.Column("recompute_from", sa.BigInteger),  # A requested step that no job has planned yet.
    sa.Column("open_step", sa.BigInteger),  # The first provisional step.
    sa.Column("closes_at", UtcDateTime),  # When the window of `open_step` ends.
    define_required_column("paused", sa.Boolean, default=False),  # Its last job failed or was cancelled.
    sa.Column("refreshed_at", UtcDateTime),  # When a job last finished.
    define_required_column("next_community", sa.Integer, default=1),
    define_created_at_column(),
    define_required_column("requested_at", UtcDateTime),
    define_required_column("is_default", sa.Boolean, default=False),
    sa.UniqueConstraint("network_id", "name"),
    sa.UniqueConstraint("network_id", "fingerprint"),
)

versions = define_clustered_table(
    "versions",
    define_parent_column("analysis_id", analyses, primary_key=True),
    define_key_column("number"),
    define_required_column("last_batch", sa.Integer),
    define_required_column(
        "retracted_batches", sa.JSON
    ),  # All other batches up to `last_batch` are included.
    define_required_column("first_step", sa.BigInteger),
    define_required_column("last_step", sa.BigInteger),  # Below `first_step` in a version with no steps.
    define_required_column("from_step", sa.BigInteger),  # The first recomputed step.
    define_required_column("reason", sa.Text),
    define_required_column("engine", sa.Text),
    define_required_column("pinned", sa.Boolean, default=False),
    define_created_at_column(),
    define_required_column(
        "revision", sa.Integer
    ),  # The network's revision whose attributes the version shows.
    define_required_column(
        "node_id_limit", sa.Integer
    ),  # Nodes with this id or a higher one were added later.
    define_required_column(
        "from_feed", sa.Boolean
    ),  # Whether `ingest` fed the network, so that more rows may follow.
    sa.Column("superseded_at", UtcDateTime),  # When the next version was published.
)

UNFINISHED = sa.text("status IN ('queued', 'running')")

jobs = define_autoincrement_table(
    "jobs",
    define_parent_column("analysis_id", analyses, index=True),
    define_required_column("status", sa.Text),  # queued, running, done, failed or cancelled
    define_required_column("phase", sa.Text),
    sa.Column("step", sa.BigInteger),  # The step at which the phase resumes.
    sa.Column("plan", sa.JSON(none_as_null=True)),
    sa.Column("ahead", sa.BigInteger),  # The earliest step that a prefetching worker has claimed.
    define_required_column("done", sa.Integer, default=0),
    define_required_column("total", sa.Integer, default=0),
    define_required_column("attempts", sa.Integer, default=0),  # At the current step.
    sa.Column("claim", sa.Text),  # A fencing token, new for each attempt, and required to commit.
    sa.Column("holder", sa.Text),
    define_required_column("due_at", UtcDateTime),  # The expiry of the lease or, if queued, of the message.
    sa.Column("error", sa.Text),
    define_created_at_column(),
    sa.Column("finished_at", UtcDateTime),
    sa.Index(
        "ix_jobs_unfinished", "analysis_id", unique=True, sqlite_where=UNFINISHED, postgresql_where=UNFINISHED
    ),
)
