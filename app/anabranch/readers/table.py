"""The output of the parse stage: blocks of cells whose columns have no roles yet."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import polars as pl

from anabranch.errors import LimitError

LINE = "line"
ERROR = "error"
LIST_DELIMITER = "\x1f"
"""Joins the items of a list-valued cell. Labels cannot contain it."""

BLOCK_ROWS = 1 << 19
SAMPLE_ROWS = 4_000
_COMBINING_CHARACTER = r"[\p{M}\u1160-\u11ff]"  # Combining marks, and the jamo of a Hangul syllable.
_MIN_COMBINING_LEAD_BYTE = "\u0300".encode()[0]

type ColumnIndices = tuple[int, ...]


@dataclass
class Table:
    """Rows of cells, in blocks. Every call of `iter_blocks` starts at the first row.

    A block has the columns "0", "1", ..., mostly strings; LINE, for messages; and, if a row could not be
    split into cells, ERROR with the reason.
    """

    name: str
    header: list[str] | None
    width: int
    iter_blocks: Callable[[], Iterator[pl.DataFrame]]
    line_unit: str = "line"
    """What LINE counts, as messages name it."""
    fixed_roles: Mapping[str, int] = field(default_factory=dict)
    """The column index of each role that the format defines."""
    is_file: bool = True
    is_sparse: bool = False
    """Whether rows name their fields, so that an omitted weight means 1 and is not an error."""
    may_contain_lists: bool = True
    """Whether a cell of a file may contain several labels."""
    is_decimal_comma_likely: bool = False
    """Whether the file seems to come from a locale where 1.000 is a thousand."""
    notes: list[str] = field(default_factory=list)
    comment_count: int = 0
    max_rows: int | None = None
    """The limit on the rows that the entire input expands to. Only uploads have one."""

    def check_row_count(self, row_count: int) -> None:
        if self.max_rows is not None and row_count > self.max_rows:
            raise LimitError(
                f"{self.name} expands to more than {self.max_rows:,} rows, or to more data than so many rows "
                "usually hold. That is the limit for an upload of its size. Send it uncompressed or in "
                "parts, or use the command line."
            )

    @cached_property
    def sample(self) -> Sample:
        return Sample(next(self.iter_blocks(), None), self.width)

    @property
    def is_empty(self) -> bool:
        return not any(map(len, self.sample))

    def get_column_title(self, index: int) -> str:
        """Return the name of column `index` for use in messages, without control characters."""
        name = self.header[index] if self.header else ""
        title = "".join(character if character.isprintable() else " " for character in name[:80])
        return title or f"column {index + 1}"

    def normalize_labels(self, cells: pl.Series) -> pl.Series:
        """Return `cells` as strings. Those of a file are normalized to NFC, because macOS saves NFD."""
        cells = cast_to_text(cells)
        if not self.is_file:
            return cells
        if np.frombuffer(concatenate_bytes(cells), np.uint8).max(initial=0) < _MIN_COMBINING_LEAD_BYTE:
            return cells
        return cells.str.normalize("NFC") if cells.str.contains(_COMBINING_CHARACTER).any() else cells

    def format_location(self, line: int) -> str:
        return f"{self.name}, {self.line_unit} {line}"


class Sample:
    """The non-empty cells of each column, from evenly spaced rows of the first block."""

    def __init__(self, block: pl.DataFrame | None, width: int) -> None:
        if block is None:
            block = pl.DataFrame(schema=make_text_schema(width))
        self.stride = block.height // SAMPLE_ROWS + 1
        rows = block.gather_every(self.stride) if self.stride > 1 else block
        self._width = width
        self._get_column = cache(lambda index: drop_nulls(trim_cells(rows[str(index)])))

    def __getitem__(self, index: int) -> pl.Series:
        return self._get_column(index)

    def __iter__(self) -> Iterator[pl.Series]:
        return map(self._get_column, range(self._width))


def make_text_schema(width: int) -> dict[str, type[pl.DataType]]:
    return dict.fromkeys(map(str, range(width)), pl.String)


def make_block(cells: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Return `cells` with the column names of a block, and consecutive line numbers from `first_line`."""
    cells = cells.clone()
    cells.columns = [str(index) for index in range(cells.width)]
    return cells.hstack([pl.int_range(first_line, first_line + cells.height, eager=True).alias(LINE)])


def drop_nulls(cells: pl.Series) -> pl.Series:
    """Like `Series.drop_nulls`, but avoid the fixed cost of a query if there are no nulls."""
    return cells.drop_nulls() if cells.has_nulls() else cells


def concatenate_bytes(cells: pl.Series) -> bytes:
    """Return all `cells` as one UTF-8 string, which is far faster to search than the separate cells."""
    return cells.to_frame().select(pl.first().str.join().cast(pl.Binary)).item()


def trim_cells(cells: pl.Series) -> pl.Series:
    """Strip whitespace from strings and replace empty ones with null. Other types are returned unchanged."""
    if cells.dtype != pl.String:
        return cells
    cells = cells.str.strip_chars()
    is_empty = cells == ""
    return cells.set(is_empty, None) if is_empty.any() else cells


def cast_to_text(cells: pl.Series) -> pl.Series:
    """Return `cells` as trimmed strings. Spreadsheets and pandas store the id 7 as 7.0, which becomes "7"."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return trim_cells(cells if cells.dtype == pl.String else cells.cast(pl.String))
