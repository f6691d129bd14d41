"""Detect the delimiter of a text table."""

import re
from itertools import product

from anabranch.errors import BadInputError
from anabranch.readers.inference.column_names import has_endpoint_names
from anabranch.readers.inference.header import COMMENT

WHITESPACE = " "
"""As a delimiter: any run of spaces and tabs."""
_SAMPLE_LINES = 200
_QUOTED_CELL = re.compile(r'(?<![^\n,;|\t ])"(?:[^"]+|"")*+"')


def detect_delimiter(name: str, head: list[str]) -> str:
    """Return the delimiter of the file `name`, whose leading lines are `head`.

    CleverCSV decides only between several frequent characters. It is slow to import and to run, and alone it
    misreads Excel's directive, KONECT files, and cells that contain lists or "Last, First" names.
    """
    # The lines of a multi-line cell contain no delimiter, so they are joined.
    head = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), "\n".join(head)).split("\n")
    if directive := re.fullmatch(r'"?sep=(.)"?', head[0]):  # Excel's delimiter directive.
        return directive[1]
    lines = [line for line in head if line.strip() and not COMMENT.match(line)][:_SAMPLE_LINES]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    candidates = [
        char for char in "\t,;|" if 2 * sum(char in line for line in unquoted) >= max(len(lines), 1)
    ]
    # A list of recipients may contain more delimiters than the row does, so a header takes precedence.
    for line, delimiter in product(unquoted[:10], candidates):
        if has_endpoint_names(line.split(delimiter)):
            return delimiter
    if "\t" in candidates:  # KONECT separates numbers with both tabs and spaces.
        is_numeric = all(re.fullmatch(r"[\d\s.]+", line) for line in lines)
        return WHITESPACE if is_numeric and any(re.match(r" *\d+ +\d", line) for line in lines) else "\t"
    if len(candidates) < 2:
        return candidates[0] if candidates else WHITESPACE
    from clevercsv import Sniffer

    dialect = Sniffer().sniff("\n".join(lines)[: 1 << 14], delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        raise BadInputError(
            f"The delimiter of {name} could be any of {' '.join(candidates)}. Give --separator."
        )
    return dialect.delimiter
