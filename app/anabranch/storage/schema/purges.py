"""Deletions whose bytes may still be in the database's files."""

from anabranch.storage.schema.columns import define_autoincrement_table, define_created_at_column

pending_purges = define_autoincrement_table("pending_purges", define_created_at_column())
