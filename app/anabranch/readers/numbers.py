"""Parse numbers with locale-specific decimal and thousands separators."""

import numpy as np
import polars as pl

# D stands for the decimal separator and T for the thousands separator.
_UNAMBIGUOUS_NUMBER = (
    r"^[-+]?(?:\d*D(?:\d{1,2}|\d{4,})|(?:0|\d{4,})D\d+|\d{1,3}(?:T\d{3})+D\d+|\d{1,3}(?:T\d{3}){2,})"
    r"(?:[eE][-+]?\d+)?$"
)
_DECIMAL_COMMA = _UNAMBIGUOUS_NUMBER.replace("D", ",").replace("T", r"\.")
_DECIMAL_POINT = _UNAMBIGUOUS_NUMBER.replace("D", r"\.").replace("T", ",")
AMBIGUOUS_NUMBER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def detect_decimal_separator(cells: pl.Series, *, require_comma: bool = True) -> str | None:
    """Return "comma" or "point" if the unambiguous `cells` agree on it (1,234 is ambiguous), else None.

    With `require_comma`, return None at once if no cell contains a comma.
    """
    if cells.dtype != pl.String or (require_comma and not cells.str.contains(",", literal=True).any()):
        return None
    has_comma, has_point = (cells.str.contains(pattern).any() for pattern in (_DECIMAL_COMMA, _DECIMAL_POINT))
    return None if has_comma == has_point else "comma" if has_comma else "point"


def normalize_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Rewrite `cells` with a decimal point and no thousands separators. `decimal` is their separator."""
    thousands = {"comma": r".\s'’", "point": r",\s'’", None: r"\s'’"}[decimal]
    is_grouped = cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?:[.,]\d+)?$")
    ungrouped = cells.str.replace_all(f"[{thousands}]", "").zip_with(is_grouped, cells)
    cells = ungrouped.str.replace("−", "-", literal=True)
    return cells.str.replace(",", ".", literal=True) if decimal == "comma" else cells


def parse_numbers(cells: pl.Series, decimal: str | None = None) -> pl.Series:
    """Return `cells` as floats, with null for those that are not numbers."""
    if cells.dtype.is_temporal():
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(cells))
    numbers = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String and (decimal == "comma" or numbers.null_count() > cells.null_count()):
        return normalize_numbers(cells, decimal).cast(pl.Float64, strict=False)
    return numbers


def parse_finite_numbers(cells: pl.Series, decimal: str | None) -> np.ndarray:
    """Return the finite numbers among `cells`, omitting all other cells."""
    numbers = parse_numbers(cells, decimal).drop_nulls().to_numpy()
    return numbers[np.isfinite(numbers)]
