"""Read input with no database, and return plain rows."""

import io
from contextlib import ExitStack
from datetime import datetime

import polars as pl

from anabranch.readers.interactions import read_interactions
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.files import Upload
from anabranch.readers.sources.inputs import open_inputs

TICKS = 1_000_000


def build_upload(content, name="input"):
    return Upload(name, io.BytesIO(content.encode() if isinstance(content, str) else content))


def read_input(inputs, **options):
    """Sorted (source, target, time, weight) with the time in seconds or units, and the summary."""
    options = ReadOptions(**options)
    inputs = build_upload(inputs) if isinstance(inputs, str | bytes) else inputs
    with ExitStack() as stack, read_interactions(open_inputs(inputs, options, stack), options) as result:
        labels = result.labels.to_list()
        table = pl.concat(result.iter_chunks(), how="diagonal")
    assert table["time"].is_sorted()
    assert table.height == result.understood.rows
    rows = [
        (labels[row["source"]], labels[row["target"]], row["time"] / TICKS, row.get("weight") or 1)
        for row in table.iter_rows(named=True)
    ]
    return sorted(rows), result.understood


def read_rows(inputs, **options):
    return read_input(inputs, **options)[0]


def parse_seconds(iso):
    return datetime.fromisoformat(iso if len(iso) > 19 or iso.endswith("Z") else f"{iso}Z").timestamp()
