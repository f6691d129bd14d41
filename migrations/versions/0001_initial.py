"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

VIEWS = {
    # The newest version's steps, under the numbers that users see.
    "current_steps": """
        SELECT n.name AS network, a.name AS analysis, a.version, r.step - v.first_step AS step,
               s.start_time / 1000000.0 AS start_time, s.end_time / 1000000.0 AS end_time,
               s.nodes, s.edges, s.interactions, r.communities, r.modularity,
               n.id AS network_id, a.id AS analysis_id, r.id AS result_id
        FROM networks n
        JOIN analyses a ON a.network_id = n.id
        JOIN versions v ON v.analysis_id = a.id AND v.number = a.version
        JOIN results r ON r.analysis_id = a.id AND r.added_in <= a.version
                      AND (r.replaced_in IS NULL OR r.replaced_in > a.version)
        JOIN snapshots s ON s.id = r.snapshot_id
    """,
    "spells": """
        SELECT s.network, s.analysis, s.version, n.label AS node, j.community, c.name, j.strength,
               s.step AS from_step, MIN(e.step) - 1 AS to_step,
               s.start_time AS from_time, MIN(e.start_time) AS to_time
        FROM current_steps s
        JOIN assignments j ON j.result_id = s.result_id AND j.analysis_id = s.analysis_id AND j.community <> 0
        JOIN nodes n ON n.network_id = s.network_id AND n.id = j.node_id
        LEFT JOIN community_names c ON c.analysis_id = j.analysis_id AND c.community = j.community
        LEFT JOIN assignments l ON l.analysis_id = j.analysis_id AND l.node_id = j.node_id
                               AND l.previous = j.community
        LEFT JOIN current_steps e ON e.result_id = l.result_id AND e.step > s.step
        GROUP BY s.network, s.analysis, s.version, n.label, j.node_id, j.community, c.name, j.strength,
                 s.step, s.start_time
    """,
    "communities": """
        SELECT s.network, s.analysis, s.version, s.step, s.start_time, c.community, n.name,
               c.size, c.strength, c.density, c.conductance
        FROM current_steps s
        JOIN community_steps c ON c.result_id = s.result_id
        LEFT JOIN community_names n ON n.analysis_id = s.analysis_id AND n.community = c.community
    """,
    "community_events": """
        SELECT s.network, s.analysis, s.version, e.id AS event, s.step, s.start_time,
               e.kind, e.community, n.name,
               (SELECT SUM(p.size) FROM event_parties p
                WHERE p.event_id = e.id AND p.side = 'before') AS size_before,
               (SELECT SUM(p.size) FROM event_parties p
                WHERE p.event_id = e.id AND p.side = 'after') AS size_after,
               e.confirmed, e.evidence
        FROM current_steps s
        JOIN results r ON r.id = s.result_id
        JOIN events e ON e.analysis_id = s.analysis_id AND e.step = r.step AND e.added_in <= s.version
                     AND (e.replaced_in IS NULL OR e.replaced_in > s.version)
        LEFT JOIN community_names n ON n.analysis_id = s.analysis_id AND n.community = e.community
    """,
    "community_event_parties": """
        SELECT e.network, e.analysis, e.version, e.event, e.step, e.kind, p.side, p.community, p.size
        FROM community_events e
        JOIN event_parties p ON p.event_id = e.event
    """,
}


def upgrade() -> None:
    create_tables()
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
    if op.get_bind().dialect.name == "postgresql":
        # Chunks arrive compressed, and PostgreSQL would spend long trying again.
        records = [f"{owner}_records" for owner in ("snapshot", "detection", "result", "job")]
        for table in ("interaction_chunks", "membership_blocks", "community_blocks", *records):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN data SET STORAGE EXTERNAL")


def create_tables() -> None:
    op.create_table(
        "attributes",
        sa.Column("network_id", ID, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("node_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("since", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("network_id", "name", "node_id", "since", name="pk_attributes"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "interaction_ids",
        sa.Column("network_id", ID, autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("batch", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("network_id", "id", name="pk_interaction_ids"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "networks",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("time_kind", sa.Text(), nullable=True),
        sa.Column("node_count", sa.Integer(), nullable=False),
        sa.Column("forgotten", sa.Integer(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_networks"),
        sa.UniqueConstraint("name", name="uq_networks_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "nodes",
        sa.Column("network_id", ID, autoincrement=False, nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("network_id", "id", name="pk_nodes"),
        sa.UniqueConstraint("network_id", "label", name="uq_nodes_network_id_label"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "analyses",
        sa.Column("id", ID, nullable=False),
        sa.Column("network_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("windowing", sa.JSON(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("parameters", sa.JSON(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("hindsight", sa.Boolean(), nullable=False),
        sa.Column("kinds", sa.JSON(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("recompute_from", sa.BigInteger(), nullable=True),
        sa.Column("open_step", sa.BigInteger(), nullable=True),
        sa.Column("closes_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("refreshed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("next_community", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["network_id"], ["networks.id"], name="fk_analyses_network_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_analyses"),
        sa.UniqueConstraint("network_id", "fingerprint", name="uq_analyses_network_id_fingerprint"),
        sa.UniqueConstraint("network_id", "name", name="uq_analyses_network_id_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "batches",
        sa.Column("network_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("request_key", sa.Text(), nullable=True),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("repeats", sa.BigInteger(), nullable=False),
        sa.Column("skipped", sa.BigInteger(), nullable=False),
        sa.Column("first_time", sa.BigInteger(), nullable=True),
        sa.Column("last_time", sa.BigInteger(), nullable=True),
        sa.Column("understood", sa.JSON(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("retracted_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["network_id"], ["networks.id"], name="fk_batches_network_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("network_id", "number", name="pk_batches"),
        sa.UniqueConstraint("network_id", "request_key", name="uq_batches_network_id_request_key"),
    )
    op.create_index("ix_batches_network_id_retracted_at", "batches", ["network_id", "retracted_at"])
    op.create_table(
        "changes",
        sa.Column("network_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("first_time", sa.BigInteger(), nullable=False),
        sa.Column("last_time", sa.BigInteger(), nullable=False),
        sa.Column("removal", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["network_id"], ["networks.id"], name="fk_changes_network_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("network_id", "revision", name="pk_changes"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "interaction_chunks",
        sa.Column("id", ID, nullable=False),
        sa.Column("network_id", ID, nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("first_batch", sa.Integer(), nullable=False),
        sa.Column("last_batch", sa.Integer(), nullable=False),
        sa.Column("first_time", sa.BigInteger(), nullable=False),
        sa.Column("last_time", sa.BigInteger(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["network_id"], ["networks.id"], name="fk_interaction_chunks_network_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_interaction_chunks"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_interaction_chunks_network_id_counted_last_time_first_time",
        "interaction_chunks",
        ["network_id", "counted", "last_time", "first_time"],
    )
    op.create_index("ix_interaction_chunks_network_id_rows", "interaction_chunks", ["network_id", "rows"])
    op.create_table(
        "node_keys",
        sa.Column("network_id", ID, nullable=False),
        sa.Column("page", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["network_id"], ["networks.id"], name="fk_node_keys_network_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("network_id", "page", name="pk_node_keys"),
    )
    op.create_table(
        "community_names",
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("community", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_community_names_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("analysis_id", "community", name="pk_community_names"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "detections",
        sa.Column("id", ID, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("added_in", sa.Integer(), nullable=True),
        sa.Column("replaced_in", sa.Integer(), nullable=True),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_detections_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_detections"),
        sa.UniqueConstraint(
            "analysis_id", "step", "added_in", name="uq_detections_analysis_id_step_added_in"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_detections_analysis_id_added_in", "detections", ["analysis_id", "added_in"])
    op.create_index(
        "ix_detections_analysis_id_replaced_in_step", "detections", ["analysis_id", "replaced_in", "step"]
    )
    op.create_table(
        "event_feed",
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("position", ID, autoincrement=False, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("event", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_event_feed_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("analysis_id", "position", name="pk_event_feed"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        sa.Column("id", ID, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("added_in", sa.Integer(), nullable=False),
        sa.Column("replaced_in", sa.Integer(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("community", sa.Integer(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_events_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_events_analysis_id_added_in", "events", ["analysis_id", "added_in"])
    op.create_index(
        "ix_events_analysis_id_replaced_in_step", "events", ["analysis_id", "replaced_in", "step"]
    )
    op.create_table(
        "job_records",
        sa.Column("owner_id", ID, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["analyses.id"], name="fk_job_records_owner_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("owner_id", "name", "part", name="pk_job_records"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("phase", sa.Text(), nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=True),
        sa.Column("plan", sa.JSON(), nullable=True),
        sa.Column("ahead", sa.BigInteger(), nullable=True),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_jobs_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_analysis_id", "jobs", ["analysis_id"])
    op.create_index(
        "ix_jobs_unfinished",
        "jobs",
        ["analysis_id"],
        unique=True,
        sqlite_where=sa.text("status IN ('queued', 'running')"),
        postgresql_where=sa.text("status IN ('queued', 'running')"),
    )
    op.create_table(
        "snapshots",
        sa.Column("id", ID, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("added_in", sa.Integer(), nullable=True),
        sa.Column("replaced_in", sa.Integer(), nullable=True),
        sa.Column("start_time", sa.BigInteger(), nullable=False),
        sa.Column("end_time", sa.BigInteger(), nullable=False),
        sa.Column("nodes", sa.Integer(), nullable=False),
        sa.Column("edges", sa.BigInteger(), nullable=False),
        sa.Column("interactions", sa.BigInteger(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_snapshots_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_snapshots"),
        sa.UniqueConstraint("analysis_id", "step", "added_in", name="uq_snapshots_analysis_id_step_added_in"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_snapshots_analysis_id_added_in", "snapshots", ["analysis_id", "added_in"])
    op.create_index(
        "ix_snapshots_analysis_id_replaced_in_step", "snapshots", ["analysis_id", "replaced_in", "step"]
    )
    op.create_table(
        "versions",
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("last_batch", sa.Integer(), nullable=False),
        sa.Column("retracted_batches", sa.JSON(), nullable=False),
        sa.Column("first_step", sa.BigInteger(), nullable=False),
        sa.Column("last_step", sa.BigInteger(), nullable=False),
        sa.Column("from_step", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("engine", sa.Text(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_versions_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("analysis_id", "number", name="pk_versions"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "detection_records",
        sa.Column("owner_id", ID, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["detections.id"], name="fk_detection_records_owner_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("owner_id", "name", "part", name="pk_detection_records"),
    )
    op.create_table(
        "event_parties",
        sa.Column("event_id", ID, nullable=False),
        sa.Column("side", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("community", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["event_id"], ["events.id"], name="fk_event_parties_event_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("event_id", "side", "community", name="pk_event_parties"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_event_parties_analysis_id_community", "event_parties", ["analysis_id", "community"])
    op.create_table(
        "results",
        sa.Column("id", ID, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("step", sa.BigInteger(), nullable=False),
        sa.Column("added_in", sa.Integer(), nullable=True),
        sa.Column("replaced_in", sa.Integer(), nullable=True),
        sa.Column("snapshot_id", ID, nullable=False),
        sa.Column("detection_id", ID, nullable=False),
        sa.Column("communities", sa.Integer(), nullable=False),
        sa.Column("assigned", sa.Integer(), nullable=False),
        sa.Column("moved", sa.Integer(), nullable=False),
        sa.Column("modularity", sa.Double(), nullable=True),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_results_analysis_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["detection_id"], ["detections.id"], name="fk_results_detection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["snapshot_id"], ["snapshots.id"], name="fk_results_snapshot_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_results"),
        sa.UniqueConstraint("analysis_id", "step", "added_in", name="uq_results_analysis_id_step_added_in"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_results_analysis_id_added_in", "results", ["analysis_id", "added_in"])
    op.create_index(
        "ix_results_analysis_id_replaced_in_step", "results", ["analysis_id", "replaced_in", "step"]
    )
    op.create_index("ix_results_detection_id", "results", ["detection_id"])
    op.create_index("ix_results_snapshot_id", "results", ["snapshot_id"])
    op.create_table(
        "snapshot_records",
        sa.Column("owner_id", ID, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["snapshots.id"], name="fk_snapshot_records_owner_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("owner_id", "name", "part", name="pk_snapshot_records"),
    )
    op.create_table(
        "assignments",
        sa.Column("result_id", ID, nullable=False),
        sa.Column("community", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("previous", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("node_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("strength", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name="fk_assignments_result_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("result_id", "community", "previous", "node_id", name="pk_assignments"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_assignments_analysis_id_node_id", "assignments", ["analysis_id", "node_id"])
    op.create_table(
        "community_steps",
        sa.Column("result_id", ID, nullable=False),
        sa.Column("community", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("strength", sa.Double(), nullable=False),
        sa.Column("ties", sa.BigInteger(), nullable=False),
        sa.Column("inner_weight", sa.Double(), nullable=False),
        sa.Column("outer_weight", sa.Double(), nullable=False),
        sa.Column("density", sa.Double(), nullable=True),
        sa.Column("conductance", sa.Double(), nullable=True),
        sa.Column("core", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name="fk_community_steps_result_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("result_id", "community", name="pk_community_steps"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_community_steps_analysis_id_community", "community_steps", ["analysis_id", "community"]
    )
    op.create_table(
        "flows",
        sa.Column("result_id", ID, nullable=False),
        sa.Column("source", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("arrived", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name="fk_flows_result_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("result_id", "source", "target", name="pk_flows"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "membership_blocks",
        sa.Column("result_id", ID, nullable=False),
        sa.Column("block", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name="fk_membership_blocks_result_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("result_id", "block", name="pk_membership_blocks"),
    )
    op.create_table(
        "community_blocks",
        sa.Column("result_id", ID, nullable=False),
        sa.Column("first_community", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name="fk_community_blocks_result_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("result_id", "first_community", name="pk_community_blocks"),
    )
    op.create_table(
        "result_records",
        sa.Column("owner_id", ID, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["results.id"], name="fk_result_records_owner_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("owner_id", "name", "part", name="pk_result_records"),
    )
