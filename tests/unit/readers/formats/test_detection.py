import io
import json
from datetime import date, time

import networkx as nx
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from anabranch.errors import BadInputError, LimitError
from tests.support.readers import read_rows

TABLE = [("007", "NA", 1700000000, 2.5), ("7", "Zoë", 1700000060, 1)]


RECORDS = [dict(zip(("source", "target", "time", "weight"), row, strict=True)) for row in TABLE]


FRAME = pl.DataFrame(RECORDS).with_columns(pl.from_epoch("time"))


def write_to_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def build_workbook(**sheets):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
            for name, cells in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(cells):
                    sheet.write_row(number, 1, row)

    return write_to_bytes(write)


def build_graph():
    return nx.from_edgelist(
        [(source, target, {"time": time, "weight": float(weight)}) for source, target, time, weight in TABLE],
        nx.DiGraph,
    )


INPUT_FACTORIES = {
    "records": lambda: RECORDS,
    "tuples": lambda: [(source, target, weight, time) for source, target, time, weight in TABLE],
    "polars": lambda: FRAME.with_columns(pl.col("source").cast(pl.Categorical)),
    "pandas": lambda: pd.DataFrame(RECORDS).assign(
        time=lambda frame: pd.to_datetime(frame.time, unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
    ),
    "pandas with an index": lambda: pd.DataFrame(RECORDS).set_index("time"),
    "parquet": lambda: write_to_bytes(FRAME.write_parquet),
    "json lines": lambda: "\n\n".join(map(json.dumps, RECORDS)),
    "json": lambda: json.dumps(RECORDS, indent=1),
    "node-link json": lambda: json.dumps(nx.node_link_data(build_graph())),
    "xlsx": lambda: build_workbook(about=[["Notes"]], data=[[], ["Calls"], FRAME.columns, *FRAME.rows()]),
    "networkx": build_graph,
    "graphml": lambda: write_to_bytes(lambda buffer: nx.write_graphml(build_graph(), buffer)),
    "gml": lambda: write_to_bytes(lambda buffer: nx.write_gml(build_graph(), buffer)),
    "gexf": lambda: write_to_bytes(lambda buffer: nx.write_gexf(build_graph(), buffer)),
}


@pytest.mark.parametrize("format_name", INPUT_FACTORIES)
def test_every_format_gives_the_same_interactions(format_name):
    assert read_rows(INPUT_FACTORIES[format_name]()) == TABLE


def test_numeric_ids_are_formatted_as_integers():
    assert read_rows(pd.DataFrame({"from": [1.0, None], "to": [2, 3]}), skip_bad_rows=True) == [
        ("1", "2", 0, 1)
    ]
    assert read_rows(build_workbook(data=[["from", "to"], [15550100123, 2.0]])) == [
        ("15550100123", "2", 0, 1)
    ]
    assert read_rows('{"from": 12345678901234567890123, "to": 1}\n')[0][0] == "12345678901234567890123"


def test_workbook_date_and_time_of_day_are_joined():
    cells = [["from", "to", "date", "time"], ["a", "b", date(2023, 11, 14), time(22, 13, 20)]]
    assert read_rows(build_workbook(data=cells)) == [("a", "b", 1700000000, 1)]


def test_oversized_sheet_is_rejected():
    with pytest.raises(LimitError, match="cells outside the table"):
        read_rows(build_workbook(data=[["from", "to"], *[[]] * 5000, [None] * 16000 + [1]]))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('{"from": 1, "to": 2}\n\n{"from": 1, "to":\n', "line 3: it is not a JSON object"),
        ([{"source": 1, "target": 2}, {"source": 1}], "row 2: the target is missing"),
        ([{"source": 1, "target": float("nan")}], "row 1: the target is missing"),
        ('{"from": 1, "to": 2}\n{"from": NaN, "to": 2}\n', "line 2: the source is missing"),
        ([{"source": 1, "target": 2, "weight": float("nan")}], "row 1: the weight is missing"),
        (build_workbook(data=[[], ["from", "to"], [1, 2], [], [3]]), "row 5: the target is missing"),
        (
            build_workbook(may=[["from", "to"], [1, 2]], june=[["from", "to"], [1, 2]]),
            "may, june. Pick one with --sheet",
        ),
        (write_to_bytes(FRAME.write_parquet)[:-20], "as Parquet"),
        ("<graphml><graph>", "as GraphML"),
        ("*Vertices 2\n*Edges\n1\n", "as Pajek"),
    ],
)
def test_error_names_location_or_format(source, message):
    with pytest.raises(BadInputError, match=message):
        read_rows(source)
