import numpy as np
import pytest

from anabranch.plotting.axis import TimeAxis


def test_run_of_empty_steps_has_width_of_one_step():
    x = TimeAxis([0, 1, 900, 901], "abcd").x
    assert np.diff(x) / (x[1] - x[0]) == pytest.approx([1, 2, 1])
