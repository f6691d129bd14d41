"""Versioned attributes, a stored default analysis, one id for each message, and resumable purges."""

import hashlib
import json
from datetime import UTC, datetime

import lz4.block
import numpy as np
import polars as pl
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ALWAYS = -(2**63)
ID_SUFFIX_SEPARATOR = "\x1f"


def upgrade() -> None:
    connection = op.get_bind()
    _upgrade_networks(connection)
    _upgrade_attributes()
    _upgrade_analyses()
    _upgrade_versions()
    _create_pending_purges(connection)
    op.add_column("batches", sa.Column("source_digest", sa.Text()))
    op.execute("UPDATE batches SET request_key = NULL WHERE retracted_at IS NOT NULL")
    op.execute(
        "UPDATE networks SET time_kind = NULL "
        "WHERE NOT EXISTS (SELECT 1 FROM batches WHERE network_id = networks.id AND retracted_at IS NULL)"
    )
    _remove_id_suffixes(connection)


def _add_counter(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Integer(), nullable=False, server_default="0"))


def _add_flag(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))


def _upgrade_networks(connection: sa.Connection) -> None:
    _add_counter("networks", "attribute_revision")
    _add_counter("networks", "active_node_count")
    op.add_column("networks", sa.Column("active_nodes", sa.LargeBinary()))
    update = sa.text(
        "UPDATE networks SET origin = :origin, active_node_count = :count, active_nodes = :nodes WHERE id "
        "= :id"
    )
    for network_id, origin, node_count in connection.execute(
        sa.text("SELECT id, origin, node_count FROM networks")
    ).all():
        is_active = np.zeros(node_count, bool)
        for chunk_id in _list_chunk_ids(connection, network_id, "counted"):
            is_active[_load_chunk(connection, chunk_id).select("source", "target").to_numpy()] = True
        values = {
            "id": network_id,
            "origin": origin and hashlib.sha256(origin.encode()).hexdigest(),
            "count": int(is_active.sum()),
            "nodes": _pack_bits(np.packbits(is_active)),
        }
        connection.execute(update, values)


def _upgrade_attributes() -> None:
    """Every existing version keeps the values that it shows now, which become those of revision 0."""
    key = ["network_id", "name", "node_id", "since", "added_in"]
    _add_counter("attributes", "added_in")
    op.add_column("attributes", sa.Column("replaced_in", sa.Integer()))
    op.add_column("attributes", sa.Column("time_kind", sa.Text()))
    op.execute(
        "UPDATE attributes SET time_kind = (SELECT time_kind FROM networks WHERE id = network_id) "
        f"WHERE since > {ALWAYS + 1}"
    )
    with op.batch_alter_table("attributes", table_kwargs={"sqlite_with_rowid": False}) as batch:
        batch.drop_constraint("pk_attributes", type_="primary")
        batch.create_primary_key("pk_attributes", key)


def _upgrade_analyses() -> None:
    """The default is the analysis last requested, unless that was stopped before its first version."""
    _add_flag("analyses", "is_default")
    op.execute(
        "UPDATE analyses SET is_default = (id = ("
        "SELECT other.id FROM analyses other WHERE other.network_id = analyses.network_id "
        "ORDER BY (other.version = 0 AND other.paused), other.requested_at DESC LIMIT 1))"
    )


def _upgrade_versions() -> None:
    """Where the next version was pruned, its time is unknown, so `as_of` must not rely on this one."""
    _add_counter("versions", "revision")
    _add_counter("versions", "node_id_limit")
    _add_flag("versions", "from_feed")
    op.add_column("versions", sa.Column("superseded_at", sa.DateTime(timezone=True)))
    op.execute(
        "UPDATE versions SET node_id_limit = ("
        "SELECT n.node_count FROM networks n JOIN analyses a ON a.network_id = n.id "
        "WHERE a.id = versions.analysis_id)"
    )
    op.execute(
        "UPDATE versions SET superseded_at = COALESCE(("
        "SELECT later.created_at FROM versions later "
        "WHERE later.analysis_id = versions.analysis_id AND later.number = versions.number + 1), created_at) "
        "WHERE number < (SELECT version FROM analyses WHERE id = versions.analysis_id)"
    )


def _create_pending_purges(connection: sa.Connection) -> None:
    """An earlier `forget` may have left bytes behind, so a database that had one is purged again."""
    pending_purges = op.create_table(
        "pending_purges",
        sa.Column("id", ID, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_pending_purges"),
        sqlite_autoincrement=True,
    )
    if connection.scalar(sa.text("SELECT count(*) FROM networks WHERE forgotten > 0")):
        connection.execute(pending_purges.insert(), {"created_at": datetime.now(UTC)})


def _remove_id_suffixes(connection: sa.Connection) -> None:
    """Each recipient after the first had a numbered id of its own. Now they share their message's id."""
    pattern = {"pattern": f"%{ID_SUFFIX_SEPARATOR}%"}
    find_networks = sa.text("SELECT DISTINCT network_id FROM interaction_ids WHERE id LIKE :pattern")
    for network_id in connection.scalars(find_networks, pattern).all():
        for chunk_id in _list_chunk_ids(connection, network_id, "true"):
            rows = _load_chunk(connection, chunk_id)
            if "id" in rows.columns:
                rows = rows.with_columns(pl.col("id").str.split(ID_SUFFIX_SEPARATOR).list.first())
                data = rows.write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest())
                connection.execute(
                    sa.text("UPDATE interaction_chunks SET data = :data WHERE id = :id"),
                    {"id": chunk_id, "data": data.getvalue()},
                )
    find_position = "strpos" if connection.dialect.name == "postgresql" else "instr"
    connection.execute(
        sa.text(
            "INSERT INTO interaction_ids (network_id, id, batch) "
            f"SELECT network_id, substr(id, 1, {find_position}(id, :separator) - 1), batch "
            "FROM interaction_ids WHERE id LIKE :pattern ON CONFLICT DO NOTHING"
        ),
        pattern | {"separator": ID_SUFFIX_SEPARATOR},
    )
    connection.execute(sa.text("DELETE FROM interaction_ids WHERE id LIKE :pattern"), pattern)


def _list_chunk_ids(connection: sa.Connection, network_id: int, condition: str) -> list[int]:
    query = sa.text(f"SELECT id FROM interaction_chunks WHERE network_id = :network AND {condition}")
    return list(connection.scalars(query, {"network": network_id}))


def _load_chunk(connection: sa.Connection, chunk_id: int) -> pl.DataFrame:
    query = sa.text("SELECT data FROM interaction_chunks WHERE id = :id")
    return pl.read_ipc_stream(connection.execute(query, {"id": chunk_id}).scalar_one())


def _pack_bits(bits: np.ndarray) -> bytes:
    """Return the record {"bits": bits}: the length of a JSON header, the header, and an LZ4 block."""
    block = lz4.block.compress(bits.tobytes())
    header = json.dumps([["bits", bits.dtype.str, bits.shape, len(block)]]).encode()
    return len(header).to_bytes(4, "little") + header + block
