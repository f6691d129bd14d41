"""Parse textual dates and times of day as microseconds since 1970."""

import re
from datetime import UTC, datetime

import polars as pl

from anabranch.readers.table import drop_nulls
from anabranch.snapshots.windows import TICKS_PER_SECOND

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

# English, German, French, Spanish, Italian, Portuguese and Dutch prefixes.
_MONTH_NAMES = (
    "jan jän ene gen", "feb fév fev", "mar mär mrz mrt maa", "apr avr abr", "may mai mag mei", "jun juin giu",
    "jul juil lug", "aug aoû aou ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic",
)  # fmt: skip
_MONTHS = {name: str(number) for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# CST, BST and IST are omitted because they are ambiguous.
_UTC_OFFSETS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cdt": -5}
_UTC_OFFSETS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_TIME_OF_DAY = (
    r"(?:t|[\s,_:]+(?:at\s)?)(?<hour>\d{1,2})[:h](?<minute>\d\d)(?::(?<second>\d\d)(?<fraction>[.,]\d+)?)?"
    r"(?:\s*(?<meridiem>[ap])\.?m\b\.?)?"
    rf"(?:\s*(?<zone>{'|'.join(sorted(_UTC_OFFSETS, key=len, reverse=True))}))?"
    r"(?:\s*(?<sign>[-+])(?<offset_hours>\d\d?):?(?<offset_minutes>\d\d)?\b(?:\s*(?:\(.*\)|\[.*\]|utc))?)?"
)
_DATE = r"^(?<a>\d{1,4}|\pL{3,})[\s,./-]+(?<b>\d{1,2}|\pL{3,})[\s,./-]+(?<c>\d{1,4})\.?$"
_NORMALIZATIONS = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", ""),
    (r"(\d)(?:st|nd|rd|th)\b|\s(?:of|de)\b", "${1}"),
    (r"^(\d{4})(\d\d)(\d\d)[t _-]?(\d\d)(\d\d)(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}"),
    (r"^(\d{4})(\d\d)(\d\d)\b", "${1}-${2}-${3}"),
    (r"\s(\d\d?)\.(\d\d)\.(\d\d)$", " ${1}:${2}:${3}"),
    (r"\s(\d\d?)\s*([ap]m)$", " ${1}:00 ${2}"),
    (r"^(\d{4})[年년]\s*(\d\d?)[月월]\s*(\d\d?)[日일]", "${1}-${2}-${3} "),
    (r"^(\d{4})[-/m](\d\d?)$", "${1}-${2}-01"),
    (r"^(\pL{3,}|\d\d?)[\s./-]+(\d{4})$", "${2}-${1}-01"),
)
_ISO_8601 = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z|\+00:00| UTC|[-+]\d\d:?\d\d)?)?")


def parse_iso_times(cells: pl.Series, zone: str) -> pl.Series | None:
    """Parse the `cells` in the ISO 8601 variant of the first one; others give null. This is the fast path.

    Return None if the first cell is not in ISO 8601.
    """
    match = _ISO_8601.fullmatch(drop_nulls(cells).first() or "")  # type: ignore[arg-type]
    if not match:
        return None
    separator, seconds, fraction, offset = match.groups()
    pattern = "%Y-%m-%d" + (f"{separator}%H:%M" if separator else "") + (":%S" if seconds else "")
    if fraction:
        pattern += f".%{len(fraction) - 1}f" if len(fraction) in (4, 7, 10) else "%.f"
    if offset in ("Z", "+00:00", " UTC"):
        return parse_with_pattern(cells, pattern + offset, "UTC")
    return parse_with_pattern(cells, pattern + ("%z" if offset else ""), zone)


def parse_with_pattern(cells: pl.Series, pattern: str, zone: str) -> pl.Series:
    return convert_to_ticks(cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False), zone)


def convert_to_ticks(times: pl.Series, zone: str) -> pl.Series:
    """Convert dates or datetimes to ticks. Naive `times` are local to `zone`.

    An ambiguous local time is taken as its first occurrence, and a nonexistent one gives null.
    """
    if times.dtype == pl.Date:
        times = times.cast(pl.Datetime("us"))
    if zone != "UTC" and times.dtype.time_zone is None:  # type: ignore[attr-defined]
        local = _localize_times(times, zone)
        if local.null_count() > times.null_count():  # If DST skips midnight, the day starts at 01:00.
            shifted = _localize_times(times.dt.offset_by("1h"), zone)
            local = shifted.zip_with(local.is_null() & (times == times.dt.truncate("1d")), local)
        times = local
    return times.dt.epoch("us")


def _localize_times(times: pl.Series, zone: str) -> pl.Series:
    return times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")


class TokenizedDates:
    """The distinct cells of a column, split into the fields of a date and of a time of day."""

    def __init__(self, cells: pl.Series) -> None:
        self._cells = cells
        text = pl.col("cell").str.to_lowercase()
        for pattern, replacement in _NORMALIZATIONS:
            text = text.str.replace_all(pattern, replacement)
        date_text = pl.col("text").str.replace(_TIME_OF_DAY, " ").str.strip_chars()
        self._time_fields = (
            cells.drop_nulls()
            .unique(maintain_order=True)
            .to_frame("cell")
            .with_columns(text=text)
            .with_columns(date_text=date_text, time_of_day=pl.col("text").str.extract_groups(_TIME_OF_DAY))
            .unnest("time_of_day")
        )
        self._date_fields = self._time_fields.select(pl.col("date_text").unique()).with_columns(
            pl.col("date_text").str.extract_groups(_DATE).struct.unnest()
        )

    def parse_all_orders(self) -> pl.DataFrame:
        """Return a row for each distinct date text: an example `cell`, and its date under each order."""
        examples = self._time_fields.select("date_text", "cell").unique(
            "date_text", keep="first", maintain_order=True
        )
        expressions = {order: _build_date_expression(order, is_inferring=True) for order in DATE_ORDERS}
        dates = self._date_fields.select("date_text", **expressions)
        return examples.join(dates, "date_text", maintain_order="left").drop("date_text")

    def parse_ticks(self, order: str, zone: str) -> pl.Series:
        """Return the ticks of the cells, null where invalid. `zone` applies to cells with no offset."""
        dates = self._date_fields.select("date_text", date=_build_date_expression(order))
        hour, minute, second, offset_hours, offset_minutes = (
            pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
            for name in ("hour", "minute", "second", "offset_hours", "offset_minutes")
        )
        meridiem = pl.col("meridiem")
        hour_24 = (
            pl.when(meridiem.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (meridiem == "p"))
        )
        seconds = hour_24 * 3600 + minute * 60 + second
        fraction = pl.col("fraction").str.slice(1, 6).str.pad_end(6, "0")
        microseconds = fraction.cast(pl.Int64, strict=False).fill_null(0)
        is_valid = (
            (minute < 60) & (second <= 60) & (seconds <= 86_400) & (offset_hours < 24) & (offset_minutes < 60)
        )
        sign = pl.when(pl.col("sign") == "-").then(-1).when(pl.col("sign") == "+").then(1)
        zone_offset = pl.col("zone").replace_strict(_UTC_OFFSETS, default=None, return_dtype=pl.Int64) * 3600
        times = self._time_fields.join(dates, "date_text").select(
            "cell",
            naive=pl.when(is_valid).then(
                pl.col("date").dt.epoch("us") + seconds * TICKS_PER_SECOND + microseconds
            ),
            offset=pl.coalesce(sign * (offset_hours * 3600 + offset_minutes * 60), zone_offset)
            * TICKS_PER_SECOND,
        )
        local = convert_to_ticks(times["naive"].cast(pl.Datetime("us")), zone)
        ticks = local.zip_with(times["offset"].is_null(), times["naive"] - times["offset"])
        return self._cells.replace_strict(times["cell"], ticks, default=None, return_dtype=pl.Int64)


def _build_date_expression(order: str, *, is_inferring: bool = False) -> pl.Expr:
    """Build a date from the fields a, b and c. A leading 4-digit year or a month name overrides `order`."""
    a, b, c, text = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("date_text")
    fields = {"ymd": (a, b, c), "mdy": (c, a, b), "dmy": (c, b, a)}  # (year, month, day)
    year, month, day = (
        pl.when(a.str.contains(r"^\d{4}")).then(year_first)
        .when(a.str.contains(r"^\pL")).then(month_first)
        .when(b.str.contains(r"^\pL")).then(day_first)
        .otherwise(default)
        for year_first, month_first, day_first, default in zip(*fields.values(), fields[order], strict=True)
    )  # fmt: skip
    month = month.str.extract(r"^(jui.|\pL{3}|\d+)").replace(_MONTHS).cast(pl.Int32, strict=False)
    digit_count, year = year.str.len_bytes(), year.cast(pl.Int32, strict=False)
    with_century = year + 1900 + 100 * (year < 69)
    full_year: pl.Expr = pl.when(digit_count == 4).then(year).when(digit_count == 2).then(with_century)
    if is_inferring and order == "ymd":  # 31/01/24 is not in 2031.
        full_year = pl.when((digit_count == 4) | (full_year <= datetime.now(UTC).year)).then(full_year)
    date = pl.format("{}-{}-{}", full_year, month, day).str.to_date("%Y-%m-%d", strict=False)
    week_start = (text.str.extract(r"^(\d{4}-w\d\d)$") + "-1").str.to_date("%G-w%V-%u", strict=False)
    quarter_month = text.str.extract(r"^\d{4}[- ]?q([1-4])$").cast(pl.Int32) * 3 - 2
    quarter_start = pl.format("{}-{}-1", text.str.head(4), quarter_month).str.to_date(
        "%Y-%m-%d", strict=False
    )
    return pl.coalesce(date, week_start, quarter_start)
