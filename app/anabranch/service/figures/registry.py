"""The registry of figures. A figure declares its options as a query does, and returns a `Renderer`."""

from collections.abc import Callable

from anabranch.plotting.svg import Figure, LinkResolver, draw_placeholder
from anabranch.service.registry import Operation

Renderer = Callable[[LinkResolver], Figure]
"""A closure over the data that was read, so that drawing needs no database."""


FIGURES: dict[str, Operation] = {}


def figure[Function: Callable[..., Renderer]](name: str) -> Callable[[Function], Function]:
    def register_function(function: Function) -> Function:
        FIGURES[name] = Operation(name, "figures", function, writes=False, tabular=False)
        return function

    return register_function


def create_blank_renderer(reason: str) -> Renderer:
    return lambda _: draw_placeholder(reason)
