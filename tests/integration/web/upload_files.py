"""Builders of small files that expand greatly when parsed."""

import gzip
import io
from itertools import product
from string import ascii_letters

import polars as pl


def build_recipient_lists():
    recipients = ";".join(map("".join, product(ascii_letters[:36], repeat=2)))
    return gzip.compress(("from,to,time\n" + f"ann,{recipients},1\n" * 16_000).encode())


def build_parquet(row_count, **columns):
    output = io.BytesIO()
    values = {"source": "a", "target": "b"} | columns
    pl.select(**{name: pl.repeat(value, row_count) for name, value in values.items()}).write_parquet(output)
    return output.getvalue()


def build_meeting():
    return ("person,meeting,time\n" + "".join(f"{person},m,1\n" for person in range(5_000))).encode()


def build_workbook(text, row_count):
    output = io.BytesIO()
    pl.DataFrame({"source": "a", "target": "b", "note": [text] * row_count}).write_excel(output)
    return output.getvalue()
