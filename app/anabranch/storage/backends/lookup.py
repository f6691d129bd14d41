"""Look up many keys in one statement, regardless of the limit on bound parameters."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from anabranch.storage.backends import get_backend

MAX_KEYS_PER_QUERY = 50_000


def lookup_values(
    connection: sa.Connection,
    value_column: sa.Column[Any],
    key_column: sa.Column[Any],
    network_id: int,
    keys: Sequence[Any],
) -> list[Any]:
    """Return `value_column` of the network's row for each of `keys` in `key_column`, or None if absent."""
    statement = _build_statement(
        connection.dialect.name,
        value_column.table.name,
        value_column.name,
        key_column.name,
        isinstance(key_column.type, sa.Integer),
    )
    values = []
    for start in range(0, len(keys), MAX_KEYS_PER_QUERY):
        keys_json = json.dumps(keys[start : start + MAX_KEYS_PER_QUERY], ensure_ascii=False)
        result = connection.execute(statement, {"network": network_id, "keys": keys_json})
        values += json.loads(result.scalar_one())
    return values


@cache
def _build_statement(
    dialect_name: str, table_name: str, value_name: str, key_name: str, is_integer_key: bool
) -> sa.TextClause:
    """Use a subquery for each key, so that the planner chooses an index however stale its statistics are.

    The network id is in a subquery too. PostgreSQL estimates one row for a network that is newer than its
    statistics, and would then scan all of the network's rows for each key, through the smaller index.
    """
    condition = f"t.network_id = (SELECT :network) AND t.{key_name} = {{key}}"
    subquery = f"(SELECT t.{value_name} FROM {table_name} t WHERE {condition})"
    return sa.text(get_backend(dialect_name).build_lookup_sql(subquery, is_integer_key))
