"""Render the explorer's templates, which may import and include those of the report."""

from typing import Any

from fastapi.responses import HTMLResponse

from anabranch.report.rendering import create_environment, report_environment

_environment = create_environment("anabranch.web", "anabranch.report")


def render_response(template: str, status_code: int = 200, /, **variables: Any) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(template).render(variables), status_code)


def precompile_templates() -> None:
    """Compile all templates, so that the first request does not have to."""
    for name in report_environment.list_templates():
        report_environment.get_template(name)
    for name in _environment.list_templates(filter_func=lambda name: not name.startswith("report")):
        _environment.get_template(name)
