"""Selection of the default window width."""

from collections.abc import Sequence
from math import gcd

from anabranch.snapshots.windows import HOUR, TICKS_PER_SECOND, Windowing, WindowLength

MAX_DEFAULT_STEPS = 100
MAX_STEP_VALUES = 200
"""A time column with at most this many distinct values can be a column of step numbers."""

_CALENDAR_WIDTHS = ["1s", "10s", "1m", "10m", "1h", "1d", "1w", "1mo", "3mo", "1y", "10y", "100y"]
_SECOND_WIDTHS = ["10m", "1h", "1d", "1w", "30d", "90d", "365d", "3650d"]
_INTERMEDIATE_WIDTHS = ["30m", "3h", "8h", "3d", "2w"]
_UNITLESS_WIDTHS = [str(WindowLength(10**power, unitless=True)) for power in range(19)]


def list_round_widths(time_kind: str, first_time: int, last_time: int) -> list[str]:
    """Return round widths in ascending order. Numeric times that span 18,000 or more count as seconds."""
    if time_kind == "calendar":
        return _CALENDAR_WIDTHS
    return (
        _SECOND_WIDTHS if 5 * HOUR <= last_time - first_time < 10**10 * TICKS_PER_SECOND else _UNITLESS_WIDTHS
    )


def list_candidate_widths(time_kind: str, first_time: int, last_time: int) -> list[str]:
    """Return the round widths and intermediate ones, in ascending order."""
    round_widths = list_round_widths(time_kind, first_time, last_time)
    intermediate = (
        [str(WindowLength(3 * 10**power, unitless=True)) for power in range(18)]
        if round_widths is _UNITLESS_WIDTHS
        else _INTERMEDIATE_WIDTHS
    )
    return sorted(
        [*round_widths, *intermediate], key=lambda width: WindowLength.parse(width).approximate_ticks
    )


def choose_width(
    time_kind: str, timezone: str, span: tuple[int, int], first_times: Sequence[int], rows: int, nodes: int
) -> str:
    """Return the spacing of a column of step numbers or dates, or else the shortest suitable round width.

    A width is suitable if it gives at most MAX_DEFAULT_STEPS steps, with a mean of at least `nodes / 2` rows.
    `first_times` holds the sorted first MAX_STEP_VALUES + 1 distinct times, or all if there are fewer.
    """
    is_discrete = len(first_times) <= MAX_STEP_VALUES
    if is_discrete and time_kind != "calendar":
        spacing = gcd(*(time - span[0] for time in first_times)) or TICKS_PER_SECOND
        if span[1] - span[0] <= 5 * len(first_times) * spacing:
            return str(WindowLength(gcd(spacing, span[0]), unitless=True))
    windowings = [
        Windowing(time_kind, width, timezone=timezone) for width in list_round_widths(time_kind, *span)
    ]
    if is_discrete and time_kind == "calendar":
        for windowing in reversed(windowings[_CALENDAR_WIDTHS.index("1d") : _CALENDAR_WIDTHS.index("10y")]):
            if all(windowing.get_start(windowing.get_step(time)) == time for time in first_times):
                return windowing.width
    for windowing in windowings:
        step_count = windowing.get_step(span[1]) - windowing.get_step(span[0]) + 1
        if step_count <= max(2, min(MAX_DEFAULT_STEPS, 2 * rows / nodes)):
            return windowing.width
    return windowings[-1].width
