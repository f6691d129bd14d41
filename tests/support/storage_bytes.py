"""Search a database's own files for text."""

from pathlib import Path

from anabranch.storage.purging import LABEL_TABLES

_RELATION_FILES = """
    SELECT current_setting('data_directory') || '/' || pg_relation_filepath(oid) FROM pg_class
    WHERE (relname = ANY(%(tables)s) AND relkind = 'r')
       OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid::regclass::text = ANY(%(tables)s))
"""


def contains_text(database, text):
    """On PostgreSQL, this searches pg_stats, and the files of the statistics and the tables with labels."""
    if database.is_sqlite:
        path = Path(str(database))
        return any(text.encode() in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    with database.read() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        statistics = connection.exec_driver_sql("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'")
        if any(text in row for row in statistics.scalars().all()):
            return True
        paths = connection.exec_driver_sql(_RELATION_FILES, {"tables": [*LABEL_TABLES, "pg_statistic"]})
        return any(text.encode() in Path(path).read_bytes() for path in paths.scalars().all())


def collect_statistics(database):
    """Do what PostgreSQL's autovacuum does sooner or later."""
    if not database.is_sqlite:
        with database.write() as connection:
            connection.exec_driver_sql("ANALYZE")
