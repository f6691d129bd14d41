"""Print an answer as a table for people, or as CSV or JSON for programs."""

import csv
import json
import sys
from collections.abc import Sequence
from datetime import datetime, time
from enum import StrEnum
from typing import Any, TextIO

from rich.cells import cell_len

from anabranch.formatting import escape_unprintable
from anabranch.service.answers import Answer, to_json_value
from anabranch.writers.formulas import escape_formula

TERMINAL_ROW_LIMIT = 200


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def print_lines(*lines: str, file: TextIO | None = None) -> None:
    """Print each line with its control characters escaped, since it may quote a file's name or a cell."""
    print(*map(escape_unprintable, lines), sep="\n", file=file, flush=True)


def print_answer(answer: Answer, format: Format = Format.TABLE) -> None:
    """With CSV, the notes go to standard error."""
    if format == Format.JSON:
        print(json.dumps(answer.to_json(), ensure_ascii=False))
        return
    if format == Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(_format_csv_cell, row) for row in (answer.columns, *answer.rows))
    elif answer.rows:
        print(*_format_table(answer.columns, answer.rows, answer.brief or answer.columns), "", sep="\n")
    notes = list(answer.notes) if answer.rows or answer.notes else ["No rows."]
    if answer.next_offset is not None:
        notes.append(f"There are more rows: go on with --offset {answer.next_offset}, or raise --limit.")
    if answer.source:
        notes.append(f"From {answer.source}.")
    for note in notes:
        print(escape_unprintable(note), file=sys.stderr if format == Format.CSV else sys.stdout)


def _format_table(
    names: Sequence[str], rows: Sequence[Sequence[Any]], visible_names: Sequence[str]
) -> list[str]:
    """Numbers are right-aligned. Nothing is truncated or wrapped, so that lines can be searched."""
    columns = []
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        if name not in visible_names:
            continue
        dates_only = all(value.time() == time() for value in values if isinstance(value, datetime))
        cells = [escape_unprintable(name), *(_format_table_cell(value, dates_only) for value in values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        is_numeric = all(value is None or type(value) in (int, float) for value in values)
        paddings = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append(
            [
                padding + cell if is_numeric else cell + padding
                for padding, cell in zip(paddings, cells, strict=True)
            ]
        )
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _format_table_cell(value: Any, dates_only: bool = False) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat() if dates_only else to_json_value(value.replace(microsecond=0))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and to_json_value(value) is not None:
        return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_format_table_cell, value))
    if isinstance(value, dict):
        return ", ".join(
            f"{escape_unprintable(str(name))} {_format_table_cell(each)}" for name, each in value.items()
        )
    return "" if to_json_value(value) is None else escape_unprintable(str(value))


def _format_csv_cell(value: Any) -> Any:
    value = to_json_value(value)
    if isinstance(value, list):
        value = ("; " if any(isinstance(each, str) for each in value) else " ").join(map(str, value))
    if isinstance(value, bool | dict):
        return json.dumps(value, ensure_ascii=False)
    return escape_formula(value) if isinstance(value, str) else value
