import pytest

from anabranch.readers.formats.dialect import detect_delimiter


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("sep=:\nfrom:to\na:b\n", ":", id="excel directive"),
        pytest.param("from,to\n" + "a,b|c|d|e\n" * 30, ",", id="recipient lists"),
        pytest.param('a,b,"hi\n' + "some words here\n" * 300 + '",5\n', ",", id="multi-line cell"),
        pytest.param("Lee, Ann\tRay, Bob\nKim, Cy\tWu, Di\n", "\t", id="commas in names"),
        pytest.param("1 2 3\t1262454010\n3 4 1\t1262454011\n", " ", id="konect"),
        pytest.param("a;b;1,5\nc;d;2,5\n", ";", id="decimal commas"),
    ],
)
def test_delimiter_is_detected_despite_competing_characters(text, expected):
    assert detect_delimiter("input", text.split("\n")) == expected
