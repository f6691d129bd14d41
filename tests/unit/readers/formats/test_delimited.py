import pytest

from anabranch.errors import LimitError
from tests.support.readers import read_rows


def test_line_over_length_limit_is_rejected():
    with pytest.raises(LimitError, match="a line of more than"):
        read_rows("a,b\n" * 100_000 + "c" * 3_000_000)
