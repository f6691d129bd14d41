"""The database schema and all SQL. Functions take a connection, and return typed records."""
