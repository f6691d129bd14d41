from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anabranch.errors import BadInputError, LimitError
from anabranch.snapshots.windows import DAY, TICKS_PER_SECOND, Windowing, datetime_to_ticks

ZONES = ["UTC", "Europe/Berlin", "Asia/Kolkata", "America/Sao_Paulo", "Australia/Lord_Howe"]
DST_TRANSITION_TIMES = st.builds(
    lambda timestamp, shift: parse_ticks(timestamp) + shift * 60 * TICKS_PER_SECOND,
    st.sampled_from(["2024-03-31T01:00Z", "2024-10-27T01:00Z", "2018-11-04T03:00Z", "2024-04-06T15:00Z"]),
    st.integers(-200, 200),
)
TIMES = DST_TRANSITION_TIMES | st.integers(-(10**15), 3 * 10**15)


def parse_ticks(text):
    return datetime_to_ticks(datetime.fromisoformat(text))


def format_window(windowing, time):
    step = windowing.get_step(time)
    return windowing.format_time(windowing.get_start(step)), windowing.format_time(windowing.get_end(step))


def test_first_day_of_dst_has_23_hours():
    berlin = Windowing.from_options("calendar", "1d", timezone="Europe/Berlin")
    assert format_window(berlin, parse_ticks("2024-03-30T23:30Z")) == (
        "2024-03-31T00:00:00+01:00",
        "2024-04-01T00:00:00+02:00",
    )


def test_repeated_hour_gives_two_steps_with_different_offsets():
    hourly = Windowing.from_options("calendar", "1h", timezone="Europe/Berlin")
    assert format_window(hourly, parse_ticks("2024-10-27T00:30Z")) == (
        "2024-10-27T02:00:00+02:00",
        "2024-10-27T02:00:00+01:00",
    )


@pytest.mark.parametrize(
    ("width", "period"), [("1d", "D"), ("1w", "W"), ("1mo", "M"), ("3mo", "Q"), ("1y", "Y")]
)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(time=st.integers(0, 2 * 10**15))
def test_calendar_windows_match_pandas_periods(width, period, time):
    windowing = Windowing.from_options("calendar", width, timezone="America/New_York")
    local = pd.Timestamp(time, unit="us", tz="UTC").tz_convert("America/New_York").tz_localize(None)
    start = windowing.decode_time(windowing.get_start(windowing.get_step(time)))
    assert start.replace(tzinfo=None) == local.to_period(period).start_time


@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.sampled_from(["90s", "7m", "1h", "90m", "2h", "6h", "1d", "30d", "1w", "1mo"]),
    st.sampled_from(ZONES),
    TIMES,
)
def test_step_interval_contains_time(width, timezone, time):
    windowing = Windowing.from_options("calendar", width, timezone=timezone)
    step = windowing.get_step(time)
    assert windowing.get_start(step) <= time < windowing.get_end(step)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from([("1w", "1d"), ("1mo", "1w"), ("1y", "1mo"), ("3h", "2h"), ("2h", "1h")]),
    st.sampled_from(ZONES),
    TIMES,
)
def test_windows_after_last_step_exclude_time(lengths, timezone, time):
    windowing = Windowing.from_options("calendar", *lengths, timezone=timezone)
    assert (
        windowing.get_earliest_time(windowing.get_step(time))
        <= time
        < windowing.get_earliest_time(windowing.get_last_step(time) + 1)
    )


def test_sliding_month_window_follows_calendar():
    sliding = Windowing.from_options("calendar", "1mo", "1d")
    assert format_window(sliding, parse_ticks("2024-03-14T12:00Z")) == (
        "2024-02-15T00:00:00Z",
        "2024-03-15T00:00:00Z",
    )
    assert format_window(sliding, parse_ticks("2024-03-30T12:00Z"))[0] == "2024-03-01T00:00:00Z"


def test_numeric_step_is_floor_of_time_over_width():
    windowing = Windowing.from_options("number", "10")
    assert [windowing.get_step(time * TICKS_PER_SECOND) for time in (-1, 0, 9, 10)] == [-1, 0, 0, 1]


def test_width_with_unit_treats_numbers_as_seconds():
    assert Windowing.from_options("number", "1w").get_step(7 * DAY - 1) == 0


def test_fractional_width_has_exact_boundaries():
    assert format_window(Windowing.from_options("number", "0.1"), 300_000) == ("0.3", "0.4")


def test_numeric_times_have_no_open_step():
    assert Windowing.from_options("number", "10").get_open_step(datetime.now(UTC)) > 10**15


def test_equivalent_widths_compare_equal():
    widths = ("1w", "7d", "168h", "week", "7 Days")
    assert len({Windowing.from_options("calendar", width) for width in widths}) == 1


@pytest.mark.parametrize("width", ["", "0", "0d", "-1d", "1M", "1.5mo", "1x", "1e9", ".", "9" * 30, "1d1h"])
def test_invalid_width_is_rejected(width):
    with pytest.raises(BadInputError, match="not a length"):
        Windowing.from_options("calendar", width)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("calendar", "10"), "needs a unit"),
        (("number", "1mo"), "30d"),
        (("calendar", "1d", "1w"), "gaps"),
        (("calendar", "1w", "1d", True), "Choose one"),
        (("calendar", "1w", None, False, "Mars/Base"), "no time zone"),
    ],
)
def test_invalid_options_are_rejected(arguments, message):
    with pytest.raises(BadInputError, match=message):
        Windowing.from_options(*arguments)


def test_step_count_above_limit_is_rejected():
    with pytest.raises(LimitError, match="473,353"):
        Windowing.from_options("calendar", "1h").check_span(0, parse_ticks("2024-01-01T00:00Z"))
