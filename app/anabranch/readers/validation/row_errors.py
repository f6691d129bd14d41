"""Report invalid rows by line number, or skip and count them."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from anabranch.errors import BadInputError
from anabranch.formatting import format_count
from anabranch.readers import limits
from anabranch.readers.table import ERROR, LINE, Table, concatenate_bytes

MAX_EXAMPLES = 5
_CONTROL_CHARACTER = r"[\x00-\x08\x0a-\x1f]"


class ErrorLog:
    """Counts the skipped and omitted rows of the entire input."""

    def __init__(self, skip_bad_rows: bool) -> None:
        self.skipped_count = 0
        self.omitted_counts: Counter[str] = Counter()
        """Valid rows that produce no edge, keyed by a `format_count` phrase that gives the reason."""
        self._skip_bad_rows = skip_bad_rows
        self._first_example: str | None = None

    def report_rows(self, row_count: int, examples: list[str]) -> None:
        """Count `row_count` invalid rows as skipped, or raise `BadInputError` if skipping is disabled."""
        if not self._skip_bad_rows:
            unlisted_count = row_count - len(examples)
            suffix = f"\n... and at least {unlisted_count:,} more." if unlisted_count > 0 else ""
            raise BadInputError(
                "\n".join(examples) + f"{suffix}\nNothing was stored. Correct the input, or give "
                "--skip-bad-rows to leave such rows out."
            )
        self.skipped_count += row_count
        self._first_example = self._first_example or examples[0]

    def format_notes(self) -> list[str]:
        notes = [
            f"Left out {format_count(count, phrase)}."
            for phrase, count in self.omitted_counts.items()
            if count
        ]
        if self.skipped_count:
            skipped = format_count(self.skipped_count, "bad row{s}")
            notes.append(f"Skipped {skipped}. The first: {self._first_example}")
        return notes


class _Failure(NamedTuple):
    mask: pl.Series
    cells: pl.Series
    template: str


class BlockValidator:
    """Collects the failed checks of one block."""

    def __init__(self, table: Table, block: pl.DataFrame) -> None:
        self._table, self._block = table, block
        self._failures: list[_Failure] = []
        if ERROR in block.columns:
            self.reject_rows(block[ERROR].is_not_null(), block[ERROR], "{}")

    def reject_rows(self, mask: pl.Series, cells: pl.Series, template: str) -> None:
        """Mark the rows in `mask` as invalid. The message is `template`, formatted with the row's cell."""
        if mask.any():
            self._failures.append(_Failure(mask.fill_null(False), cells, template))

    def check_present(self, cells: pl.Series, role: str) -> None:
        if cells.has_nulls():
            self.reject_rows(cells.is_null(), cells, f"the {role} is missing")

    def check_labels(self, cells: pl.Series, role: str) -> None:
        template = f"the {role} {{!r}} is longer than {limits.MAX_LABEL_BYTES:,} bytes, the limit"
        self.reject_rows(cells.str.len_bytes() > limits.MAX_LABEL_BYTES, cells, template)
        if np.frombuffer(concatenate_bytes(cells), np.uint8).min(initial=255) < ord(" "):
            template = f"the {role} {{!r}} has a line break or control character"
            self.reject_rows(cells.str.contains(_CONTROL_CHARACTER), cells, template)

    def check_label_lists(self, lists: pl.Series, role: str) -> None:
        label = pl.element()
        is_invalid = (label.str.len_bytes() > limits.MAX_LABEL_BYTES) | label.str.contains(_CONTROL_CHARACTER)
        self.check_labels(lists.list.eval(label.filter(is_invalid)).list.first(), role)

    def filter_valid(self, rows: pl.DataFrame, error_log: ErrorLog) -> pl.DataFrame:
        """Return the valid `rows`, and report the others to `error_log` unless they are blank lines."""
        if not self._failures:
            return rows
        is_invalid = pl.select(pl.any_horizontal(failure.mask for failure in self._failures)).to_series()
        indices = is_invalid.arg_true()
        has_text = self._block[indices].drop(LINE).select(pl.all().cast(pl.String).str.strip_chars() != "")
        indices = indices.filter(has_text.select(pl.any_horizontal(pl.all().fill_null(False))).to_series())
        if len(indices):
            error_log.report_rows(len(indices), list(map(self._format_error, indices.head(MAX_EXAMPLES))))
        return rows.filter(~is_invalid)

    def _format_error(self, row_index: int) -> str:
        _, cells, template = next(failure for failure in self._failures if failure.mask[row_index])
        cell = str(cells.slice(row_index, 1).cast(pl.String)[0])
        excerpt = cell if len(cell) <= 80 or cells.name == ERROR else cell[:60] + "..."
        return f"{self._table.format_location(self._block[LINE][row_index])}: {template.format(excerpt)}."
