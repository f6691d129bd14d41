"""Middleware that checks a request's host, origin, token and size before its body is read."""

from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anabranch.errors import AnabranchError
from anabranch.service.tokens import find_token_scope
from anabranch.storage.database import Database
from anabranch.web.credentials import (
    get_cookie_name,
    is_server_secret,
    sanitize_redirect_url,
    set_token_cookie,
)
from anabranch.web.error_responses import build_error_response, get_return_url
from anabranch.web.settings import API_PREFIX, MAX_FORM_BYTES, MAX_JSON_BYTES, Settings

PROBE_PATHS = ("/healthz", "/readyz")
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_PUBLIC_PATHS = ("/sign-in", "/sign-out", "/docs", f"{API_PREFIX}/openapi.json")
_SAFE_METHODS = ("GET", "HEAD")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_SECURITY_HEADERS = {
    "content-security-policy": CONTENT_SECURITY_POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class GuardMiddleware:
    def __init__(self, app: ASGIApp, database: Database, settings: Settings) -> None:
        self.app, self.database, self.settings = app, database, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PROBE_PATHS:
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # no-store keeps the Back button from showing a cached page after sign-out.
                headers.setdefault(
                    "cache-control", "no-cache" if scope["path"].startswith("/static/") else "no-store"
                )
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        query_token, request = _pop_query_token(scope), Request(scope)
        try:
            self._check_host(request)
            _check_origin(request)
            await self._check_token(request, query_token)
            _check_no_nul(request)
            app: ASGIApp = RequestBodyLimitMiddleware(self.app, self._check_body_size(request))
            is_page = request.method == "GET" and not scope["path"].startswith(API_PREFIX)
            if is_page and query_token and is_server_secret(self.settings, query_token):
                app = _exchange_secret_for_cookie(request, query_token)
        except (HTTPException, AnabranchError) as error:
            app = build_error_response(request, error)
        return await app(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> None:
        hostname = _parse_hostname(request.headers.get("host", ""))
        if not self.settings.is_allowed_host(hostname):
            raise HTTPException(
                400, f"This server does not answer to the Host {hostname!r}. See --allow-host."
            )
        # A reverse proxy on this host would make every remote request appear local.
        if self.settings.no_auth and any(header in request.headers for header in _PROXY_HEADERS):
            raise HTTPException(403, "Behind a proxy, this server needs tokens. Start it without --no-auth.")

    async def _check_token(self, request: Request, query_token: str | None) -> None:
        request.state.can_write = self.settings.no_auth
        path = request.scope["path"]
        if self.settings.no_auth or path in _PUBLIC_PATHS or path.startswith("/static/"):
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = (
            token.strip() if scheme.lower() == "bearer" else request.cookies.get(get_cookie_name(request), "")
        )
        if is_server_secret(self.settings, query_token or token):
            token_scope: str | None = "write"
        else:
            token_scope = await run_in_threadpool(find_token_scope, self.database, token) if token else None
        if token_scope is None:
            raise self._build_unauthorized_error(query_token or token)
        request.state.can_write = token_scope == "write"
        if request.method not in _SAFE_METHODS and token_scope != "write":
            raise HTTPException(403, "This token may only read. Use one made with --scope write.")

    def _build_unauthorized_error(self, token: str) -> HTTPException:
        cause = "The token is unknown or revoked." if token else "This server needs a token."
        advice = "`anabranch tokens create` makes one."
        if self.settings.uses_secret:
            advice = f"The address that `anabranch serve` printed has one. For a program, {advice}"
        return HTTPException(401, f"{cause} {advice}", {"www-authenticate": "Bearer"})

    def _check_body_size(self, request: Request) -> int:
        """Return the request's body limit in bytes. Raise HTTP 413 if its Content-Length exceeds it."""
        if not request.state.can_write:
            max_bytes = MAX_FORM_BYTES
        elif request.headers.get("content-type", "").startswith("multipart/form-data"):
            max_bytes = self.settings.largest_upload
        else:
            max_bytes = MAX_JSON_BYTES
        content_length = request.headers.get("content-length", "")
        if content_length.isdecimal() and int(content_length) > max_bytes:
            raise HTTPException(
                413, f"The body has more than the limit of {max_bytes:,} bytes. Send it in parts."
            )
        return max_bytes


def _pop_query_token(scope: Scope) -> str | None:
    """Remove and return the query's `token`, so that no route sees it and no link repeats it."""
    pairs = scope["query_string"].split(b"&")
    tokens = [pair.removeprefix(b"token=") for pair in pairs if pair.startswith(b"token=")]
    scope["query_string"] = b"&".join(pair for pair in pairs if not pair.startswith(b"token="))
    # A terminal may include the comma that follows the printed URL in the link.
    return tokens[-1].decode("latin-1").removesuffix(",") if tokens else None


def _exchange_secret_for_cookie(request: Request, secret: str) -> Response:
    response = RedirectResponse(sanitize_redirect_url(get_return_url(request)), 303)
    set_token_cookie(request, response, secret)
    return response


def _parse_hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _check_origin(request: Request) -> None:
    """Reject a cross-origin request, unless it is a top-level navigation with a safe method."""
    fetch_site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if request.method in _SAFE_METHODS and request.headers.get("sec-fetch-dest") == "document":
        return
    if fetch_site is not None:
        is_cross_origin = fetch_site not in ("same-origin", "none")
    else:
        is_cross_origin = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    if is_cross_origin:
        raise HTTPException(403, "Requests from the pages of another origin are refused.")


def _check_no_nul(request: Request) -> None:
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise HTTPException(400, "The address holds a NUL character, which no name can have.")
