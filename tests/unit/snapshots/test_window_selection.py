from datetime import datetime

import pytest

from anabranch.snapshots.window_selection import choose_width
from anabranch.snapshots.windows import DAY, HOUR, TICKS_PER_SECOND, datetime_to_ticks


def parse_ticks(text):
    return datetime_to_ticks(datetime.fromisoformat(text))


@pytest.mark.parametrize(
    ("kind", "times", "width"),
    [
        ("number", [season * TICKS_PER_SECOND for season in range(1, 9)], "1"),
        ("number", [0, 10 * TICKS_PER_SECOND, 20 * TICKS_PER_SECOND], "10"),
        ("calendar", [parse_ticks(f"{year}-01-01T00:00Z") for year in (1999, 2000, 2003)], "1y"),
        ("calendar", [parse_ticks(f"2024-0{month}-01T00:00Z") for month in (1, 2, 3)], "1mo"),
        ("calendar", range(0, 200 * DAY, HOUR), "1w"),
        ("number", range(0, 2 * DAY, 20 * TICKS_PER_SECOND), "1h"),
    ],
)
def test_default_width_fits_time_distribution(kind, times, width):
    assert choose_width(kind, "UTC", (times[0], times[-1]), times[:201], rows=50_000, nodes=300) == width
