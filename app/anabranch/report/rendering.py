"""The Jinja environment and its filters. Every value is escaped unless it is marked as markup."""

import math
from datetime import datetime
from typing import Any

import jinja2

from anabranch.formatting import format_count
from anabranch.plotting.svg import get_color


def create_environment(*packages: str) -> jinja2.Environment:
    """Return an environment that searches the `templates` directories of `packages` in order."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"format_cell": format_cell, "get_color": get_color, "format_count": format_count}
    return environment


def format_cell(value: Any) -> str:
    """Return the text of a table cell that holds `value`."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.2f}"
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, dict):
        return "; ".join(f"{name.replace('_', ' ')}: {format_cell(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(format_cell, value))
    return "" if value is None else str(value)


report_environment = create_environment("anabranch.report")
