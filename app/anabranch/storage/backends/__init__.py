"""Dialect-specific code. The modules `sqlite` and `postgresql` implement `base.Backend`."""

from functools import cache

from anabranch.errors import AnabranchError
from anabranch.storage.backends import sqlite
from anabranch.storage.backends.base import Backend


@cache
def get_backend(dialect_name: str) -> Backend:
    """Return the backend for an SQLAlchemy dialect. The optional psycopg is imported only if needed."""
    if dialect_name == "sqlite":
        return sqlite
    try:
        from anabranch.storage.backends import postgresql
    except ImportError:
        raise AnabranchError(
            "PostgreSQL needs Anabranch's `server` extra: pip install '.[server]'."
        ) from None
    return postgresql
