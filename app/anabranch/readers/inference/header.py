"""Find where a table starts, below any titles and comments, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from anabranch.errors import BadInputError, LimitError
from anabranch.readers import limits
from anabranch.readers.inference.column_names import has_endpoint_names, is_header, normalize_name
from anabranch.readers.options import ReadOptions

HEAD_ROWS = 1_000
"""The number of leading rows that are searched for the start of the table."""
COMMENT = re.compile(r"^\s*(?:[#%]+(?:\s|$)|[#%]{2})")
_NUMBER_OR_DATE = re.compile(
    r"[-+]?\.?\d[\d\s.,:/TZe+-]*(?:[AP]M|UTC)?|.*\d\d:\d\d.*|\d+\W\w{3,9}\W\d+", re.I
)

type _RowsByIndex = dict[int, list[str]]


class TableStart(NamedTuple):
    header: list[str] | None
    width: int
    first_data_index: int
    notes: list[str]


def find_table_start(
    name: str, rows: Sequence[list[str]], delimiter: str, options: ReadOptions
) -> TableStart:
    """Locate the table in `rows`: the trimmed leading rows of the file `name`, including blank ones."""
    nonblank = {index: cells for index, cells in enumerate(rows) if any(cells)}
    body = {index: cells for index, cells in nonblank.items() if not COMMENT.match(delimiter.join(cells))}
    if not body:
        raise BadInputError(f"{name} holds no rows.")
    # Of two equally common widths, the later one is the table's and the earlier one a title's.
    width_counts = Counter(map(_measure_width, reversed(body.values())))
    modal_width = max(width_counts, key=lambda width: (width > 1, width_counts[width]))
    if modal_width > limits.MAX_COLUMNS:
        raise LimitError(f"{name} has {modal_width:,} columns; the limit is {limits.MAX_COLUMNS:,}.")
    start = next(index for index, cells in body.items() if _is_table_row(cells, modal_width))
    header_index = _find_header(nonblank, body, start, modal_width, options)
    if header_index is None:  # Rows with empty trailing cells are narrower than the mode, but are not titles.
        start = next(
            index for index, cells in body.items() if index == start or _has_same_shape(cells, body[start])
        )
    else:
        start = header_index
    titles = [delimiter.join(cells).strip(delimiter) for index, cells in body.items() if index < start]
    notes = [f"Passed over the text above the table: {titles[0][:60]!r}."] if titles else []
    if header_index is None:
        width = max(width for width, count in width_counts.items() if width == modal_width or count > 2)
        return TableStart(None, width, start, notes)
    header = _strip_comment_marker(nonblank[start], is_space_delimited=delimiter == " ")
    first_cells = [cells[0] for index, cells in body.items() if index > start][:3]
    if len(header) == modal_width - 1 and first_cells == ["1", "2", "3"][: len(first_cells)]:
        header = ["", *header]  # R writes no name for its column of row numbers.
    return TableStart(header, len(header), start + 1, notes)


def is_number_or_date(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))


def _measure_width(cells: list[str]) -> int:
    """Return the number of `cells`, excluding trailing empty ones."""
    return max(index for index, cell in enumerate(cells) if cell) + 1


def _has_only_values(cells: list[str]) -> bool:
    return all(is_number_or_date(cell) for cell in cells if cell)


def _is_table_row(cells: list[str], modal_width: int) -> bool:
    # A row of numbers is data whatever its width, so that a malformed first row is reported.
    width = _measure_width(cells)
    return width == modal_width or (width > 1 and _has_only_values(cells))


def _has_same_shape(cells: list[str], reference: list[str]) -> bool:
    """Return whether a row has as many cells as `reference`, with numbers and dates in the same columns."""
    has_same_width = _measure_width(cells) > 1 and len(cells) == len(reference)
    return has_same_width and list(map(is_number_or_date, cells)) == list(map(is_number_or_date, reference))


def _strip_comment_marker(cells: list[str], *, is_space_delimited: bool) -> list[str]:
    first = cells[0].lstrip("#% ")
    return cells[1:] if is_space_delimited and not first and cells[0] else [first, *cells[1:]]


def _find_header(
    nonblank: _RowsByIndex, body: _RowsByIndex, start: int, modal_width: int, options: ReadOptions
) -> int | None:
    """Return the index of the header row, which may be a comment, or None. `body` excludes comments."""
    if options.header is False:
        return None
    option_values = (options.source, options.target, options.time, options.group)
    requested = {normalize_name(value) for value in option_values if value}
    requested = {name for name in requested if not name.isdigit()} - {"none", ""}
    candidates = []
    for index, cells in nonblank.items():
        is_comment = index not in body
        if index > start + 10 or (not is_comment and index >= start and _has_only_values(cells)):
            break
        names = _strip_comment_marker(cells, is_space_delimited=is_comment and cells[0] in "#%")
        has_table_width = len(names) == modal_width if is_comment else len(names) >= modal_width
        has_requested = requested and requested <= set(map(normalize_name, names))
        is_text = index <= start and _measure_width(cells) > 1 and not any(map(is_number_or_date, names))
        if (not is_comment and has_endpoint_names(names)) or (
            has_table_width and is_text and (has_requested or is_header(names))
        ):
            candidates.append((len(names) != modal_width, is_comment, index))
    if candidates:
        return min(candidates)[-1]
    later_rows = [cells for index, cells in body.items() if index > start]
    return start if options.header or _is_header_by_types(body[start], later_rows) else None


def _is_header_by_types(first_row: list[str], later_rows: list[list[str]]) -> bool:
    """Return whether `first_row` has no number or date, but has a word above a column of them."""
    if first_row[0] == "" and first_row[1:] == [str(index) for index in range(len(first_row) - 1)]:
        return True  # The default column names of pandas.
    if not later_rows or any(map(is_number_or_date, first_row)):
        return False
    for index, name in enumerate(first_row):
        column = [cells[index] for cells in later_rows if index < len(cells) and cells[index]]
        if name and sum(map(is_number_or_date, column)) > 0.8 * len(column):
            return True
    return False
