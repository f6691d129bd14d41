"""`export`, `table`, `graph`, `report` and `figure`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from anabranch.errors import BadInputError
from anabranch.operations.results import ActionResult
from anabranch.options import Interface, Option, OptionGroup, Spec
from anabranch.service.context import Context
from anabranch.service.options import EXPORT_FORMATS, TABLE_NAMES, NetworkName, VersionOptions
from anabranch.service.registry import action
from anabranch.service.view import StepSelection, View
from anabranch.storage.database import Database

if TYPE_CHECKING:
    from networkx import DiGraph
    from polars import DataFrame

    from anabranch.plotting.svg import Figure
    from anabranch.writers.destination import Destination

TableName = Annotated[str, Spec("The table.", choices=TABLE_NAMES)]
OnlyStep = Annotated[int | None, "Only this step; a negative one counts from the end."]
OnlyAt = Annotated[str | None, Spec("Only the step that contains this time.", "TIME")]


@action("export", "data", writes=False, python_positional=["out", "what"])
def export_result(
    context: Context,
    network: NetworkName,
    *,
    out: Annotated[Destination, Spec("The file to write; - is standard output.", "FILE")] = "-",
    what: TableName = "memberships",
    format: Annotated[
        str | None, Spec(f"One of {', '.join(EXPORT_FORMATS)}; by default the suffix of the file.", "FORMAT")
    ] = None,
    step: OnlyStep = None,
    at: OnlyAt = None,
    selection: VersionOptions,
) -> ActionResult:
    """Write a result as a table, or as a graph for Gephi.

    Example: anabranch export chat --what events --out events.csv
    """
    from anabranch.service.export import export_file

    result = export_file(
        context.open_database(), network, out, what, format=format, step=step, at=at, **asdict(selection)
    )
    context.write_lines(*result.format_lines(), to_stderr=out == "-")
    return ActionResult(network, export=result)


@action("table", "data", writes=False, interfaces=[Interface.PYTHON])
def read_table(
    database: Database,
    network: NetworkName,
    what: TableName = "memberships",
    *,
    step: OnlyStep = None,
    at: OnlyAt = None,
    selection: VersionOptions,
) -> DataFrame:
    """Return a whole table, as `export` would write it."""
    from anabranch.service.export import export_frame

    return export_frame(database, network, what, step=step, at=at, **asdict(selection))


@action("graph", "data", writes=False, interfaces=[Interface.PYTHON], python_positional=["step"])
def read_graph(view: View, *, selection: StepSelection) -> DiGraph:
    """Return one step as a NetworkX graph. Arcs have a `weight`.

    Nodes have their strongest `community`, its `label` and their `strength`, and all their `communities`.
    """
    from anabranch.service.networkx_graph import build_networkx_graph

    return build_networkx_graph(view, selection.step)


@action("report", "visualization", writes=False, python_positional=["out"])
def write_report_file(
    context: Context,
    network: NetworkName,
    *,
    out: Annotated[Destination, Spec("The file to write.", "FILE")] = "report.html",
    all_nodes: Annotated[bool, "Let readers look up every node, not only those shown."] = False,
    selection: VersionOptions,
) -> Path:
    """Write a network's history as one self-contained HTML file.

    Example: anabranch report chat --out chat.html
    """
    from anabranch.report.html_report import write_report

    message = write_report(context.open_database(), network, out, **asdict(selection), all_nodes=all_nodes)
    context.write_lines(message, to_stderr=out == "-")
    return Path(str(out))


def _list_figure_options() -> list[Option]:
    """Return the union of all figures' options. The selected figure applies its own defaults."""
    from anabranch.service.figures import FIGURES

    options = {option.name: option for figure in reversed(FIGURES.values()) for option in figure.arguments}
    del options["network"]
    return [option._replace(default=None, required=False, positional=False) for option in options.values()]


@action("figure", "visualization", writes=False, interfaces=[Interface.CLI, Interface.PYTHON])
def create_figure(
    context: Context,
    network: NetworkName,
    name: Annotated[
        str,
        Spec("story, timeline, size, network, matrix, dendrogram, curve, overlaps or blockmodel.", "FIGURE"),
    ] = "story",
    *,
    out: Annotated[
        str | None, Spec("The file to write; by default FIGURE.svg.", "FILE", interfaces=[Interface.CLI])
    ] = None,
    figure_options: Annotated[dict[str, Any], OptionGroup(_list_figure_options)],
) -> Figure:
    """Draw one of the explorer's figures as SVG.

    Example: anabranch figure chat --community 3 --out merge.svg
    """
    from anabranch.service.figures import draw_figure

    path = Path(out or f"{name}.svg")
    if out and path.suffix.lower() != ".svg":
        raise BadInputError(f"Figures are SVG, so {out} should end in .svg.")
    arguments = {key: value for key, value in figure_options.items() if value is not None}
    figure = draw_figure(context.open_database(), network, name, **arguments)
    if context.interface is Interface.CLI:
        figure.save(path)
        context.write_lines(f"Wrote the figure to {path}.")
    return figure
