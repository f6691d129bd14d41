"""Classify a column by a sample of its cells."""

import numpy as np
import polars as pl

from anabranch.readers.numbers import detect_decimal_separator, parse_finite_numbers
from anabranch.readers.table import Table
from anabranch.readers.timestamps.parser import (
    YEAR,
    compute_high_median,
    detect_time_format,
    get_current_ticks,
)

# Spreadsheets store a time of day as a time on their epoch date.
_TIME_OF_DAY = (
    r"(?i)^(?:1899-12-3\d )?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[-+]\d\d:?\d\d)?$"
)


def extract_numbers(cells: pl.Series) -> np.ndarray:
    return parse_finite_numbers(cells, detect_decimal_separator(cells) or "point")


def is_numeric(cells: pl.Series) -> bool:
    return 2 * len(extract_numbers(cells)) > len(cells)


def is_increasing(cells: pl.Series) -> bool:
    values = extract_numbers(cells)
    return len(values) > 1 and bool((np.diff(values) >= 0).all()) and values[0] < values[-1]


def is_row_number(table: Table, index: int) -> bool:
    values = extract_numbers(table.sample[index])
    return len(values) > 4 and values[0] in (0, 1) and bool((np.diff(values) == table.sample.stride).all())


def compute_jaccard_index(left: pl.Series, right: pl.Series) -> float:
    left_values, right_values = set(left), set(right)
    return len(left_values & right_values) / len(left_values | right_values)


def is_time_of_day(cells: pl.Series) -> bool:
    return cells.dtype == pl.Time or (
        cells.dtype == pl.String and bool(cells.head(5).str.contains(_TIME_OF_DAY).any())
    )


def is_calendar_time(cells: pl.Series) -> bool:
    time_format = detect_time_format(cells)
    if time_format != "epoch":
        return time_format in ("date", "compact")
    seconds = compute_high_median(extract_numbers(cells))
    while seconds >= 1e11:
        seconds /= 1000
    return seconds * 1e6 < get_current_ticks() + 10 * YEAR
