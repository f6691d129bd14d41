"""Browser sessions: sign-in stores a token in an HttpOnly cookie, and sign-out deletes it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from anabranch.web.credentials import find_scope, get_cookie_name, sanitize_redirect_url, set_token_cookie
from anabranch.web.dependencies import Db
from anabranch.web.rendering import render_response

router = APIRouter(include_in_schema=False)


@router.post("/sign-in")
def sign_in(
    database: Db, request: Request, token: Annotated[str, Form()], then: Annotated[str, Form()] = "/"
) -> Response:
    return_url = sanitize_redirect_url(then)
    if find_scope(database, request.app.state.settings, token.strip()) is None:
        return render_response(
            "sign_in.html", 401, message="The token is unknown or revoked.", return_url=return_url
        )
    response = RedirectResponse(return_url, 303)
    set_token_cookie(request, response, token.strip())
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/", 303, {"clear-site-data": '"cache", "storage"'})
    response.delete_cookie(get_cookie_name(request))
    return response
