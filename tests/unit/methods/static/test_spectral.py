import networkx as nx
import numpy as np
import pytest
from scipy.linalg import subspace_angles

from anabranch.methods.static.spectral import compute_normalised_eigenvectors
from anabranch.snapshots.matrices import build_sparse_matrix
from tests.support.graphs import from_networkx, list_groups, run_method


@pytest.mark.parametrize("laplacian", ["normalised", "plain"])
def test_sparse_solver_recovers_planted_partition(laplacian):
    graph = nx.planted_partition_graph(4, 100, 0.3, 0.01, seed=0)
    result = run_method("spectral", from_networkx(graph), laplacian=laplacian)
    assert list_groups(result) == np.arange(400).reshape(4, 100).tolist()


def test_sparse_solver_finds_repeated_eigenvalues():
    graph = nx.disjoint_union_all([nx.planted_partition_graph(2, 60, 0.4, 0.02, seed=0)] * 3)
    expected = np.linalg.eigh(nx.normalized_laplacian_matrix(graph).toarray())[1][:, :6]
    assert (
        subspace_angles(
            compute_normalised_eigenvectors(build_sparse_matrix(from_networkx(graph).adjacency), 6, 0),
            expected,
        ).max()
        < 1e-3
    )
