"""Access tokens for the HTTP API. Only their digests are stored."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from anabranch.storage.schema.access import tokens
from anabranch.storage.schema.columns import get_utc_now


class Token(NamedTuple):
    name: str
    scope: str
    created_at: datetime
    revoked_at: datetime | None


_IS_ACTIVE = tokens.c.revoked_at.is_(None)
_SCOPE = sa.select(tokens.c.scope).where(tokens.c.digest == sa.bindparam("digest"), _IS_ACTIVE)


def add_token(connection: sa.Connection, name: str, digest: str, scope: str) -> None:
    connection.execute(tokens.insert().values(name=name, digest=digest, scope=scope))


def find_token_scope(connection: sa.Connection, digest: str) -> str | None:
    """Return None if the token is unknown or revoked."""
    return connection.scalar(_SCOPE, {"digest": digest})


def list_tokens(connection: sa.Connection) -> list[Token]:
    query = sa.select(*tokens.c[Token._fields]).order_by(tokens.c.id)
    return [Token(*row) for row in connection.execute(query)]


def revoke_token(connection: sa.Connection, name: str) -> bool:
    """Return whether an active token called `name` existed."""
    update = tokens.update().where(tokens.c.name == name, _IS_ACTIVE).values(revoked_at=get_utc_now())
    return connection.execute(update).rowcount > 0
