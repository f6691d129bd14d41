import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.cluster import KMeans

from anabranch.methods import registry
from anabranch.methods.contract import Step
from anabranch.methods.static.centroids import run_k_means
from tests.support.graphs import (
    build_clique,
    build_graph,
    list_groups,
)


def test_inertia_is_comparable_to_scikit_learn():
    points = random_array((150, 6), density=0.5, rng=0).toarray()
    labels, inertia = run_k_means(points, 5, seed=0)
    assert inertia == pytest.approx(
        sum(points[group].var(axis=0).sum() * len(group) for group in list_groups(labels))
    )
    assert inertia < 1.02 * KMeans(5, n_init=10, random_state=0).fit(points).inertia_


def test_attribute_clustering_selects_count_and_skips_missing_values():
    truth = np.arange(60) % 3
    attributes = np.random.default_rng(0).normal(np.array([[0, 0], [9, 0], [0, 9]])[truth]) * [1, 1000]
    attributes[59, 0] = np.nan
    step = Step(build_graph(build_clique(range(60))), attributes=attributes)
    result = registry.load_method("k-means").detect(
        step, registry.parse_parameters("k-means", {"attributes": "x,y"})
    )
    assert list_groups(result) == list_groups(truth[:59])
