from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage import networks
from anabranch.storage.database import open_database
from anabranch.storage.interactions import nodes

ROWS_READ_SQL = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'nodes'"


def test_lookup_uses_index_when_statistics_are_stale(postgresql):
    pairs = [{"source": f"user{index}", "target": f"user{10_000 + index}"} for index in range(10_000)]
    with open_database(postgresql.create_database()) as database:
        ingest_batch(database, "old", pairs)
        with database.write() as connection:
            connection.exec_driver_sql("ALTER TABLE nodes SET (autovacuum_enabled = false)")
            connection.exec_driver_sql("ANALYZE nodes")
        ingest_batch(database, "new", pairs)
        with database.read() as connection:
            network_id = networks.get_network(connection, "new").id
            initial_row_count = connection.exec_driver_sql(ROWS_READ_SQL).scalar()
            labels = nodes.list_labels(connection, network_id, range(20))
            assert [nodes.find_node_id(connection, network_id, label) for label in labels] == list(range(20))
            assert connection.exec_driver_sql(ROWS_READ_SQL).scalar() - initial_row_count < 100
