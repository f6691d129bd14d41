"""Split delimited lines into records, so that an unescaped quotation mark never merges several rows.

Text such as `"hello` in one row and `say no"` in a later one is a well-formed CSV cell that spans the rows
between. So a cell with line breaks is accepted only if its lines do not look like rows of the table.
"""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from anabranch.readers.inference.header import is_number_or_date

_QUOTED_CELL = re.compile(r'\s*"((?:[^"]|"")*)"\s*')


class Record(NamedTuple):
    line_index: int
    cells: list[str]
    error: str | None = None


def split_records(lines: list[str], delimiter: str, quotes: str | None) -> Iterator[Record]:
    """Yield the records of `lines`, each of which ends in a newline.

    `quotes` is "csv" to trust RFC 4180 quoting, "literal" to make every line a record, or None to check.
    Tab-separated text often has no quoting at all, so there a suspect line is read literally. With another
    delimiter it is an error. Either way, the lines below it are then read as separate records.
    """
    index = 0
    while index < len(lines):
        start = index
        remaining_lines = (
            lines[offset] for offset in range(start, start + 1 if quotes == "literal" else len(lines))
        )
        reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = start + reader.line_num
                if (
                    end > index + 1
                    and quotes is None
                    and _has_enclosed_rows(cells, lines[index:end], delimiter)
                ):
                    error = (
                        f"a quotation mark encloses the next {end - index - 1:,} line(s), which look like "
                        "rows (give --quotes literal if they are rows, or --quotes csv if they are text)"
                    )
                    break
                yield Record(index, cells)
                index = end
            else:
                continue
        except csv.Error:
            error = "its quotation marks do not pair up, or a cell is too long (see --quotes literal)"
        is_literal = quotes == "literal" or (quotes is None and delimiter == "\t")
        yield Record(index, _split_literal_line(lines[index], delimiter), None if is_literal else error)
        index += 1


def _split_literal_line(line: str, delimiter: str) -> list[str]:
    """Split at every delimiter, and unquote only the cells that are quoted correctly."""
    cells = line.removesuffix("\n").split(delimiter)
    return [
        match[1].replace('""', '"') if (match := _QUOTED_CELL.fullmatch(cell)) else cell for cell in cells
    ]


def _has_enclosed_rows(cells: list[str], lines: list[str], delimiter: str) -> bool:
    """Return whether the first of the record's `lines` and a later one each have the shape of its `cells`."""
    text_index = next((index for index, cell in enumerate(cells) if "\n" in cell), 0)
    # Text may hold delimiters, so the columns after it are counted from the end.
    value_indices = [
        index if index < text_index else index - len(cells)
        for index, cell in enumerate(cells)
        if index != text_index and is_number_or_date(cell.strip())
    ]

    def is_row_like(line: str) -> bool:
        fields = line.split(delimiter)
        if not value_indices:
            return len(fields) == len(cells) > 1 and delimiter != " "
        # An empty text in the last column may be omitted.
        if len(fields) < max(2, len(cells) - (text_index == len(cells) - 1)):
            return False
        return 2 * sum(is_number_or_date(fields[index].strip()) for index in value_indices) >= len(
            value_indices
        )

    return is_row_like(lines[0]) and any(map(is_row_like, lines[1:]))
