import networkx as nx
import polars as pl

from anabranch.writers.graphs import StepGraph, write_gexf, write_graphml
from tests.support.readers import parse_seconds, read_rows

LABELS = ['<a & "b">', "007", "{}"]


def build_step(start, end, communities, edges):
    nodes = pl.DataFrame({"id": [0, 1, 2], "label": LABELS, "community": communities, "strength": 0.5})
    return StepGraph(start, end, nodes, pl.DataFrame(edges, ["source", "target", "weight"], orient="row"))


def test_graphml_preserves_direction_and_labels(tmp_path):
    write_graphml(build_step("0", "1", [1, 1, None], [(0, 1, 2.0), (1, 0, 1.0), (1, 2, 1.0)]), tmp_path / "g")
    graph = nx.read_graphml(tmp_path / "g")
    assert list(graph.edges(data="weight")) == [("n0", "n1", 2), ("n1", "n0", 1), ("n1", "n2", 1)]
    assert [(data["label"], data.get("community")) for data in graph.nodes.values()] == list(
        zip(LABELS, [1, 1, None], strict=True)
    )


def test_dynamic_gexf_round_trips(tmp_path):
    days = ["2024-01-01", "2024-01-02", "2024-01-03"]
    steps = [
        build_step(*days[:2], [1, 1, None], [(0, 1, 2.0)]),
        build_step(*days[1:], [1, 2, None], [(0, 1, 3.0), (2, 1, 1.0)]),
    ]
    write_gexf(steps, tmp_path / "g")
    assert nx.read_gexf(tmp_path / "g").nodes["1"]["community"] == [(1, *days[:2]), (2, *days[1:])]
    first, second = (parse_seconds(f"{day}T00:00:00") for day in days[:2])
    assert read_rows(tmp_path / "g") == [
        (*LABELS[:2], first, 2),
        (*LABELS[:2], second, 3),
        ("{}", "007", second, 1),
    ]


def test_static_gexf_keeps_edge_weights(tmp_path):
    steps = [build_step("2024-01-01", "2024-01-02", [1, 1, None], [(0, 1, 2.0)])]
    write_gexf(steps, tmp_path / "g", timed=False)
    assert list(nx.read_gexf(tmp_path / "g").edges(data="weight")) == [("0", "1", 2)]
