import pytest

from anabranch.errors import BadInputError
from tests.support.readers import read_input, read_rows


@pytest.mark.parametrize("block_size", [40, 1 << 20])
@pytest.mark.parametrize(
    "bad_row", ["a,,3,", "a,b", "a,b,3,x,y", 'a,"b,3,', "a,b\0,3,", "from,to,time,text", "a" * 1001 + ",b,3,"]
)
def test_bad_row_is_reported_by_line_or_skipped(bad_row, block_size, set_tuning):
    set_tuning(block_characters=block_size)
    text = f'Title\n\nfrom,to,time,text\na,b,1,"two\nlines"\n\n# remark\na,b,2,\n{bad_row}\nc,d,4,\ne,f,5,\n'
    with pytest.raises(BadInputError, match=r"^input, line 9: [^\n]*\nNothing was stored"):
        read_rows(text)
    result, summary = read_input(text, skip_bad_rows=True)
    assert ([row[2] for row in result], summary.skipped) == ([1, 2, 4, 5], 1)


def test_malformed_first_row_is_not_treated_as_title():
    with pytest.raises(BadInputError, match="line 1: the time is missing"):
        read_rows("1 2\n3 4 1700000000\n5 6 1700000001\n")


def test_rows_wider_than_header_are_rejected_even_if_all_are():
    with pytest.raises(BadInputError, match="line 2: it has 4 cells"):
        read_rows("from,to,weight\na,b,0,5\nb,c,1,5\n")


def test_float_ids_in_one_column_are_read_as_integers():
    assert [row[:2] for row in read_rows("from,to\n1,2.0\n2,1.0\n")] == [("1", "2"), ("2", "1")]


def test_float_ids_in_both_columns_are_preserved():
    assert read_rows("from,to\n1.0,2.0\n")[0][:2] == ("1.0", "2.0")
