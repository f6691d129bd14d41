import gzip
import io
import random
import zipfile
from datetime import UTC, datetime

import pytest

from anabranch.errors import BadInputError
from tests.support.readers import read_input, read_rows

LABELS = [
    "007",
    "7",
    "NA",
    "null",
    "José",
    "Zoë Müller",
    "Lee, Ann",
    'the "boss"',
    "@ann",
    "+15550100",
    "#tag",
    "1e5",
]


HEADERS = [("source", "target", "time", "weight"), ("From", "To", "Date", "Count"),
           ("SENDER_ID", "Recipient ID", "Timestamp (UTC)", "Strength"), ("u", "v", "t", "w")]  # fmt: skip


TIME_FORMATS = ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p",
                  "%a, %d %b %Y %H:%M:%S +0000", 1, 1000, 10**9]  # fmt: skip


def serialize_randomly(table, rng):
    separator, header, time = rng.choice(",;\t|"), rng.choice(HEADERS), rng.choice(TIME_FORMATS)
    order, always_quoted = rng.sample(range(4), 4), rng.random() < 0.3
    padding, indexed = rng.choice(["", "", " "]), rng.random() < 0.3

    def format_line(cells, index):
        cells = [index] * indexed + [cells[column] for column in order]
        quoted = (
            '"' + cell.replace('"', '""') + '"' if always_quoted or set(cell) & set(',"') else cell
            for cell in cells
        )
        return (separator + padding).join(quoted)

    lines = [*rng.choice([[], ["Messages, March"], ["# exported", "% by hand", ""]]), format_line(header, "")]
    for index, (source, target, timestamp, weight) in enumerate(table):
        time_text = (
            str(timestamp * time)
            if isinstance(time, int)
            else datetime.fromtimestamp(timestamp, UTC).strftime(time)
        )
        lines.append(
            format_line(
                [source, target, time_text, str(weight).replace(".", "," if separator == ";" else ".")],
                str(index),
            )
        )
        if rng.random() < 0.1:
            lines.append(rng.choice(["", separator * (3 + indexed), "# a remark", "  "]))
    terminator = rng.choice(["\n", "\r\n", "\r"])
    data = (terminator.join(lines) + rng.choice(["", terminator])).encode(
        rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    )
    return rng.choice([bytes, gzip.compress, lambda data: build_zip({"a.txt": data, "README": b"hello"})])(
        data
    )


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("seed", range(80))
def test_random_dialects_give_identical_rows(seed, set_tuning):
    rng = random.Random(seed)
    if seed % 4 == 0:
        set_tuning(block_characters=700, max_rows_in_memory=10, sorted_run_rows=3, merge_rows=5)
    table = [
        (
            *rng.choices(LABELS, k=2),
            1709251200 + rng.randrange(2_500_000),
            rng.choice([1, 2.5, 0.25, 40]),
        )
        for _ in range(30)
    ]
    assert read_rows(serialize_randomly(table, rng)) == sorted(table)


def test_summary_lists_everything_omitted():
    text = "Export\nfrom,to,weight,colour\na,b,0,red\n# remark\na,b,-1,red\na,b,2,red\n"
    result, summary = read_input(text, negative_weights="drop")
    assert result == [("a", "b", 0, 2)]
    output = "\n".join(summary.format_lines())
    for phrase in (
        "'Export'",
        "Not used: colour",
        "1 row with a weight of 0",
        "1 row with a negative",
        "1 comment line",
    ):
        assert phrase in output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n\n# nothing\n", "no rows"),
        (b"from,to,time\n", "no interactions"),
        (gzip.compress(b"a,b\n" * 999, mtime=0)[:-9], "corrupt or truncated"),
        (build_zip({"edges.csv": b"a,b", "nodes.csv": b"a"}), "--sheet"),
        (b"<!DOCTYPE html><p>Not found", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not (a table|text)"),
    ],
)
def test_file_without_table_error_names_cause(content, message):
    with pytest.raises(BadInputError, match=message):
        read_rows(content)
