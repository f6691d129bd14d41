import pytest

from anabranch.errors import BadInputError
from tests.support.readers import build_upload, parse_seconds, read_input, read_rows

TIMESTAMP = "2023-11-14T22:13:20"


def read_times(*cells, title="time", **options):
    text = f"source\ttarget\t{title}\n" + "".join(
        f"n{index:04}\tb\t{cell}\n" for index, cell in enumerate(cells)
    )
    return [row[2] for row in read_rows(text, **options)]


@pytest.mark.parametrize(
    "cell",
    [
        *("1700000000", "1700000000000", "1700000000000000", "1700000000000000000", "1700000000.0", "1.7e9"),
        *(
            "2023-11-14T22:13:20Z",
            "2023-11-14 22:13:20",
            "2023-11-14T23:13:20+01:00",
            "2023-11-14 17:13:20 -0500",
        ),
        *(
            "2023-11-14 22:13:20.000 UTC",
            "2023-11-15 03:43:20+05:30",
            "2023-11-14 23:13:20+01",
            "20231114221320",
        ),
        *("20231114T221320Z", "2023/11/14 22:13:20", "14.11.2023 22:13:20", "11/14/2023 10:13:20 PM"),
        *("14/11/2023, 22:13:20", "Tue, 14 Nov 2023 14:13:20 -0800 (PST)", "Tue Nov 14 22:13:20 +0000 2023"),
        *("November 14th, 2023 at 10:13:20 pm", "14-Nov-23 22:13:20", "14/Nov/2023:22:13:20 +0000"),
        *("14. November 2023 22:13:20", "2023年11月14日 22:13:20", "2023-11-14 17:13:20 EST", " 1700000000 "),
    ],
)
def test_equivalent_formats_give_same_timestamp(cell):
    assert read_times(cell) == [parse_seconds(TIMESTAMP)]


def test_column_may_mix_units_and_formats():
    assert set(read_times("1700000000", "1700000000000", TIMESTAMP)) == {parse_seconds(TIMESTAMP)}
    assert set(read_times(f"{TIMESTAMP}Z", "2023-11-14 23:13:20+01:00", "14 Nov 2023 22:13:20")) == {
        parse_seconds(TIMESTAMP)
    }


@pytest.mark.parametrize(
    ("cell", "day"),
    [("2019", "2019-01-01"), ("2019-03", "2019-03-01"), ("March 2019", "2019-03-01"),
     ("20190304", "2019-03-04"), ("2019-Q2", "2019-04-01"), ("2019-W02", "2019-01-07"),
     ("1/1/2019", "2019-01-01"), ("4 août 2019", "2019-08-04")],
)  # fmt: skip
def test_period_is_parsed_as_its_first_day(cell, day):
    assert read_times(cell) == [parse_seconds(f"{day}T00:00:00")]


def test_spreadsheet_serial_dates_require_date_title():
    assert read_times("45244.925926", title="Date") == [parse_seconds(TIMESTAMP)]
    with pytest.raises(BadInputError, match="--time-format spreadsheet"):
        read_times("45244.925926")


def test_unitless_times_are_not_parsed_as_dates():
    assert read_times("0", "2.5", "-3", "86400") == [0, 2.5, -3, 86400]
    assert read_times("Wave 2", "wave 10", title="step") == [2, 10]
    assert read_times("1999", time_format="number") == [1999]
    assert (
        read_input("u,v,t\na,b,0\na,b,50000000\na,b,90000000\na,c,300000000\n" + "a,c,600000000\n" * 4)[
            1
        ].time_kind
        == "number"
    )


def test_date_order_requires_evidence_or_option():
    for cell in ("03/04/2020", "03.04.2020", "15/04/04"):
        with pytest.raises(BadInputError, match="--date-order"):
            read_times(cell)
    assert read_times("03/04/2020", date_order="mdy") == [parse_seconds("2020-03-04T00:00:00")]
    assert read_times("03/04/2020", "13/04/2020")[0] == parse_seconds("2020-04-03T00:00:00")
    with pytest.raises(BadInputError, match=r"mixes.*04/13/2020"):
        read_times("13/04/2020", "04/13/2020")


def test_date_order_is_resolved_from_later_block_or_file(set_tuning):
    set_tuning(block_characters=100)
    assert read_times(*["03/04/2020"] * 20, "03/25/2020")[0] == parse_seconds("2020-03-04T00:00:00")
    files = [build_upload(f"from,to,date\na,b,{day}\n") for day in ("03/04/2020", "25/04/2020")]
    assert read_rows(files)[0][2] == parse_seconds("2020-04-03T00:00:00")


def test_timezone_applies_only_to_times_without_offset():
    actual = read_times("2024-07-01 12:00", "2024-07-01T12:00Z", "1 Jan 2024 12:00", timezone="Europe/Berlin")
    expected = ("2024-07-01T10:00:00", "2024-07-01T12:00:00", "2024-01-01T11:00:00")
    assert actual == list(map(parse_seconds, expected))


def test_nonexistent_local_time_is_rejected():
    with pytest.raises(BadInputError, match="line 2"):
        read_times("2024-03-31 02:30", timezone="Europe/Berlin")


def test_date_without_midnight_starts_at_first_valid_hour():
    assert read_times("2018-11-04", timezone="America/Sao_Paulo") == [parse_seconds("2018-11-04T03:00:00")]


@pytest.mark.parametrize(
    "cell", ["2023-02-30", "2023-11-14 25:00", "soon", "2023-11-14 10:00 IST", "23-11-14T10", ""]
)
def test_invalid_date_error_names_line(cell):
    with pytest.raises(BadInputError, match="line 4: the time"):
        read_times("2023-11-14", "2023-11-15", cell)


@pytest.mark.parametrize("cell", ["1.7E+09", "inf", "nan", "1e300", "9" * 30])
def test_invalid_numeric_time_error_names_line(cell):
    with pytest.raises(BadInputError, match="line 4: the time"):
        read_times("1700000000", "1700000001", cell)


def test_time_format_accepts_pattern_or_unit():
    assert read_times("14|2023|11", time_format="%d|%Y|%m") == [parse_seconds("2023-11-14T00:00:00")]
    assert read_times("5000", time_format="ms") == [5]


@pytest.mark.parametrize(
    "text",
    [
        "from,to,date,time\na,b,2023-11-14,22:13:20\n",
        "time,from,to,date\n10:13:20 PM,a,b,11/14/2023\n",
        "a b 2023-11-14 22:13:20\nc d 2023-11-14 22:13:20\n",
    ],
)
def test_date_and_time_of_day_columns_are_joined(text):
    assert read_rows(text)[0] == ("a", "b", parse_seconds(TIMESTAMP), 1)


def test_year_month_and_day_columns_are_joined():
    assert read_rows("from,to,day,month,year\na,b,3,4,2020\n")[0][2] == parse_seconds("2020-04-03T00:00:00")


def test_error_for_skipped_local_time_names_clock_change():
    with pytest.raises(BadInputError, match="clock change skips it in Europe/Berlin"):
        read_times("2024-03-31 02:30", timezone="Europe/Berlin")
