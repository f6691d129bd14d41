"""Convert an exception to a status code and a message: JSON for API clients, HTML for browsers."""

import logging
from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from anabranch.cancellation import CancelledError
from anabranch.errors import AnabranchError, ConflictError, LimitError, NotFoundError
from anabranch.operations.spelling import spell_options
from anabranch.options import Interface
from anabranch.storage.database import UnavailableError
from anabranch.storage.purging import PurgeIncompleteError
from anabranch.web.rendering import render_response
from anabranch.web.settings import API_PREFIX

_STATUS_CODES = {
    NotFoundError: 404,
    ConflictError: 409,
    LimitError: 413,
    CancelledError: 503,
    PurgeIncompleteError: 503,
}
HANDLED_EXCEPTIONS = (AnabranchError, HTTPException, RequestValidationError)

log = logging.getLogger(__name__)


class Failure(BaseModel):
    error: str


def build_error_response(request: Request, error: Exception) -> Response:
    status, message = _get_status_and_message(error)
    message = message.encode(errors="replace").decode()
    headers = getattr(error, "headers", None)
    if request.scope["path"].startswith(API_PREFIX) or "text/html" not in request.headers.get("accept", ""):
        return Response(to_json({"error": message}), status, headers, "application/json")
    if status == 401:
        response = render_response(
            "sign_in.html", status, message=message, return_url=get_return_url(request)
        )
    else:
        response = render_response("error.html", status, title=HTTPStatus(status).phrase, message=message)
    response.headers.update(headers or {})
    return response


def _get_status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        problems = [
            (".".join(map(str, detail["loc"][1:])) or detail["loc"][0], detail["msg"])
            for detail in error.errors()
        ]
        return 422, " ".join(f"{location}: {message}." for location, message in problems[:5])
    if isinstance(error, UnavailableError):  # Its message contains the database URL.
        log.warning("%s", error)
        return 503, "The database cannot be used just now. Try again shortly."
    if isinstance(error, AnabranchError):
        return _STATUS_CODES.get(type(error), 400), spell_options(str(error), Interface.HTTP)
    return 500, "Something failed in the server. Its log has the details."


def get_return_url(request: Request) -> str:
    """Return the URL to redirect to after sign-in."""
    if request.method != "GET":
        return "/"
    return (request.scope["raw_path"] + b"?" + request.scope["query_string"]).decode("latin-1").rstrip("?")
