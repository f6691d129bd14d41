"""Create, list, revoke and look up the tokens of the HTTP API."""

import hashlib
import secrets
from typing import Any

from anabranch.errors import BadInputError, NotFoundError
from anabranch.storage import tokens
from anabranch.storage.database import Database

SCOPES = ("read", "write")
MAX_NAME_LENGTH = 100


def create_token(database: Database, name: str, scope: str = "read") -> str:
    """Return a new token. Only its hash is stored. The scope `write` includes `read`."""
    if scope not in SCOPES:
        raise BadInputError(f"A token's scope is read or write, not {scope!r}.")
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise BadInputError(f"A token's name has 1 to {MAX_NAME_LENGTH} printable characters.")
    token = f"anabranch_{secrets.token_urlsafe(32)}"
    with database.write() as connection:
        if any(row.name == name and not row.revoked_at for row in tokens.list_tokens(connection)):
            raise BadInputError(f"There is a token called {name!r} already. Revoke it, or take another name.")
        tokens.add_token(connection, name, _hash_token(token), scope)
    return token


def list_tokens(database: Database) -> list[dict[str, Any]]:
    with database.read() as connection:
        return [
            {"name": row.name, "scope": row.scope, "created": row.created_at, "revoked": row.revoked_at}
            for row in tokens.list_tokens(connection)
        ]


def revoke_token(database: Database, name: str) -> None:
    with database.write() as connection:
        if not (name.isprintable() and tokens.revoke_token(connection, name)):
            raise NotFoundError(f"No token in use is called {name!r}. `anabranch tokens list` shows them.")


def find_token_scope(database: Database, token: str) -> str | None:
    """The result is not cached, so that a revocation takes effect at once."""
    with database.read() as connection:
        return tokens.find_token_scope(connection, _hash_token(token))


def _hash_token(token: str) -> str:
    """A token is 256 random bits, so a slow, salted hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
