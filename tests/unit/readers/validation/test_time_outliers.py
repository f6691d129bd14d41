import pytest

from anabranch.errors import BadInputError
from tests.support.readers import read_rows


def read_times(*cells, **options):
    text = "source\ttarget\ttime\n" + "".join(f"n{index:04}\tb\t{cell}\n" for index, cell in enumerate(cells))
    return [row[2] for row in read_rows(text, **options)]


@pytest.mark.parametrize("outlier", ["0", "4070908800", "1388534400"])
def test_isolated_time_outlier_is_bad_row(outlier):
    feed = [str(1704067200 + 3600 * hour) for hour in range(200)]
    cells = [*feed[:50], outlier, *feed[50:]]
    with pytest.raises(BadInputError, match=r"line 52: the time .* lies far"):
        read_times(*cells)
    assert read_times(*cells, skip_bad_rows=True) == list(map(int, feed))
    assert len(read_times(*cells, keep_far_times=True)) == 201


def test_sparse_history_has_no_outliers():
    assert len(read_times("1950", "1970", "1990", "2010")) == 4
    assert len(read_times("2001-05-01", "2001-05-02", "2009-01-01")) == 3
