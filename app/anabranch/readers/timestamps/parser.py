"""Detect the format of a time column, and parse it.

Every time becomes an integer number of ticks: microseconds since 1970 UTC for calendar times, or millionths
of a unitless number such as a season or the seconds since a study began.
"""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers.numbers import (
    detect_decimal_separator,
    normalize_numbers,
    parse_finite_numbers,
    parse_numbers,
)
from anabranch.readers.options import ReadOptions
from anabranch.readers.table import ColumnIndices, cast_to_text, drop_nulls
from anabranch.readers.timestamps.date_order import DateOrderResolver
from anabranch.readers.timestamps.dates import (
    DATE_ORDERS,
    TokenizedDates,
    convert_to_ticks,
    parse_iso_times,
    parse_with_pattern,
)
from anabranch.snapshots.windows import TICKS_PER_SECOND

CALENDAR, NUMBER, TIMELESS = "calendar", "number", "none"
YEAR = 31_556_952 * TICKS_PER_SECOND

# The years 1 to 9999, less a margin of one day, so that every time can be formatted in every zone.
MIN_DATE, MAX_DATE = -62_135_510_400 * TICKS_PER_SECOND, 253_402_128_000 * TICKS_PER_SECOND
MAX_NUMERIC_TIME = 2e12
_UNIT_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_UNIT_THRESHOLDS = np.array([1e11, 1e14, 1e17])  # 1e11 is the year 5138 in seconds, and 1973 in milliseconds.
_MIN_UNIX_TIME = 1e8
_SPREADSHEET_DAYS_TO_1970 = 25_569
_COMPACT_DATE_LENGTHS = (6, 8, 10, 12, 14)  # Prefixes of YYYYMMDDhhmmss.
_NAMED_STEP = r"^(\pL[\pL _#.-]*?)\s*(\d+)$"
_FORMAT_DESCRIPTIONS = {
    "number": "plain numbers",
    "step": "numbered steps",
    "year": "years",
    "epoch": "counted from 1970",
    "spreadsheet": "a spreadsheet's day numbers",
    "compact": "dates without separators",
}


def get_current_ticks() -> int:
    return int(datetime.now(UTC).timestamp()) * TICKS_PER_SECOND


def join_time_columns(block: pl.DataFrame, indices: ColumnIndices) -> pl.Series:
    """Join the columns `indices` of `block`: a date and a time of day, or a year, a month and a day."""
    if len(indices) == 1:
        return block[str(indices[0])]
    columns = [cast_to_text(block[str(index)]) for index in indices]
    has_time_of_day = len(columns) != 3 and columns[-1].str.contains(":", literal=True).any()
    if has_time_of_day:  # Spreadsheets add midnight to a date, and their epoch date to a time of day.
        columns = [
            columns[0].str.replace(r" 00:00:00(\.0+)?$", ""),
            columns[1].str.replace(r"^1899-12-3\d ", ""),
        ]
    return pl.select(pl.concat_str(columns, separator=" " if has_time_of_day else "-")).to_series()


def detect_time_format(cells: pl.Series, title: str = "", stored_kind: str | None = None) -> str | None:
    """Return "date" or a key of `_FORMAT_DESCRIPTIONS`, or None if most `cells` are not times."""
    cells = drop_nulls(cells)
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date"
    if cells.dtype.is_temporal():
        return NUMBER if cells.dtype == pl.Duration else None
    if cells.dtype == pl.String and 2 * cells.str.contains(r"^\d{4}-\d\d-\d\dT").sum() > len(cells):
        return "date"  # The common case for programs. The checks below take a tenth of a small batch's time.
    numbers = parse_finite_numbers(cells, detect_decimal_separator(cells))
    if len(numbers) and 2 * len(numbers) >= len(cells):
        return NUMBER if stored_kind == NUMBER else _detect_numeric_format(numbers, title)
    if cells.dtype != pl.String or cells.is_empty():
        return None
    cells = cells.gather_every(len(cells) // 100 + 1)
    iso_ticks = parse_iso_times(cells, "UTC")
    if iso_ticks is not None and 2 * iso_ticks.count() >= len(cells):
        return "date"
    if 2 * cells.str.contains(r"\d").sum() < len(cells):
        return None
    dates = TokenizedDates(cells).parse_all_orders()
    if 2 * max(dates[order].count() for order in DATE_ORDERS) >= dates.height:
        return "date"
    prefixes = cells.str.to_lowercase().str.extract(_NAMED_STEP)
    return "step" if prefixes.n_unique() == 1 and not prefixes.has_nulls() else None


def _detect_numeric_format(numbers: np.ndarray, title: str) -> str:
    median = compute_high_median(numbers)
    digit_count = len(str(int(median)))
    if median % 1 == 0 and digit_count in _COMPACT_DATE_LENGTHS and str(median)[:2] in ("19", "20"):
        cells = pl.Series(numbers).cast(pl.Int64, strict=False).cast(pl.String)
        ticks = _parse_compact_dates(cells, digit_count, "UTC")
        # Six digits may be a count, and ten a Unix time, so the title must confirm those.
        title_pattern = {6: "month|period|date", 10: "hour"}.get(digit_count, "")
        if re.search(title_pattern, title, re.I) and ticks.count() > 0.9 * len(numbers):
            return "compact"
    if "date" in title.lower() and 20_000 < median < 60_000:
        return "spreadsheet"
    year_fraction = np.mean((numbers % 1 == 0) & (numbers >= 1500) & (numbers <= 2100))
    is_past_year = 1800 <= median <= 1970 + get_current_ticks() / YEAR
    if (year_fraction > 0.9 and is_past_year) or (year_fraction > 0.5 and "year" in title.lower()):
        return "year"
    # Unlike Unix times, a counter that starts at zero also takes small values.
    small_count = np.count_nonzero((numbers > 1) & (numbers < _MIN_UNIX_TIME))
    return "epoch" if median >= _MIN_UNIX_TIME and small_count <= max(1, len(numbers) // 50) else NUMBER


def compute_high_median(numbers: np.ndarray) -> float:
    return float(np.quantile(numbers, 0.5, method="higher"))


def _is_spreadsheet_serial(cells: pl.Series, decimal: str | None) -> bool:
    """Return whether `cells` could be serial dates from 1982 to 2064, with times of day as fractions."""
    numbers = parse_finite_numbers(cells, decimal)
    return bool(((numbers > 30_000) & (numbers < 60_000)).all() and (numbers % 1).any())


def _parse_compact_dates(cells: pl.Series, digit_count: int, zone: str) -> pl.Series:
    padded = cells.set(cells.str.len_bytes() != digit_count, None) + "00000101000000"[digit_count:]
    return parse_with_pattern(padded, "%Y%m%d%H%M%S", zone)


class TimeParser:
    """Parses one time column, in the format that `options` specifies or that is detected from `sample`."""

    def __init__(
        self,
        sample: pl.Series,
        title: str,
        options: ReadOptions,
        date_order: DateOrderResolver,
        stored_kind: str | None,
    ) -> None:
        self._format = options.time_format or detect_time_format(sample, title, stored_kind) or "date"
        self._zone, self._date_order = options.timezone, date_order
        self._decimal = (
            None if self._format == "date" else options.decimal or detect_decimal_separator(sample)
        )
        self.kind = NUMBER if self._format in (NUMBER, "step") else CALENDAR
        is_inferred = not (options.time_format or stored_kind)
        if self.kind == NUMBER and is_inferred and _is_spreadsheet_serial(sample, self._decimal):
            raise BadInputError(
                f"Times such as {sample[0]} in {title or 'the input'} could be a spreadsheet's dates. "
                "Give --time-format spreadsheet or --time-format number."
            )
        if self._format == "compact":
            self._digit_count = len(
                str(int(compute_high_median(parse_finite_numbers(sample, self._decimal))))
            )

    @property
    def error_template(self) -> str:
        """The message for a cell that cannot be parsed, with a placeholder for its text."""
        template = f"the time {{!r}} is not valid where times are {self.description} (see --time-format)"
        has_local_times = self.kind == CALENDAR and self._zone != "UTC"
        return template + (f", or a clock change skips it in {self._zone}" if has_local_times else "")

    @property
    def description(self) -> str:
        if self._format == "date" and self._date_order.order:
            return f"dates, {DATE_ORDERS[self._date_order.order]}"
        if self._format in _UNIT_NANOSECONDS:
            return f"{self._format} since 1970"
        return _FORMAT_DESCRIPTIONS.get(self._format, "dates")

    def parse_cells(self, cells: pl.Series) -> pl.Series:
        """Return `cells` as ticks, with null for those that are invalid or out of range."""
        ticks = self._parse_by_format(cells)
        if self.kind == CALENDAR and ticks.count() and (ticks.min() < MIN_DATE or ticks.max() > MAX_DATE):  # type: ignore[operator]
            return ticks.set(~ticks.is_between(MIN_DATE, MAX_DATE), None)
        return ticks

    def _parse_by_format(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.Duration:
            return cells.dt.total_microseconds()
        if cells.dtype in (pl.Date, pl.Datetime):
            return convert_to_ticks(cells, self._zone)
        if self._format in ("epoch", NUMBER, *_UNIT_NANOSECONDS):
            ticks = self._parse_numeric_times(cells)
            if self._format == "epoch" and ticks.has_nulls() and cells.dtype == pl.String:
                return ticks.fill_null(self._parse_dates(cells.set(ticks.is_not_null(), None)))
            return ticks
        cells = cells.cast(pl.String).str.strip_chars()
        if self._format == "step":
            return self._parse_numeric_times(cells.str.extract(_NAMED_STEP, 2))
        if self._format in ("year", "compact"):
            digit_count = self._digit_count if self._format == "compact" else 4
            return _parse_compact_dates(cells.str.strip_suffix(".0"), digit_count, self._zone)
        if self._format == "spreadsheet":
            seconds = ((parse_numbers(cells, self._decimal) - _SPREADSHEET_DAYS_TO_1970) * 86_400).round()
            naive = (seconds * TICKS_PER_SECOND).cast(pl.Int64, strict=False)
            naive = naive.clip(MIN_DATE - TICKS_PER_SECOND, MAX_DATE + TICKS_PER_SECOND)
            return convert_to_ticks(naive.cast(pl.Datetime("us")), self._zone)
        if self._format == "date":
            return self._parse_dates(cells)
        try:
            return parse_with_pattern(cells, self._format, self._zone)
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise BadInputError(f"--time-format {self._format!r} cannot be used: {reason}") from None

    def _parse_dates(self, cells: pl.Series) -> pl.Series:
        iso_ticks = parse_iso_times(cells, self._zone)
        if iso_ticks is not None and iso_ticks.null_count() == cells.null_count():
            return iso_ticks
        dates = TokenizedDates(cells if iso_ticks is None else cells.set(iso_ticks.is_not_null(), None))
        ticks = dates.parse_ticks(self._date_order.resolve_order(dates), self._zone)
        return ticks if iso_ticks is None else iso_ticks.fill_null(ticks)

    def _parse_numeric_times(self, cells: pl.Series) -> pl.Series:
        # Integers are parsed as integers, because a float cannot represent nanoseconds since 1970 exactly.
        if cells.dtype == pl.String and self._decimal == "comma":
            cells = normalize_numbers(cells, self._decimal)
        numbers = cells if cells.dtype.is_float() else cells.cast(pl.Int64, strict=False)
        if numbers.null_count() > cells.null_count():
            unparsed = cells.set(numbers.is_not_null(), None).cast(pl.String).str.strip_chars()
            if self._format == "epoch":  # A spreadsheet that saves 1.7E+09 has lost the other digits.
                unparsed = unparsed.set(unparsed.str.contains(r"^\d(?:[.,]\d{0,5})?E\+"), None)
            floats = parse_numbers(unparsed, "point" if self._decimal else None)
            return self._scale_to_ticks(numbers).fill_null(self._scale_to_ticks(floats))
        return self._scale_to_ticks(numbers)

    def _scale_to_ticks(self, numbers: pl.Series) -> pl.Series:
        """Convert `numbers` to ticks. The unit of a Unix time is inferred from its magnitude."""
        values = numbers.fill_null(0).to_numpy()
        magnitudes = np.abs(values.astype(np.float64))
        unit: np.ndarray | int = _UNIT_NANOSECONDS.get(self._format, _UNIT_NANOSECONDS["s"])
        if self._format == "epoch" and not (magnitudes < _UNIT_THRESHOLDS[0]).all():
            unit = np.array(list(_UNIT_NANOSECONDS.values()))[
                np.searchsorted(_UNIT_THRESHOLDS, magnitudes, "right")
            ]
        is_in_range = magnitudes < MAX_NUMERIC_TIME * 1e9 / unit
        if not is_in_range.all():
            values = np.where(is_in_range, values, 0)
        if values.dtype.kind == "f":
            ticks = np.rint(values * (unit / 1000)).astype(np.int64)
        elif np.all(unit > 1):
            ticks = values * (unit // 1000)
        else:
            ticks = np.where(unit > 1, values * (unit // 1000), values // 1000)
        is_invalid = numbers.is_null() | pl.Series(~is_in_range)
        return pl.Series(ticks).set(is_invalid, None) if is_invalid.any() else pl.Series(ticks)


def parse_time_literals(
    literals: list[str], options: ReadOptions, stored_kind: str | None
) -> tuple[pl.Series, TimeParser]:
    """Parse `literals`, which come from --at or from file names. Return their ticks and the parser."""
    cells = pl.Series(literals)
    date_order = DateOrderResolver(options.date_order, lambda: iter([("--at", cells)]))
    parser = TimeParser(cells, "", options, date_order, stored_kind)
    if (ticks := parser.parse_cells(cells)).has_nulls():
        raise BadInputError(f"{cells.filter(ticks.is_null())[0]!r} is not a time. Write it like 2024-03-01.")
    return ticks, parser
