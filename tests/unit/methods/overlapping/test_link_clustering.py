import networkx as nx
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from tests.support.graphs import (
    build_random_graph,
    from_networkx,
    list_groups,
    run_method,
    sort_groups,
)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_result_matches_single_linkage_at_maximum_partition_density(seed, weighted):
    graph = build_random_graph(seed, 18, 0.3, weighted=weighted)
    links, rows = sorted(graph.edges), nx.to_numpy_array(graph)
    np.fill_diagonal(rows, rows.sum(axis=1) / np.maximum((rows > 0).sum(axis=1), 1))

    def compute_distance(first, second):
        if len(endpoints := list({*first} ^ {*second})) != 2:
            return 2 * (first != second)
        a, b = rows[endpoints]
        return 1 - a @ b / (a @ a + b @ b - a @ b)

    linkage_matrix = hierarchy.linkage(
        squareform([[compute_distance(a, b) for b in links] for a in links]), "single"
    )
    cuts = []
    for height in linkage_matrix[linkage_matrix[:, 2] < 2, 2]:
        parts = [
            part
            for part in list_groups(hierarchy.fcluster(linkage_matrix, height + 1e-9, "distance"))
            if len(part) > 1
        ]
        nodes = [{endpoint for link in part for endpoint in links[link]} for part in parts]
        counts = [(len(part), len(members)) for part, members in zip(parts, nodes, strict=True)]
        density = sum(2 * m * (m - n + 1) / ((n - 2) * (n - 1)) for m, n in counts) / len(links)
        cuts.append((round(density, 9), height, sort_groups(nodes)))
    result = run_method("link-clustering", from_networkx(graph), weighted=weighted)
    assert result.details["heights"] == pytest.approx([height for _, height, _ in cuts])
    assert result.figures["partition_density"] == pytest.approx(max(cuts)[0])
    assert list_groups(result) == max(cuts)[2]
