"""Assemble the input of a detection method for one step."""

import hashlib
from functools import partial

import numpy as np

from anabranch.errors import BadInputError
from anabranch.jobs.phases.context import JobContext
from anabranch.methods.contract import Step
from anabranch.snapshots.graph import Snapshot
from anabranch.storage.interactions import attributes
from anabranch.storage.results import steps
from anabranch.storage.schema.steps import detections


def build_method_input(context: JobContext, step: int, snapshot: Snapshot) -> Step:
    """Read the method's input, and end the read transaction so that it is not open while the method runs.

    Z(t-1) always comes from the database, so any worker can resume at any step.
    """
    connection = context.transaction.get_connection()
    previous_row = None
    if context.method.temporal:
        previous_row = steps.find_row_before(connection, detections, context.analysis.id, step)
    method_input = Step(
        snapshot,
        _derive_seed(context, step),
        previous=steps.read_state(connection, previous_row.id) if previous_row else None,
        earlier=partial(context.snapshots.iter_earlier_snapshots, step),
        attributes=_read_attribute_matrix(context, step, snapshot.nodes),
    )
    context.transaction.close()
    return method_input


def _derive_seed(context: JobContext, step: int) -> int:
    """Hash the analysis's seed with the window's boundary time, which earlier data cannot shift."""
    text = f"{context.analysis.settings.seed} {context.network.windowing.get_boundary(step)}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) >> 2


def _read_attribute_matrix(context: JobContext, step: int, node_ids: np.ndarray) -> np.ndarray | None:
    """Return a column for each name in the `attributes` parameter, at the end of `step`; NaN if missing."""
    if not (names := context.analysis.settings.parameters.get("attributes")):
        return None
    network = context.network
    scope = attributes.AttributeScope(
        context.transaction.get_connection(),
        network.network_id,
        context.plan.revision,
        network.windowing.time_kind,
    )
    columns = []
    for name in map(str.strip, names.split(",")):
        rows = attributes.get_values(scope, name, network.windowing.get_end(step) - 1)
        values, row_node_ids = rows["value"].cast(float, strict=False), rows["node_id"].to_numpy()
        if values.null_count():
            raise BadInputError(f"The attribute {name!r} holds text, and this method needs numbers.")
        column = np.full(max(node_ids.max(), row_node_ids.max(initial=0)) + 1, np.nan)
        column[row_node_ids] = values.to_numpy()
        columns.append(column[node_ids])
    return np.column_stack(columns)
