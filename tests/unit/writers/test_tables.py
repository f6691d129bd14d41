import csv
import gzip
import json
from datetime import UTC, datetime

import polars as pl
import pytest

from anabranch.errors import BadInputError
from anabranch.writers.formulas import escape_formula
from anabranch.writers.tables import BATCH_ROWS, write_table

SAFE_VALUES = [
    "007",
    "NA",
    "@ann",
    "@ann@example.org",
    "+15550100",
    "+1 (555) 010-0100",
    "-5",
    "a=b",
    'x,"y"',
    "é",
]
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1:A9)", " =A1", "\t1", "+A1", "＝1"]
FRAME = pl.DataFrame({"node": SAFE_VALUES + FORMULAS}).with_row_index("step")
READERS = {
    "parquet": lambda path: pl.read_parquet(path).to_dicts(),
    "json": lambda path: json.loads(path.read_bytes()),
    "jsonl.gz": lambda path: [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()],
}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("size", [0, FRAME.height])
def test_typed_formats_preserve_text(tmp_path, suffix, size):

    path, frame = tmp_path / f"out.{suffix}", FRAME.head(size)
    assert write_table([frame[:0], frame[:1], frame[1:]], path, batch_rows=4) == size
    assert READERS[suffix](path) == frame.to_dicts()


def test_csv_escapes_only_formulas(tmp_path):

    write_table(
        FRAME.with_columns(start=datetime(2024, 1, 2, tzinfo=UTC)), tmp_path / "out.csv", batch_rows=4
    )
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    expected = SAFE_VALUES + [f"'{cell}" for cell in FORMULAS]
    assert [row["node"] for row in rows] == expected == list(map(escape_formula, FRAME["node"]))
    assert rows[0]["start"] == "2024-01-02T00:00:00Z"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_failed_write_leaves_directory_unchanged(tmp_path, name):
    def iter_until_interrupt():
        yield pl.DataFrame({"step": range(BATCH_ROWS)})
        raise KeyboardInterrupt

    (tmp_path / name).write_text("before")
    with pytest.raises(KeyboardInterrupt):
        write_table(iter_until_interrupt(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


@pytest.mark.parametrize(("name", "cause"), [("no/out.csv", "does not exist"), ("out.docx", "formats are")])
def test_invalid_destination_error_names_cause(tmp_path, name, cause):
    with pytest.raises(BadInputError, match=cause):
        write_table(FRAME, tmp_path / name)
