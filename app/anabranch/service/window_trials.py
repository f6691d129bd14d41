"""Run a method in memory at several window widths, and measure how well it predicts new edges."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.errors import BadInputError
from anabranch.jobs.windowed_network import WindowedNetwork
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.metrics.modularity import compute_primary_labels
from anabranch.metrics.prediction import score_prediction
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.window_selection import list_candidate_widths
from anabranch.snapshots.windows import Windowing
from anabranch.storage import networks
from anabranch.storage.database import Database
from anabranch.storage.interactions import range_scans

MIN_STEP_COUNT, MAX_STEP_COUNT = 3, 400
MAX_INTERACTION_COUNT = 3_000_000
"""A trial reads no further steps after this many interactions, provided that it has two snapshots."""


class WindowTrial(NamedTuple):
    """One row of the `windows` query, in column order."""

    width: str
    step_count: int
    snapshot_count: int
    mean_node_count: float
    mean_community_count: float
    assigned_fraction: float
    new_edge_count: int
    lift: float | None
    """Observed / expected new intra-community edges."""
    gain: float
    """(Observed - expected) new intra-community edges / all new edges between nodes active in both steps."""


def iter_window_trials(
    database: Database, network: str, method: str, widths: list[str], timezone: str
) -> Iterator[WindowTrial]:
    """Yield a trial for each of `widths` or, if it is empty, for candidates that suit the time span."""
    with database.read() as connection:
        record = networks.get_network(connection, network)
        span = range_scans.find_time_span(connection, record.id)
    if span is None or span[0] == span[1] or record.time_kind is None:
        raise BadInputError(
            f"{network} has no interactions at different times, so there are no windows to try."
        )
    for width in widths or list_candidate_widths(record.time_kind, *span):
        windowing = Windowing.from_options(record.time_kind, width, timezone=timezone)
        first, last = map(windowing.get_step, span)
        if widths or MIN_STEP_COUNT <= last + 1 - first <= MAX_STEP_COUNT:
            with database.read() as connection:
                snapshots = _build_snapshots(connection, WindowedNetwork(record.id, windowing), first, last)
            yield _run_trial(windowing.width, last + 1 - first, snapshots, method)


def _build_snapshots(
    connection: sa.Connection, windowed_network: WindowedNetwork, first: int, last: int
) -> list[Snapshot]:
    snapshots: list[Snapshot] = []
    interaction_count, step = 0, windowed_network.find_next_nonempty_step(connection, first, last)
    while step is not None:
        if len(snapshots) >= (MAX_STEP_COUNT if interaction_count < MAX_INTERACTION_COUNT else 2):
            break
        if result := windowed_network.build_snapshot(connection, step):
            snapshots.append(result[0])
            interaction_count += result[1]
        step = windowed_network.find_next_nonempty_step(connection, step + 1, last)
    return snapshots


def _run_trial(width: str, step_count: int, snapshots: list[Snapshot], method: str) -> WindowTrial:
    results = detect_series(registry.load_method(method), snapshots, registry.parse_parameters(method, {}))
    step_labels = [
        compute_primary_labels(result.memberships, len(snapshot.nodes))
        for result, snapshot in zip(results, snapshots, strict=True)
    ]
    score_sums, total_edge_count = np.zeros(3), 0
    for (before, after), labels in zip(pairwise(snapshots), step_labels, strict=False):
        score_sums += score_prediction(before, labels, after)
        total_edge_count += score_prediction(before, np.zeros_like(labels), after).ties
    new_edge_count, internal_count, expected_count = score_sums.tolist()
    return WindowTrial(
        width,
        step_count,
        len(snapshots),
        mean_node_count=float(np.mean([len(labels) for labels in step_labels])),
        mean_community_count=float(np.mean([len(np.unique(labels[labels >= 0])) for labels in step_labels])),
        assigned_fraction=float(np.mean(np.concatenate(step_labels) >= 0)),
        new_edge_count=int(new_edge_count),
        lift=internal_count / expected_count if expected_count else None,
        gain=(internal_count - expected_count) / max(total_edge_count, 1),
    )
