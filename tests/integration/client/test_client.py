import inspect

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import anabranch
from anabranch.service.catalog import load_operations
from tests.support import client_stub
from tests.support.networks import build_cliques, build_labels


def test_data_frame_round_trips_as_graph(url):
    rows = pd.DataFrame(build_cliques(0, build_labels("a", 5), ["007", "NA", "<b>", "x", "y", "z"]))
    with anabranch.connect(url) as client:
        assert client.ingest("n", rows).added == len(rows)
        assert client.analyze("n", "1d", method="louvain", resolution=1.5).version == 1
        graph, members = client.graph("n"), client.members("n", 1)
        assert set(graph.edges) == set(zip(rows.source, rows.target, strict=True))
        assert {node for node, community in graph.nodes(data="community") if community == 1} == set(
            members["node"]
        )
        assert (members.analysis, members.version) == ("louvain-1d", 1)
        assert "<b>" not in client.community("n", 1)._repr_html_() + members._repr_html_()
        assert "version 1" in repr(members)


def test_run_accepts_networkx_graph(sqlite):
    client = anabranch.Client(sqlite)
    outcome = client.run(nx.ring_of_cliques(4, 6))
    assert client.communities(outcome.network)["size"].to_list() == [6] * 4


def test_unknown_keyword_is_refused(sqlite):
    with pytest.raises(anabranch.BadInputError, match="no option 'sorce'"):
        anabranch.Client(sqlite).ingest("n", [], sorce="a")


def test_every_query_is_method_with_its_options():
    for name, operation in load_operations().items():
        parameters = list(inspect.signature(getattr(anabranch.Client, name.replace("-", "_"))).parameters)
        assert parameters[1:] == [argument.name for argument in operation.arguments]


def test_matrices_and_graphs_need_no_database():
    separate = nx.caveman_graph(3, 8)
    joined = nx.compose(separate, nx.complete_graph(16))
    graphs = [separate, separate, nx.empty_graph(24), separate, joined, joined, joined]
    result = anabranch.detect([nx.to_scipy_sparse_array(graph, nodelist=range(24)) for graph in graphs])
    assert [len(set(labels) - {0}) for labels in result.labels] == [3, 3, 0, 3, 2, 2, 2]
    assert result.events.select("step", "kind").rows() == [(4, "merge")]
    assert anabranch.detect(graphs).memberships.equals(result.memberships)
    assert anabranch.detect(np.zeros((3, 3)), "louvain").memberships.is_empty()


@pytest.mark.parametrize("matrix", [np.ones((2, 3)), -np.ones((2, 2)), np.full((2, 2), np.nan)])
def test_a_bad_matrix_is_refused(matrix):
    with pytest.raises(anabranch.BadInputError):
        anabranch.detect(matrix)


def test_stub_matches_registry():
    assert client_stub.PATH.read_text() == client_stub.render_stub(), (
        "Run `python -m tests.support.client_stub`."
    )
