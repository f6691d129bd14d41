"""An unescaped quotation mark never merges rows, and correct quoting is still parsed."""

import csv
import io
import random

import pytest

from anabranch.errors import BadInputError
from tests.support.readers import read_rows

TEXTS = ['"hello', 'say no"', 'say "no"', '5" nail', '"quoted" start', "plain", "", '"', '""']


def build_file(separator, texts, text_index=3, has_header=True):
    """Return one row for each of `texts`, written with no quoting at all."""
    table = [
        ["source", "target", "time"],
        *([f"a{n}", f"b{n}", f"2024-01-{n + 1:02}"] for n in range(len(texts))),
    ]
    for cells, text in zip(table, ["text", *texts], strict=True):
        cells.insert(text_index, text)
    return "".join(separator.join(cells) + "\n" for cells in table[not has_header :])


def read_sources(text, **options):
    return [row[0] for row in read_rows(text, **options)]


@pytest.mark.parametrize("text_index", range(4))
def test_tab_separated_text_with_unescaped_quotes_keeps_every_row(text_index):
    text = build_file("\t", ['"hello', "x", "y", 'say no"', "z"], text_index)
    assert read_sources(text) == ["a0", "a1", "a2", "a3", "a4"]


@pytest.mark.parametrize("closing_text", ['say no"', 'say "no"'])
@pytest.mark.parametrize("separator", ",;|")
def test_enclosed_rows_are_rejected_with_line_number(separator, closing_text):
    text = build_file(separator, ['"hello', "x", "y", closing_text, "z"])
    with pytest.raises(BadInputError, match=r"line 2: .*--quotes literal"):
        read_rows(text)
    assert read_sources(text, quotes="literal") == ["a0", "a1", "a2", "a3", "a4"]
    assert read_sources(text, skip_bad_rows=True) == ["a1", "a2", "a3", "a4"]


def test_quotes_csv_accepts_cell_containing_row():
    text = 'source,target,time,text\na,b,1,"see\nc,d,2,this"\ne,f,3,ok\n'
    assert read_sources(text, quotes="csv") == ["a", "e"]


def test_enclosed_rows_are_detected_without_time_column():
    with pytest.raises(BadInputError, match="line 2"):
        read_rows('source,target,text\na,b,"hello\nc,d,no"\ne,f,ok\n')


@pytest.mark.parametrize("seed", range(150))
def test_random_unescaped_quotes_give_all_rows_or_an_error(seed):
    rng = random.Random(seed)
    separator, has_header = rng.choice("\t,;"), rng.random() < 0.8
    texts = rng.choices(TEXTS, k=rng.randint(2, 8))
    text = build_file(separator, texts, rng.randrange(4) if has_header else 3, has_header)
    try:
        sources = read_sources(text)
    except BadInputError:
        assert separator != "\t"
    else:
        assert sources == [f"a{n}" for n in range(len(texts))]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("text_index", range(4))
def test_correctly_quoted_cells_with_line_breaks_are_read(separator, text_index):
    texts = ["Dear Bob,\n\nsee you at 5, or 6.\nAnn", 'she said "no"\n# really', "a, b, c\nd, e, f, g", "ok"]
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator)
    table = [["source", "target", "time"], *([f"a{n}", "b", "2024-01-01"] for n in range(len(texts)))]
    for cells, text in zip(table, ["text", *texts], strict=True):
        writer.writerow([*cells[:text_index], text, *cells[text_index:]])
    assert read_sources(output.getvalue()) == ["a0", "a1", "a2", "a3"]
