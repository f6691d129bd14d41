"""Validate a token or the server's secret, and store either in a cookie."""

import re
from secrets import compare_digest

from fastapi import Request, Response

from anabranch.service.tokens import find_token_scope
from anabranch.storage.database import Database
from anabranch.web.settings import Settings


def is_server_secret(settings: Settings, token: str) -> bool:
    return settings.uses_secret and compare_digest(token.encode(errors="replace"), settings.secret.encode())


def find_scope(database: Database, settings: Settings, token: str) -> str | None:
    """Return "read" or "write", or None if `token` is neither a valid token nor the secret."""
    return "write" if is_server_secret(settings, token) else find_token_scope(database, token)


def get_cookie_name(request: Request) -> str:
    """Return the token cookie's name.

    Browsers share cookies across ports, and two servers on one host have different secrets, so the name
    includes the port if the server uses a secret.
    """
    uses_secret = request.app.state.settings.uses_secret
    return f"anabranch_token_{request.scope['server'][1]}" if uses_secret else "anabranch_token"


def set_token_cookie(request: Request, response: Response, token: str) -> None:
    is_secure = "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
    response.set_cookie(get_cookie_name(request), token, httponly=True, samesite="lax", secure=is_secure)


def sanitize_redirect_url(url: str) -> str:
    """Return `url` if it is a path on this server, otherwise "/"."""
    return url if re.fullmatch(r"/(?![/\\])[!-~]*", url) else "/"
