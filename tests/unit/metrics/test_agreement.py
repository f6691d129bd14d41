import numpy as np
import pytest
from sklearn import metrics

from anabranch.metrics.agreement import compute_agreement


@pytest.mark.parametrize(("size", "count"), [(2, 2), (5, 2), (40, 30), (300, 5), (6000, 3)])
def test_agreement_matches_scikit_learn(size, count):
    rng = np.random.default_rng(size)
    first = rng.integers(count, size=size)
    for second in (
        np.where(rng.random(size) < 0.4, rng.integers(count, size=size), first),
        0 * first,
        np.arange(size),
    ):
        pairs = metrics.cluster.pair_confusion_matrix(first, second)
        expected = (
            metrics.normalized_mutual_info_score(first, second),
            metrics.adjusted_mutual_info_score(first, second),
            metrics.adjusted_rand_score(first, second),
            pairs[0, 1] + pairs[1, 0],
        )
        assert compute_agreement(first, second) == pytest.approx(expected, abs=1e-7)
