import networkx as nx
import numpy as np
import pytest

from anabranch.methods.contract import Step
from anabranch.methods.temporal import evolutionary_spectral
from tests.support.graphs import build_random_graph, from_networkx


def test_smoothed_laplacian_matches_definition():
    previous_graph, current_graph = build_random_graph(0, 16, 0.5), build_random_graph(1, 12, 0.5)
    vectors = np.random.default_rng(0).random((16, 3))
    previous = {"nodes": np.arange(16), "vectors": vectors}
    step = Step(
        from_networkx(current_graph), previous=previous, earlier=lambda: iter([from_networkx(previous_graph)])
    )
    past = {
        "quality": np.eye(12)
        - nx.normalized_laplacian_matrix(previous_graph.subgraph(current_graph)).toarray(),
        "membership": vectors[:12] @ np.linalg.pinv(vectors[:12]),
    }
    for preserve, past_matrix in past.items():
        expected = 0.7 * nx.normalized_laplacian_matrix(current_graph).toarray() + 0.3 * (
            np.eye(12) - past_matrix
        )
        parameters = evolutionary_spectral.Parameters(alpha=0.7, preserve=preserve)
        assert evolutionary_spectral.build_smoothed_laplacian(step, parameters) @ np.eye(12) == pytest.approx(
            expected
        )
