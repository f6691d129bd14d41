"""Assemble the FastAPI application."""

from importlib.metadata import version
from typing import Any

from anyio import CapacityLimiter
from fastapi import APIRouter, FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from anabranch.storage.database import Database
from anabranch.web import monitoring, sessions
from anabranch.web.admission import CancelOnDisconnect, create_lanes
from anabranch.web.api import analyses, files, ingest
from anabranch.web.api.operations import create_operation_router
from anabranch.web.error_responses import HANDLED_EXCEPTIONS, Failure, build_error_response
from anabranch.web.guard import CONTENT_SECURITY_POLICY, GuardMiddleware
from anabranch.web.pages import history, home
from anabranch.web.rendering import render_response
from anabranch.web.settings import API_PREFIX, Settings

_DESCRIPTION = """Store interactions, find their communities, and ask about the communities' history.

A question's answer comes in pages. Pass its `version` back, so that all pages show the same one."""


def create_app(database: Database, settings: Settings) -> FastAPI:
    """Return the application. It executes no jobs: `server.run_server` starts the process that does."""
    app = FastAPI(
        title="Anabranch",
        version=version("anabranch"),
        description=_DESCRIPTION,
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Failure, "description": "A refusal, with its cause."}},
        redirect_slashes=False,
    )
    for exception_type in (*HANDLED_EXCEPTIONS, Exception):
        app.add_exception_handler(exception_type, build_error_response)
    app.state.database, app.state.metrics = database, monitoring.create_metrics_registry(database)
    app.state.settings, app.state.lanes = settings, create_lanes()
    app.state.probe_limiter = CapacityLimiter(2)
    for router in (create_operation_router(), ingest.router, analyses.router, files.router):
        app.include_router(router, prefix=API_PREFIX)
    for router in (monitoring.router, sessions.router, _create_docs_router(), home.router, history.router):
        app.include_router(router)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]), "static")
    static_files = StaticFiles(packages=[("anabranch.web", "static"), ("anabranch.report", "static")])
    app.mount("/static", static_files, "static")
    app.add_middleware(GuardMiddleware, database, settings)
    app.add_middleware(CancelOnDisconnect)  # Outside the guard, whose database reads can be cancelled.
    app.add_middleware(monitoring.TimingMiddleware, app.state.metrics)
    _add_security_scheme(app)
    return app


def _create_docs_router() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/docs", name="docs")
    def show_docs() -> HTMLResponse:
        # Swagger UI styles its elements inline.
        policy = CONTENT_SECURITY_POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
        response = render_response("docs.html")
        response.headers["content-security-policy"] = policy
        return response

    return router


def _add_security_scheme(app: FastAPI) -> None:
    """Add bearer tokens to the OpenAPI spec. FastAPI cannot infer them, because middleware checks them."""
    generate_base_spec = app.openapi

    def generate_spec() -> dict[str, Any]:
        spec = generate_base_spec()
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return spec | {"security": [{"token": []}, {}]}

    app.openapi = generate_spec  # type: ignore[method-assign]
