import numpy as np
from scipy.cluster import hierarchy

from anabranch.methods.dendrogram import Cut, compute_cluster_labels
from tests.support.graphs import (
    list_groups,
)


def test_cuts_match_scipy():
    linkage_matrix = hierarchy.linkage(np.random.default_rng(0).random((40, 2)), "single")
    for cut, criterion in [(Cut(communities=7), (7, "maxclust")), (Cut(height=0.1), (0.1, "distance"))]:
        actual = compute_cluster_labels(
            40, linkage_matrix[: cut.count_merges(40, linkage_matrix[:, 2]), :2].astype(int)
        )
        assert list_groups(actual) == list_groups(hierarchy.fcluster(linkage_matrix, *criterion))
