"""`ingest`, `attributes` and `generate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from anabranch.errors import BadInputError
from anabranch.generating.recipe import Recipe
from anabranch.operations.results import ActionResult
from anabranch.options import LOCAL_INTERFACES, Interface, OptionGroup, Spec
from anabranch.readers.options import ATTRIBUTE_OPTIONS, READ_OPTIONS, ReadOptions
from anabranch.service.context import Context
from anabranch.service.options import NetworkName
from anabranch.service.registry import action

if TYPE_CHECKING:
    from anabranch.readers.sources.inputs import Inputs

INPUTS = Spec(
    "The input files; - is standard input. Python also takes data frames, graphs and lists.", "FILE..."
)
_ATTRIBUTE_READING = OptionGroup(lambda: [each for each in READ_OPTIONS if each.name in ATTRIBUTE_OPTIONS])


@action("ingest", "data")
def ingest_data(
    context: Context,
    network: NetworkName,
    data: Annotated[Inputs, INPUTS],
    *,
    append: Annotated[
        bool | None, "Store rows again that an earlier batch contained. By default on only over HTTP."
    ] = None,
    request_key: Annotated[
        str | None, Spec("A second request with this key stores nothing.", "KEY", interfaces=LOCAL_INTERFACES)
    ] = None,
    dry_run: Annotated[
        bool, Spec("Report how the input is read, and store nothing.", interfaces=LOCAL_INTERFACES)
    ] = False,
    read_options: ReadOptions,
) -> ActionResult:
    """Add interactions to a network, as one batch.

    The network is created if necessary. If a row is invalid, nothing is stored.

    Example: anabranch ingest chat january.csv february.csv.gz
    """
    from anabranch.service.ingestion.batches import ingest_batch, preview_input

    if dry_run:
        summary = preview_input(data, read_options, context.report_row_count)
        context.write_lines(*summary.format_lines(), "Nothing was stored.")
        return ActionResult(network)
    ingestion = ingest_batch(
        context.open_database(create=True),
        network,
        data,
        read_options,
        append=append,
        request_key=request_key,
        feed=context.interface is Interface.HTTP,
        progress=context.report_row_count,
    )
    context.write_lines(*ingestion.format_lines())
    return ActionResult(network, ingestion)


@action("attributes", "data")
def store_attributes(
    context: Context,
    network: NetworkName,
    data: Annotated[Inputs | None, INPUTS] = None,
    *,
    node: Annotated[str | None, Spec("The column with the node's label.", "COLUMN")] = None,
    names: Annotated[Sequence[str], Spec("The names of the attributes, in order.", "A,B")] = (),
    read_options: Annotated[ReadOptions, _ATTRIBUTE_READING],
) -> ActionResult:
    """Store node attributes, such as a team; with no input, list the stored attributes.

    The input has one row for each node. With a time column, each value holds from its time on.

    Example: anabranch attributes school pupils.txt --names class,gender
    """
    from anabranch.service.ingestion.attributes import add_attributes, list_attributes

    database = context.open_database()
    if data is None:
        lines = [
            "{attribute}: {values:,} different values for {nodes:,} nodes".format(**summary)
            + (", changing over time" if summary["changes"] else "")
            for summary in list_attributes(database, network)
        ]
        context.write_lines(*lines or [f"{network} has no node attributes. Name a file to add some."])
        return ActionResult(network)
    if context.interface is Interface.CLI:
        names = [name.strip() for text in names for name in text.split(",")]
    result = add_attributes(database, network, data, read_options, node=node, names=list(names) or None)
    context.write_lines(*result.format_lines())
    return ActionResult(network, attributes=result)


@action("generate", "data", interfaces=[Interface.CLI])
def generate_network(
    context: Context, directory: Annotated[str, "The output directory."], *, recipe: Recipe
) -> None:
    """Generate a synthetic network with known communities and events.

    Writes interactions.csv, truth.csv and events.csv. Each step is one day.

    Example: anabranch generate planted --nodes 2000 --upheaval 0.1
    """
    from anabranch.generating import planted, tables

    interactions, truth, events = paths = tables.list_table_paths(Path(directory))
    if existing_path := next((path for path in paths if path.exists()), None):
        raise BadInputError(
            f"{existing_path} exists, and would be overwritten. Remove it, or name another directory."
        )
    row_count = tables.write_tables(planted.planted(recipe), Path(directory))
    context.write_lines(
        f"Wrote {row_count:,} interactions to {interactions}, and the answers to {truth} and {events}.",
        f"Next: anabranch run {interactions} --window 1d",
    )
