import numpy as np
import pytest

from anabranch.generating.four_groups import CLEAR_PROBABILITIES, generate_four_groups


def test_four_groups_matches_published_parameters():
    series = list(generate_four_groups(CLEAR_PROBABILITIES, 0.1))
    assert len(series) == 50
    assert np.bincount(series[0].truth).tolist() == [32] * 4
    assert np.sum(series[0].truth != series[1].truth) == 12
    internal_count = sum(np.sum(step.truth[step.source] == step.truth[step.target]) for step in series)
    pair_count = sum(size * (size - 1) / 2 for step in series for size in np.bincount(step.truth))
    assert internal_count / pair_count == pytest.approx(0.16, abs=0.005)
