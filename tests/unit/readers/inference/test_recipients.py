import pytest

from tests.support.readers import read_rows


@pytest.mark.parametrize("cell", ["b; c", '"b, c"', "b|c|b", "\"['b', 'c']\""])
def test_recipient_list_expands_to_one_row_per_target(cell):
    text = f"from,to,time\na,{cell},1\nb,c,2\n"
    assert [row[:2] for row in read_rows(text)] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert len(read_rows(text, recipients="none")) == 2


def test_recipients_are_merged_from_several_columns():
    assert [row[1] for row in read_rows("from,to,cc\na,b;c,d\na,e,\n", target="to+cc")] == list("bcde")


def test_comma_within_name_is_not_list_delimiter():
    assert [row[1] for row in read_rows('from,to\n"Lee, Ann","Ray, Bob; Kim, Cy"\n')] == [
        "Kim, Cy",
        "Ray, Bob",
    ]
