import pytest

from anabranch.errors import BadInputError
from tests.support.readers import read_input, read_rows


@pytest.mark.parametrize("name", ["Dië Vénâ-Duçfütä", "Rulu 👩‍🔬 ✅", "颊饵赁何", "<b>Bob</b>&nbsp;"])
def test_unusual_labels_are_preserved(name):
    assert read_rows(f"from,to\nann,{name}\n") == [("ann", name, 0, 1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_encoding_is_detected_at_any_sample_boundary(encoding, set_tuning):
    data = ("from,to\n" + "José,Zoë\n" * 20).encode(encoding)
    for size in range(100, 111):
        set_tuning(encoding_sample_bytes=size)
        assert read_rows(data) == [("José", "Zoë", 0, 1)] * 20


def test_non_ascii_text_after_sample_must_be_utf8(set_tuning):
    set_tuning(encoding_sample_bytes=50)
    text = "from,to\n" + "a,b\n" * 20 + "José,b\n"
    assert read_rows(text)[0][0] == "José"
    with pytest.raises(BadInputError, match="--encoding"):
        read_rows(text.encode("cp1252"))


def test_unsupported_code_page_note_names_encoding_option():
    data = "from,to\nann,Иван\n".encode("cp1251")
    assert "give --encoding" in read_input(data)[1].notes[0]
    assert read_rows(data, encoding="cp1251")[0][1] == "Иван"


@pytest.mark.parametrize(
    ("encoding", "option"), [("utf-8", None), ("utf-16-be", None), ("utf-16-le", "utf-16-le")]
)
@pytest.mark.parametrize(
    "text",
    [
        "a,b\n",
        '{"source": "a", "target": "b"}\n',
        '[{"source": "a", "target": "b"}]',
        '*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2\n',
    ],
)
def test_byte_order_mark_is_skipped_in_every_text_format(text, encoding, option):
    assert read_rows(f"\ufeff{text}".encode(encoding), encoding=option) == [("a", "b", 0, 1)]
