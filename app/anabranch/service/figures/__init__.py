"""Draw the figures of an analysis by name."""

from typing import Any

from anabranch.errors import BadInputError
from anabranch.plotting.svg import Figure, LinkResolver, resolve_no_link
from anabranch.service.context import Context
from anabranch.service.figures import history, step
from anabranch.service.figures.registry import FIGURES
from anabranch.service.registry import Operation
from anabranch.service.view import View
from anabranch.storage.database import Database

__all__ = ["FIGURES", "draw_figure", "draw_figure_in_view", "history", "step"]


def draw_figure(database: Database, network: str, name: str = "story", /, **arguments: Any) -> Figure:
    return _get_figure(name).invoke(Context(database), arguments | {"network": network})(resolve_no_link)


def draw_figure_in_view(view: View, name: str, links: LinkResolver, /, **arguments: Any) -> Figure:
    return _get_figure(name).invoke_in_view(view, arguments)(links)


def _get_figure(name: str) -> Operation:
    if name not in FIGURES:
        raise BadInputError(f"There is no figure called {name!r}. Choose from: {', '.join(FIGURES)}.")
    return FIGURES[name]
