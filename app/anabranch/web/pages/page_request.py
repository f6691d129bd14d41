"""A request for a network's page: the view that it selects, and URLs that preserve that selection."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from anabranch.options import MAX_NUMBER
from anabranch.report.template_context import TemplateContext
from anabranch.service.view import View, open_view
from anabranch.storage import analyses
from anabranch.storage.results import versions
from anabranch.web.credentials import get_cookie_name
from anabranch.web.dependencies import Db
from anabranch.web.rendering import render_response
from anabranch.web.settings import API_PREFIX

MAX_MENU_VERSIONS = 12

OptionalInteger = Annotated[int | None, Query(ge=-MAX_NUMBER, le=MAX_NUMBER)]


def render_page(request: Request, template: str, /, **variables: Any) -> HTMLResponse:
    shared_variables = {
        "is_signed_in": get_cookie_name(request) in request.cookies,
        "can_write": request.state.can_write,
        "build_network_url": build_network_url,
    }
    return render_response(template, **shared_variables, **variables)


def build_network_url(network: str, path: str = "", /, **query: Any) -> str:
    query_string = urlencode({name: value for name, value in query.items() if value is not None})
    return f"/networks/{quote(network, '')}{path}{'?' * bool(query_string)}{query_string}"


@dataclass(frozen=True)
class PageRequest:
    request: Request
    database: Db
    network: str
    analysis: str | None = None
    version: OptionalInteger = None

    @contextmanager
    def open_context(self) -> Iterator[PageContext]:
        with open_view(self.database, self.network, self.analysis, self.version) as view:
            yield PageContext(self.request, view, self.version)


class PageContext:
    def __init__(self, request: Request, view: View, version: int | None) -> None:
        self.request, self.view = request, view
        # Community ids are specific to an analysis, so links name it even if it is the default.
        self.view_parameters = {"analysis": view.analysis.name, "version": version}

    def build_url(self, path: str = "", /, **query: Any) -> str:
        return build_network_url(self.view.network.name, path, **self.view_parameters | query)

    def build_api_url(self, path: str, /, **query: Any) -> str:
        return API_PREFIX + self.build_url(path, **query)

    def build_current_url(self, **overrides: Any) -> str:
        """Return the URL of the current page with `overrides` applied to its query parameters."""
        query = self.view_parameters | dict(self.request.query_params) | overrides
        return self.build_url(
            quote(self.request.scope["path"].removeprefix(f"/networks/{self.view.network.name}")), **query
        )

    def resolve_link(self, kind: str, key: Any) -> str:
        if kind == "version":
            return self.build_url(version=key)
        if kind == "node":
            return self.build_url("/node", node=key)
        return self.build_url(f"/{'communities' if kind == 'community' else 'steps'}/{key}")

    def render_page(self, template: str, /, **variables: Any) -> HTMLResponse:
        view = self.view
        menus = {
            "analyses": [
                analysis.name
                for analysis in analyses.list_analyses(view.connection, view.network.id)
                if analysis.version
            ],
            "versions": versions.list_latest_versions(
                view.connection, view.analysis.id, MAX_MENU_VERSIONS, view.analysis.version
            ),
        }
        return render_page(
            self.request,
            template,
            context=TemplateContext(view, self.resolve_link),
            page=self,
            **menus,
            **variables,
        )


PageRequestDependency = Annotated[PageRequest, Depends()]
