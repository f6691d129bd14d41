"""The data of each non-empty step: a snapshot, a detection and a result.

Each of the three is immutable, and belongs to the versions from `added_in` up to, but not including,
`replaced_in`. They are separate because different changes invalidate them: a snapshot depends on its step's
interactions, a detection also on earlier steps, and a result, with hindsight, also on later steps.
Rows of an open window have no `added_in`, and so belong to no version.
"""

from typing import Any

import sqlalchemy as sa

from anabranch.storage.schema.analyses import analyses
from anabranch.storage.schema.columns import (
    Id,
    define_autoincrement_table,
    define_clustered_table,
    define_key_column,
    define_parent_column,
    define_required_column,
    metadata,
)


def build_version_filter(table: sa.Table, number: int | sa.BindParameter[int]) -> sa.ColumnElement[bool]:
    """Match the rows of a versioned `table` that belong to version `number`."""
    is_current = sa.or_(table.c.replaced_in.is_(None), table.c.replaced_in > number)
    return sa.and_(table.c.added_in <= number, is_current)


def build_draft_filter(table: sa.Table) -> sa.ColumnElement[bool]:
    """Match the rows of a versioned `table` that belong to the unpublished next version."""
    return sa.and_(table.c.replaced_in.is_(None), table.c.added_in.is_not(None))


def _define_step_table(name: str, *items: Any) -> sa.Table:
    return define_autoincrement_table(
        name,
        define_parent_column("analysis_id", analyses),
        define_required_column("step", sa.BigInteger),
        sa.Column("added_in", sa.Integer),
        sa.Column("replaced_in", sa.Integer),
        *items,
        sa.UniqueConstraint("analysis_id", "step", "added_in"),
        sa.Index(None, "analysis_id", "added_in"),
        sa.Index(None, "analysis_id", "replaced_in", "step"),
    )


def _define_record_table(name: str, table: sa.Table) -> sa.Table:
    """Return a table of the records of `table`'s rows, each split into parts of a few megabytes."""
    return sa.Table(
        name,
        metadata,
        define_parent_column("owner_id", table, primary_key=True),
        define_key_column("name", sa.Text),
        define_key_column("part"),
        define_required_column("data", sa.LargeBinary),
    )


snapshots = _define_step_table(
    "snapshots",
    define_required_column("start_time", sa.BigInteger),
    define_required_column("end_time", sa.BigInteger),
    define_required_column("nodes", sa.Integer),
    define_required_column("edges", sa.BigInteger),  # Distinct arcs.
    define_required_column("interactions", sa.BigInteger),
    define_required_column("weight", sa.Double),
)
snapshot_records = _define_record_table("snapshot_records", snapshots)

detections = _define_step_table("detections", define_required_column("figures", sa.JSON))
detection_records = _define_record_table("detection_records", detections)

results = _define_step_table(
    "results",
    define_parent_column("snapshot_id", snapshots, index=True),
    define_parent_column("detection_id", detections, index=True),
    define_required_column("communities", sa.Integer),
    define_required_column("assigned", sa.Integer),  # Nodes that are in a community.
    define_required_column("moved", sa.Integer),  # Nodes that left a community.
    sa.Column("modularity", sa.Double),
    define_required_column("figures", sa.JSON),
)
result_records = _define_record_table("result_records", results)

# Intermediate data that one phase of a job passes to a later one. It is deleted on publication.
job_records = _define_record_table("job_records", analyses)

# Every active node's communities and strengths, in blocks of node ids, for lookups by node.
membership_blocks = sa.Table(
    "membership_blocks",
    metadata,
    define_parent_column("result_id", results, primary_key=True),
    define_key_column("block"),
    define_required_column("data", sa.LargeBinary),
)

# The same rows in blocks of complete communities, for lookups by community.
community_blocks = sa.Table(
    "community_blocks",
    metadata,
    define_parent_column("result_id", results, primary_key=True),
    define_key_column("first_community"),
    define_required_column("data", sa.LargeBinary),
)

community_steps = define_clustered_table(
    "community_steps",
    define_parent_column("result_id", results, primary_key=True),
    define_key_column("community"),
    define_required_column("analysis_id", Id),
    define_required_column("size", sa.Integer),
    define_required_column("strength", sa.Double),  # The mean over members.
    define_required_column("ties", sa.BigInteger),  # Pairs of members that interacted.
    define_required_column("inner_weight", sa.Double),
    define_required_column("outer_weight", sa.Double),
    sa.Column("density", sa.Double),
    sa.Column("conductance", sa.Double),
    define_required_column(
        "core", sa.Text
    ),  # Ids of the most central members, in descending order, separated by spaces.
    sa.Index(None, "analysis_id", "community"),
)

# Active nodes, counted by their last observed community and their current one. Community 0 means none.
flows = define_clustered_table(
    "flows",
    define_parent_column("result_id", results, primary_key=True),
    define_key_column("source"),
    define_key_column("target"),
    define_required_column("size", sa.Integer),  # Nodes that were active in the step before.
    define_required_column("arrived", sa.Integer),  # Nodes that were inactive then, or are new.
)

# A node left `previous` and joined `community`; 0 means none. Inactivity is not a change.
# Under an overlapping method, each join and each leave has a separate row.
assignments = define_clustered_table(
    "assignments",
    define_parent_column("result_id", results, primary_key=True),
    define_key_column("community"),
    define_key_column("previous"),
    define_key_column("node_id"),
    define_required_column("analysis_id", Id),
    define_required_column("strength", sa.Double),
    sa.Index(None, "analysis_id", "node_id"),
)

community_names = define_clustered_table(
    "community_names",
    define_parent_column("analysis_id", analyses, primary_key=True),
    define_key_column("community"),
    define_required_column("name", sa.Text),
)
