"""Commands that rename or remove stored data."""

from typing import Annotated

from anabranch.errors import AnabranchError
from anabranch.jobs import scheduler
from anabranch.service.queries.jobs import JOB_COLUMNS, DetachOption, build_job_table
from anabranch.service.queries.networks import NetworkArgument
from anabranch.service.registry import Table, command
from anabranch.storage.database import Database


@command("retract", "data")
def run_retract(
    database: Database, network: NetworkArgument, batch: Annotated[int, "The batch's number."]
) -> Table:
    """Take a batch back, as if it had never come.

    Rows that another batch also brought stay, and so do the versions that were made with it.
    """
    from anabranch.service.ingestion.networks import retract_batch

    result = retract_batch(database, network, batch)
    rows = [(result.batch, result.removed, result.kept)]
    return Table(("batch", "removed", "kept"), rows, result.format_lines())


@command("rename", "data")
def run_rename(
    database: Database, network: NetworkArgument, new_name: Annotated[str, "Its new name."]
) -> Table:
    """Rename a network. Its data, analyses, versions and jobs stay as they are."""
    from anabranch.service.ingestion.networks import rename_network

    rename_network(database, network, new_name)
    return Table(("network",), [(new_name,)], [f"Renamed {network} to {new_name}."])


@command("delete", "data")
def run_delete(
    database: Database,
    network: NetworkArgument,
    *,
    analysis: Annotated[str | None, "Delete only this analysis, and keep the interactions."] = None,
    yes: Annotated[bool, "Delete without asking. If false, only say what would be deleted."] = True,
) -> Table:
    """Delete a network with all its data, or one of its analyses, with every version. It cannot be undone."""
    from anabranch.service.erasure import deletion

    if yes:
        extent, notes = deletion.delete_data(database, network, analysis)
    else:
        extent = deletion.measure_extent(database, network, analysis)
        notes = [f"This would delete {extent}."]
    columns = ("network", "analysis", "interactions", "versions", "pinned", "deleted")
    return Table(columns, [(*extent, yes)], notes)


@command("forget", "data")
def forget_node(
    database: Database,
    network: NetworkArgument,
    node: Annotated[str, "The label of the node to erase."],
    *,
    in_attributes: Annotated[
        str,
        "Attributes that refer to nodes, separated by commas. Needed only for a label as short as 17 or B.",
    ] = "",
    detach: DetachOption = False,
) -> Table:
    """Erase a person's label, attributes and interactions, and recompute without them. It cannot be undone.

    Later input that names the person is left out. Old versions keep a nameless node, with its communities and
    its share in the figures, until they are pruned. If the erasure is interrupted, the same command finishes
    it.
    """
    from anabranch.service.erasure import forget

    erasure = forget.forget_node(database, network, node, [name.strip() for name in in_attributes.split(",")])
    notes = [
        "Erased the label, the attributes and the interactions, and the ties in every stored snapshot.",
        "Old versions keep a nameless node with its communities. `prune` drops them.",
        *erasure.notes,
    ]
    for analysis, job in [] if detach else erasure.jobs:
        try:
            scheduler.wait_until_current(database, job)
        except AnabranchError as error:
            notes.append(f"{analysis.name} could not be recomputed. {error}")
    rows = [build_job_table(database, job.id).rows[0] for _, job in erasure.jobs]
    return Table(JOB_COLUMNS, rows, notes, {"other_networks": erasure.other_networks})
