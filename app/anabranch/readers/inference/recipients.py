"""Detect and split cells that list several targets."""

import polars as pl

from anabranch.readers.table import LIST_DELIMITER, cast_to_text


def detect_list_delimiter(sources: pl.Series, targets: pl.Series) -> str | None:
    """Return the delimiter of the lists in `targets`, or None.

    A character that also occurs in `sources` is part of a name, as in "Lee, Ann". A comma counts only if at
    least half of the items are e-mail addresses or occur as entire cells.
    """
    sources, targets = cast_to_text(sources), cast_to_text(targets)
    for delimiter in ";|,":
        lists = targets.filter(targets.str.contains(delimiter, literal=True))
        lists = lists.filter(~lists.str.contains(r"^[^;|,]*.$|&#?\w+;"))  # A trailing one, or an HTML entity.
        if lists.is_empty() or sources.str.contains(delimiter, literal=True).any():
            continue
        items = split_recipients(lists.head(1000).str.head(1000), delimiter).explode().drop_nulls()
        is_label = items.is_in(pl.concat([sources, targets]).implode()) | items.str.contains(
            "@", literal=True
        )
        if delimiter != "," or is_label.mean() >= 0.5:  # type: ignore[operator]
            return delimiter
    return None


def split_recipients(cells: pl.Series, delimiter: str) -> pl.Series:
    """Split each of `cells` into a list of labels. Python list literals, such as ['a', 'b'], are accepted."""
    if delimiter != LIST_DELIMITER:
        is_literal = cells.str.contains(r"^\[.*\]$")
        unquoted = cells.str.replace_all(r"""^\[\s*['"]?|['"]?\s*\]$""", "")
        unquoted = unquoted.str.replace_all(r"""['"],\s*['"]""", ",")
        cells = unquoted.zip_with(is_literal, cells).str.replace_all(delimiter, LIST_DELIMITER, literal=True)
    label = pl.element().str.strip_chars()
    return cells.str.split(LIST_DELIMITER).list.eval(label.filter(label != ""))
