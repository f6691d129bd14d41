import gzip

import pytest

from anabranch.errors import LimitError
from tests.support.readers import read_rows


def test_file_over_decompression_limit_is_rejected():
    with pytest.raises(LimitError, match="unpacks to more than"):
        read_rows(gzip.compress(b"0" * (1 << 20)) * 80)
