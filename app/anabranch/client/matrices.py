"""Run any method on matrices or NetworkX graphs, with no database."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import polars as pl
from scipy import sparse

from anabranch.client.frames import Frame
from anabranch.errors import BadInputError
from anabranch.methods import registry
from anabranch.methods.series import detect_series
from anabranch.service.answers import Answer
from anabranch.snapshots.builder import build_snapshot
from anabranch.snapshots.graph import Snapshot
from anabranch.tracking.membership import NO_COMMUNITY
from anabranch.tracking.series import track_series


class DetectionResult(NamedTuple):
    memberships: pl.DataFrame
    """A row per step, active node and community."""
    events: pl.DataFrame
    labels: np.ndarray
    """The strongest community by step and node, or 0 for none."""
    nodes: list[Hashable]
    """The node of each column of `labels`."""


def detect(
    graphs: Any,
    method: str = registry.DEFAULT_METHOD,
    *,
    hindsight: bool = True,
    seed: int = 0,
    **parameters: object,
) -> DetectionResult:
    """Find the communities of one graph, or follow them through a list with a graph for each step.

    A graph is a square SciPy or NumPy matrix of weights, whose rows mean the same nodes at every step, or a
    NetworkX graph. Community ids persist from step to step.
    """
    loaded_method, settings = registry.load_method(method), registry.parse_parameters(method, parameters)
    is_single_graph = isinstance(graphs, nx.Graph) or getattr(graphs, "ndim", None) == 2
    matrices, nodes = _convert_to_matrices([graphs] if is_single_graph else list(graphs))
    snapshots = {
        step: snapshot
        for step, matrix in enumerate(matrices)
        if (snapshot := _convert_to_snapshot(matrix, step))
    }
    results = detect_series(loaded_method, list(snapshots.values()), settings, hindsight=hindsight, seed=seed)
    step_memberships = (
        (step, snapshot.nodes, result.memberships)
        for (step, snapshot), result in zip(snapshots.items(), results, strict=True)
    )
    frames, events = track_series(step_memberships, loaded_method.lasting_labels)

    labels = np.zeros((len(matrices), len(nodes)), np.int32)
    schema = pl.Schema({"step": pl.Int32, "node": pl.Int32, "community": pl.Int32, "strength": pl.Float32})
    tables = [pl.DataFrame(schema=schema)]
    for frame in frames:
        weakest_first = frame.membership_table.select_rows(
            np.argsort(frame.membership_table.strength, kind="stable")
        )
        labels[frame.step, weakest_first.node] = weakest_first.community
        tables.append(
            pl.DataFrame(
                [np.full(len(frame.membership_table.node), frame.step), *frame.membership_table],
                schema,
                orient="col",
            )
        )
    when_assigned = pl.when(pl.col("community") != NO_COMMUNITY)
    memberships = pl.concat(tables).with_columns(when_assigned.then(pl.col("community", "strength")))
    are_integers = all(type(node) is int for node in nodes)
    names = pl.Series("node", nodes if are_integers else list(map(str, nodes)))
    columns = (
        "step",
        "kind",
        "community",
        "before",
        "after",
        "sizes_before",
        "sizes_after",
        "confirmed",
        "evidence",
    )
    rows = [(*event[:3], *event.participants, event.confirmed, event.evidence) for event in events]
    return DetectionResult(
        memberships.with_columns(names.gather(memberships["node"])),
        Frame.from_answer(Answer(columns, rows)),
        labels,
        nodes,
    )


def _convert_to_matrices(graphs: list[Any]) -> tuple[list[Any], list[Hashable]]:
    """Nodes of graphs are sorted by name, so that the order of insertion does not matter."""
    if graphs and all(isinstance(graph, nx.Graph) for graph in graphs):
        nodes = sorted(
            {node for graph in graphs for node in graph}, key=lambda node: (len(repr(node)), repr(node))
        )
        index_by_node = {node: index for index, node in enumerate(nodes)}
        return [
            _build_edge_matrix(graph.edges(data="weight", default=1), index_by_node) for graph in graphs
        ], nodes
    if not all(getattr(graph, "ndim", None) == 2 and len(set(graph.shape)) == 1 for graph in graphs):
        raise BadInputError("Give square SciPy or NumPy matrices, or NetworkX graphs, all of one sort.")
    matrices = [sparse.coo_array(graph, dtype=np.float64) for graph in graphs]
    # A symmetric matrix lists each edge twice, and opposite arcs would add up.
    matrices = [each if (each != each.T).nnz else sparse.triu(each, format="coo") for each in matrices]
    return matrices, list(range(max((each.shape[0] for each in matrices), default=0)))


def _build_edge_matrix(
    edges: Iterable[tuple[Hashable, Hashable, float]], index_by_node: dict[Hashable, int]
) -> Any:
    rows = np.array(
        [(index_by_node[source], index_by_node[target], weight) for source, target, weight in edges], float
    ).reshape(-1, 3)
    return sparse.coo_array(
        (rows[:, 2], tuple(rows[:, :2].T.astype(np.int32))), shape=(len(index_by_node) + 1,) * 2
    )


def _convert_to_snapshot(matrix: Any, step: int) -> Snapshot | None:
    if not np.all(np.isfinite(matrix.data) & (matrix.data >= 0)):
        raise BadInputError(
            f"Step {step} has a weight that is negative, NaN or infinite. Weights are strengths."
        )
    is_edge = matrix.data > 0
    return (
        build_snapshot(matrix.row[is_edge], matrix.col[is_edge], matrix.data[is_edge], np.asarray)
        if is_edge.any()
        else None
    )
