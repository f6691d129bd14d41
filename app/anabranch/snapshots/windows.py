"""The mapping between times and steps.

Times are ticks: microseconds since 1970, or millionths of a unitless number. A step is the absolute index of
a window on the time axis, so it depends only on the calendar and never on the data.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from anabranch.errors import BadInputError, LimitError
from anabranch.tuning import get_tuning

TICKS_PER_SECOND = 1_000_000
HOUR = 3600 * TICKS_PER_SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
MIN_TIME, MAX_TIME = -(2**62), 2**62
MAX_STEP_GROWTH = 10_000
"""The number of steps that one update may add beyond `max_steps`, so that a feed can grow gradually."""
MAX_OVERLAPPING_WINDOWS = 1_000

_EPOCH = datetime(1970, 1, 1)
_FIRST_MONDAY = 4 * DAY
_FIXED_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": 60 * TICKS_PER_SECOND, "s": TICKS_PER_SECOND}
_MONTH_UNITS = {"y": 12, "mo": 1}
_UNIT_ALIASES = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hr": "h", "hour": "h", "day": "d"}
_UNIT_ALIASES |= {"wk": "w", "week": "w", "month": "mo", "yr": "y", "year": "y"}


class WindowLength(NamedTuple):
    """A duration in ticks or in calendar months. `plain` means that it has no unit."""

    ticks: int = 0
    months: int = 0
    unitless: bool = False

    @classmethod
    def parse(cls, text: str) -> WindowLength:
        match = re.fullmatch(r"(\d{0,13}\.?\d{0,6})\s*([A-Za-z]*)", text.strip())
        if match and match[1] != "." and match[0] and match[2] != "M":  # M could be minutes or months.
            count, suffix = Decimal(match[1] or 1), match[2].lower()
            unit = _UNIT_ALIASES.get(suffix.removesuffix("s"), suffix)
            if unit in _MONTH_UNITS and (months := count * _MONTH_UNITS[unit]) in range(1, 12_001):
                return cls(months=int(months))
            ticks = int(count * _FIXED_UNITS.get(unit, 0 if unit else TICKS_PER_SECOND))
            if 0 < ticks < MAX_TIME // 2:
                return cls(ticks, unitless=not unit)
        raise BadInputError(
            f"{text!r} is not a length of time. Write it like 90s, 15m, 1h, 1d, 1w, 1mo or 1y, or as a plain "
            "number above 0 where time is a plain number."
        )

    def __str__(self) -> str:
        if self.unitless:
            return str(_ticks_to_number(self.ticks))
        amount, units = (self.months, _MONTH_UNITS) if self.months else (self.ticks, _FIXED_UNITS)
        exact = (f"{amount // size}{unit}" for unit, size in units.items() if amount % size == 0)
        return next(exact, f"{_ticks_to_number(amount)}s")

    @property
    def approximate_ticks(self) -> int:
        return self.ticks or self.months * 30 * DAY


@dataclass(frozen=True)
class Windowing:
    """Step k adds the interval from `get_boundary(k)` to `get_boundary(k + 1)`.

    Its window ends at `get_boundary(k + 1)`, and starts `width` earlier or, if `cumulative`, at MIN_TIME.
    """

    time_kind: str  # calendar, number or none
    width: str = "1"
    every: str | None = None
    cumulative: bool = False
    timezone: str = "UTC"

    @classmethod
    def from_options(
        cls,
        time_kind: str,
        width: str,
        every: str | None = None,
        cumulative: bool = False,
        timezone: str = "UTC",
    ) -> Windowing:
        """Validate and normalize user options, so that equivalent windowings compare equal."""
        length, stride = WindowLength.parse(width), WindowLength.parse(every or width)
        load_timezone(timezone)
        if time_kind == "none":
            return cls(time_kind)
        _check_unit(time_kind, length)
        _check_unit(time_kind, stride)
        if every and cumulative:
            raise BadInputError("--every and --cumulative are mutually exclusive. Choose one.")
        if stride.approximate_ticks > length.approximate_ticks:
            raise BadInputError(f"Windows of {length} every {stride} would leave gaps. Shorten --every.")
        if length.approximate_ticks > MAX_OVERLAPPING_WINDOWS * stride.approximate_ticks:
            raise LimitError(f"At most {MAX_OVERLAPPING_WINDOWS:,} windows may overlap. Lengthen --every.")
        timezone = timezone if time_kind == "calendar" else "UTC"
        return cls(time_kind, str(length), None if stride == length else str(stride), cumulative, timezone)

    def __str__(self) -> str:
        if self.time_kind == "none":
            return "no time"
        overlap = f" every {self.every}" if self.every else " cumulative" * self.cumulative
        return self.width + overlap + ("" if self.timezone == "UTC" else f" in {self.timezone}")

    @property
    def is_overlapping(self) -> bool:
        return self.cumulative or self.every is not None

    def get_step(self, time: int) -> int:
        """Return the first step whose window contains `time`."""
        if self._origin is not None:
            return (time - self._origin) // self._stride.ticks
        local_time = self._to_local_time(time)
        if self._stride.months:
            step = _get_month_index(local_time) // self._stride.months
        else:
            step = (_naive_to_ticks(local_time) - self._local_origin) // self._stride.ticks
        # Local time can be off by one step around a daylight saving transition.
        return step - (time < self.get_boundary(step)) + (time >= self.get_boundary(step + 1))

    def get_last_step(self, time: int) -> int:
        """Return an upper bound on the steps whose windows contain `time`."""
        if self.cumulative:
            return MAX_TIME
        return self.get_step(time + self._width.approximate_ticks * 11 // 10 if self.every else time)

    def get_boundary(self, step: int) -> int:
        if self._origin is not None:
            return self._origin + step * self._stride.ticks
        return self._from_local_time(self._get_local_boundary(step))

    def get_start(self, step: int) -> int:
        """Return the start of the window of `step` or, if cumulative, of the interval that it adds."""
        if self.every is None:
            return self.get_boundary(step)
        if self._origin is not None and not self._width.months:
            return self.get_end(step) - self._width.ticks
        end = self._to_local_time(self.get_end(step))
        if not self._width.months:
            return self._from_local_time(_ticks_to_naive(_naive_to_ticks(end) - self._width.ticks))
        month = _get_month_index(end) - self._width.months
        offset = _naive_to_ticks(end) - _naive_to_ticks(_get_month_start(_get_month_index(end)))
        start = _ticks_to_naive(_naive_to_ticks(_get_month_start(month)) + offset)
        return self._from_local_time(min(start, _get_month_start(month + 1)))

    def get_end(self, step: int) -> int:
        return self.get_boundary(step + 1)

    def get_earliest_time(self, step: int) -> int:
        """Return the inclusive lower bound of the window of `step`."""
        return MIN_TIME if self.cumulative else self.get_start(step)

    def get_open_step(self, now: datetime) -> int:
        """Return the first step that ends after `now`, or MAX_TIME if times are not calendar times."""
        return self.get_step(datetime_to_ticks(now)) if self.time_kind == "calendar" else MAX_TIME

    def check_span(self, first_time: int, last_time: int, old_step_count: int = 0) -> None:
        """Raise `LimitError` unless an analysis of `old_step_count` steps may grow to cover these times."""
        count = self.get_step(last_time) - self.get_step(first_time) + 1
        if count > get_step_limit(old_step_count):
            raise LimitError(
                f"Steps of {self.every or self.width} from {self.format_time(first_time)} to "
                f"{self.format_time(last_time)} would number {count:,}, and the limit is "
                f"{get_tuning().max_steps:,}. Choose a longer one."
            )

    def get_allowed_span(self, first_time: int, last_time: int) -> tuple[int, int]:
        """Return the earliest and the latest time that a row may add to this span within the step limit."""
        first_step, last_step = self.get_step(first_time), self.get_step(last_time)
        limit = get_step_limit(last_step + 1 - first_step)
        start, end = self.get_boundary(last_step + 1 - limit), self.get_boundary(first_step + limit) - 1
        return max(start, MIN_TIME), min(end, MAX_TIME)

    def decode_time(self, time: int) -> datetime | int | float | None:
        """Convert ticks to an aware datetime, a number or None, according to `time_kind`."""
        if self.time_kind == "calendar":
            return self._to_local_time(time).replace(tzinfo=self._zone_info)
        return _ticks_to_number(time) if self.time_kind == "number" else None

    def format_time(self, time: int) -> str:
        return format_time_value(self.decode_time(time))

    def parse_time(self, value: str | datetime | float) -> int:
        """Convert a user's `value` to ticks. A time without a UTC offset is interpreted in `timezone`."""
        if self.time_kind == "calendar":
            return datetime_to_ticks(parse_datetime(value, self.timezone))
        try:
            ticks = int(Decimal(str(value)).min(MAX_TIME).max(MIN_TIME) * TICKS_PER_SECOND)
        except InvalidOperation, ValueError:
            raise BadInputError(
                f"Time in this network is a plain number, and {value!r} is not one."
            ) from None
        return max(MIN_TIME, min(MAX_TIME, ticks))

    @cached_property
    def _width(self) -> WindowLength:
        return WindowLength.parse(self.width)

    @cached_property
    def _stride(self) -> WindowLength:
        return WindowLength.parse(self.every or self.width)

    @cached_property
    def _zone_info(self) -> ZoneInfo:
        return load_timezone(self.timezone)

    @cached_property
    def _local_origin(self) -> int:
        return _FIRST_MONDAY if self._stride.ticks % WEEK == 0 else 0

    @cached_property
    def _origin(self) -> int | None:
        """The start of step 0 if the stride is constant in ticks, or None if steps follow local time."""
        if self.time_kind != "calendar":
            return 0
        if self._stride.months or (self._stride.ticks > HOUR and self.timezone != "UTC"):
            return None
        reference = datetime(2020, 1, 1)
        return self._local_origin + self._from_local_time(reference) - _naive_to_ticks(reference)

    def _get_local_boundary(self, step: int) -> datetime:
        if self._stride.months:
            return _get_month_start(step * self._stride.months)
        return _ticks_to_naive(self._local_origin + step * self._stride.ticks)

    def _to_local_time(self, time: int) -> datetime:
        return _ticks_to_naive(time).replace(tzinfo=UTC).astimezone(self._zone_info).replace(tzinfo=None)

    def _from_local_time(self, local_time: datetime) -> int:
        return datetime_to_ticks(local_time.replace(tzinfo=self._zone_info))


def get_step_limit(old_step_count: int) -> int:
    return max(get_tuning().max_steps, old_step_count + MAX_STEP_GROWTH)


def load_timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise BadInputError(f"There is no time zone {name!r}. Name one like Europe/Berlin or UTC.") from None


def parse_datetime(value: str | datetime | float, timezone: str = "UTC") -> datetime:
    """Parse an ISO 8601 date or time. A year or a month alone means its first day."""
    text = str(value).strip()
    try:
        timestamp = datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError:
        raise BadInputError(
            f"{text!r} is not a time. Write it like 2024-03-31 or 2024-03-31T14:30."
        ) from None
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=load_timezone(timezone))


def format_time_value(value: datetime | float | None) -> str:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return "" if value is None else str(value)


def datetime_to_ticks(timestamp: datetime) -> int:
    return (timestamp - _EPOCH.replace(tzinfo=UTC)) // timedelta(microseconds=1)


def _check_unit(time_kind: str, length: WindowLength) -> None:
    if time_kind == "calendar" and length.unitless:
        raise BadInputError(
            f"The times are dates, so the window needs a unit: {length}s, {length}d, {length}y."
        )
    if time_kind == "number" and length.months:
        raise BadInputError(
            f"The times are plain numbers, which have no months or years, so {length} cannot be used. Give a "
            f"plain number or, if they are seconds, days: {30 * length.months}d."
        )


def _ticks_to_number(ticks: int) -> int | float:
    return ticks / TICKS_PER_SECOND if ticks % TICKS_PER_SECOND else ticks // TICKS_PER_SECOND


def _naive_to_ticks(local_time: datetime) -> int:
    return (local_time - _EPOCH) // timedelta(microseconds=1)


def _ticks_to_naive(ticks: int) -> datetime:
    """Convert to a naive datetime, clamped to a range that is representable in every time zone."""
    clamped = max(_naive_to_ticks(datetime(1, 1, 3)), min(ticks, _naive_to_ticks(datetime(9999, 12, 29))))
    return _EPOCH + timedelta(microseconds=clamped)


def _get_month_index(local_time: datetime) -> int:
    """Return the number of months since January of year 0."""
    return 12 * local_time.year + local_time.month - 1


def _get_month_start(month: int) -> datetime:
    year, month_index = divmod(max(13, min(month, 12 * 9999 + 11)), 12)
    return datetime(year, month_index + 1, 1)
