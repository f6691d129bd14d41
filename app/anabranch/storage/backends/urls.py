"""Parse a database URL. No error message includes it, because it may contain a password."""

import re
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from anabranch.errors import BadInputError

_ADVICE = "Give a file's path, sqlite:///PATH or postgresql://USER@HOST/NAME."
_CONNECTION_STRING = re.compile(
    r"(?:^|[\s;?&])(?:host|hostaddr|port|dbname|user|password|service|server|uid|pwd)\s*="  # key=value pairs
    r"|^\s*postgres(?:ql)?(?:\+\w+)?(?::|//)"  # a URL with a mistyped scheme
    r"|:[^/\\]+@",  # USER:PASSWORD@HOST with no scheme
    re.IGNORECASE,
)
# The password ends at the last @ before the query, so it may contain unescaped ones.
_URL_PASSWORD = re.compile(r"^([\w+]+://[^:/]*:)(.*?)(@[^@/?]*(?:/[^@?]*)?(?:\?\w+=.*)?)$", re.DOTALL)


def parse_database_url(text: str) -> sa.URL:
    """Return the URL for a path, an SQLite URL or a PostgreSQL URL."""
    if "://" not in text:
        if _CONNECTION_STRING.search(text):
            raise BadInputError(f"The database's address is neither a file's path nor a URL. {_ADVICE}")
        url = sa.URL.create("sqlite", database=text)
    else:
        try:
            url = sa.make_url(_URL_PASSWORD.sub(_escape_password, text))
        except sa.exc.ArgumentError, ValueError:
            raise BadInputError(f"The database's URL cannot be read. {_ADVICE}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}":
            raise BadInputError("The database's URL is ambiguous. Write each @ in the password as %40.")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise BadInputError(f"Anabranch needs an SQLite file or a PostgreSQL database. {_ADVICE}")
    return url.set(database=str(Path(str(url.database)).expanduser().absolute()))


def _escape_password(match: re.Match[str]) -> str:
    prefix, password, suffix = match.groups()
    return prefix + quote(password, safe="%") + suffix
