"""Render the client's signatures for type checkers. `python -m tests.support.client_stub` writes the file."""

from inspect import Parameter
from pathlib import Path
from typing import get_args

from anabranch.client import operations
from anabranch.operations import load_catalog
from anabranch.options import Interface

PATH = Path(operations.__file__).with_suffix(".pyi")
HEADER = """# Written by `python -m tests.support.client_stub`.
# fmt: off
# ruff: noqa: E501
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from networkx import DiGraph
from polars import DataFrame

from anabranch.client.frames import Frame, Outcome
from anabranch.plotting.svg import Figure

type _Text = str | int | float | date

class OperationMethods:
"""
TYPE_NAMES = {str: "_Text", list: "Sequence[str]"}
RETURN_TYPES = {"table": "DataFrame", "graph": "DiGraph[str]", "figure": "Figure", "report": "Path"}


def render_stub():
    return HEADER + "".join(map(render_method, load_catalog(Interface.PYTHON).values()))


def render_method(operation):
    _, *parameters = operations.build_signature(operation).parameters.values()
    texts = list(map(render_parameter, parameters))
    texts.insert(sum(each.kind == Parameter.POSITIONAL_OR_KEYWORD for each in parameters), "*")
    texts = [] if texts == ["*"] else texts
    return_type = "Frame" if operation.tabular else RETURN_TYPES.get(operation.name, "Outcome")
    return (
        f"    def {operation.name.replace('-', '_')}({', '.join(['self', *texts])}) -> {return_type}: ...\n"
    )


def render_parameter(parameter):
    if parameter.kind == Parameter.VAR_KEYWORD:
        return f"**{parameter.name}: object"
    value_type, *_ = get_args(parameter.annotation) or [parameter.annotation]
    suffix = "" if parameter.default is parameter.empty else " | None = ..."
    return f"{parameter.name}: {TYPE_NAMES.get(value_type, value_type.__name__)}{suffix}"


if __name__ == "__main__":
    PATH.write_text(render_stub())
