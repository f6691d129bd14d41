"""Parse records from JSON, JSON Lines or Python."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import isnan
from typing import Any

import polars as pl

from anabranch.errors import BadInputError, LimitError
from anabranch.readers import limits
from anabranch.readers.formats.delimited import iter_text_blocks
from anabranch.readers.sources.files import InputFile, make_parse_error
from anabranch.readers.table import ERROR, LINE, LIST_DELIMITER, Table, make_block

JSON_BLOCK_CHARACTERS = 8 << 20
_OPTIONAL_FIELDS = ("weight", "kind", "time")
# Numbers are decoded as strings, because a long id would lose digits as a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=float)


def read_records(name: str, records: Sequence[Any], *, is_file: bool = False) -> Table:
    """Read `records`: dicts, or tuples, which are treated like the rows of a file with no header."""
    if records and all(isinstance(record, tuple | list) for record in records):
        width = max(map(len, records))
        _check_field_count(width, len(records))
        columns = {
            str(index): make_text_series([row[index] if index < len(row) else None for row in records])
            for index in range(width)
        }
        block = make_block(pl.DataFrame(columns), 1)
        return Table(name, None, width, lambda: iter([block]), line_unit="row", is_file=is_file)
    block, header = _build_record_block(records, range(1, len(records) + 1), None)
    return Table(
        name, header, len(header), lambda: iter([block]), line_unit="row", is_file=is_file, is_sparse=True
    )


def read_json(file: InputFile, encoding: str) -> Table:
    """Read JSON Lines, an array of records, or an object that contains one, such as node-link data."""
    with file.open_text(encoding) as stream:
        first = _decode_line(stream.readline(limits.MAX_LINE_LENGTH))
    if (
        isinstance(first, dict)
        and _find_record_list(first) is None
        and (len(first) > 1 or file.suffix != ".json")
    ):
        return _read_json_lines(file, encoding)
    try:
        document = _DECODER.decode(file.read_text(encoding))
    except (json.JSONDecodeError, RecursionError) as error:
        raise make_parse_error(file, "JSON", error) from None
    if (records := document if isinstance(document, list) else _find_record_list(document)) is None:
        raise BadInputError(
            f"{file.name} holds no list of interactions. "
            'Give records such as {"source": "a", "target": "b"}, in a list or one a line.'
        )
    return read_records(file.name, records, is_file=True)


def _decode_line(line: str) -> Any:
    """Return the JSON value of `line`, or None if it is malformed."""
    try:
        return _DECODER.decode(line)
    except ValueError, RecursionError:
        return None


def _find_record_list(document: Any) -> list[Any] | None:
    keys = ("interactions", "edges", "links", "data", "rows", "records") if isinstance(document, dict) else ()
    return next((document[key] for key in keys if isinstance(document.get(key), list)), None)


def _read_json_lines(file: InputFile, encoding: str) -> Table:
    with file.open_text(encoding) as stream:
        _, header = _parse_lines(next(iter_text_blocks(file.name, stream, 1 << 20)), 1, None)

    def iter_blocks() -> Iterator[pl.DataFrame]:
        first_line = 1
        with file.open_text(encoding) as stream:
            for text in iter_text_blocks(file.name, stream, JSON_BLOCK_CHARACTERS):
                line_count = text.count("\n")
                if (cells := _parse_flat_lines(text, line_count, header)) is not None:
                    yield make_block(cells, first_line)
                else:
                    yield _parse_lines(text, first_line, header)[0]
                first_line += line_count

    return Table(file.name, header, len(header), iter_blocks, is_sparse=True)


def _parse_lines(text: str, first_line: int, header: list[str] | None) -> tuple[pl.DataFrame, list[str]]:
    lines = {number: line for number, line in enumerate(text.split("\n"), first_line) if line.strip()}
    return _build_record_block(list(map(_decode_line, lines.values())), list(lines), header)


def _parse_flat_lines(text: str, line_count: int, header: list[str]) -> pl.DataFrame | None:
    """Parse `text` with Polars, which is fast but reports no line numbers.

    Return None unless every line is one record of scalars, with no optional field that `header` lacks.
    """
    new_fields = "|".join(f'"{name}"' for name in _OPTIONAL_FIELDS if name not in map(str.lower, header))
    unsupported = "|".join(filter(None, [r":\s*(?:[\[{]|-?\d{19})", new_fields and f"(?i:{new_fields})"]))
    if not header or text.count("}\n") != line_count or pl.Series([text]).str.contains(unsupported).any():
        return None
    try:
        cells = pl.read_ndjson(text.encode(), schema=dict.fromkeys(header, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return cells if cells.height == line_count else None


def _build_record_block(
    records: Sequence[Any], line_numbers: Iterable[int], header: list[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """Return a block of `records`, and its header: `header` or, if that is None, all their fields."""
    metadata = [pl.Series(LINE, line_numbers, pl.Int64)]
    if not set(map(type, records)) <= {dict}:
        errors = [None if isinstance(record, Mapping) else "it is not a JSON object" for record in records]
        metadata.append(pl.Series(ERROR, errors, pl.String))
        records = [{} if error else record for record, error in zip(records, errors, strict=True)]
    columns = {}
    for name, values in _flatten_fields(records, "", 0):
        columns[name] = values
        _check_field_count(len(columns), len(records))
    if header is None:
        header = list(columns)
    elif new_fields := [name for name in columns if name not in header and name.lower() in _OPTIONAL_FIELDS]:
        raise BadInputError(
            f"The field {new_fields[0]!r} first appears after line {metadata[0][0]:,}. "
            "Add it to the first record."
        )
    nulls = [None] * len(records)
    cells = [
        make_text_series(columns.get(name, nulls)).alias(str(index)) for index, name in enumerate(header)
    ]
    return pl.DataFrame([*cells, *metadata]), header


def _check_field_count(field_count: int, record_count: int) -> None:
    max_fields = min(limits.MAX_COLUMNS, max(50, limits.MAX_BLOCK_CELLS // max(record_count, 1)))
    if field_count > max_fields:
        raise LimitError(
            f"The records have more than {max_fields:,} different fields, the limit for so many records."
        )


def _flatten_fields(records: Sequence[Any], prefix: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Yield (name, values) for each field of `records`. {"from": {"id": 1}} has the field `from.id`."""
    keys = dict.fromkeys(chain.from_iterable(records))
    _check_field_count(len(keys), len(records))
    for key in keys:
        values = [record.get(key) for record in records]
        if dict in set(map(type, values)):
            nested = [value if isinstance(value, dict) else {} for value in values]
            yield from _flatten_fields(nested, f"{prefix}{key}.", depth + 1) if depth < 3 else ()
            values = [None if isinstance(value, dict) else value for value in values]
            if not any(values):
                continue
        yield f"{prefix}{key}", values


def make_text_series(values: list[Any]) -> pl.Series:
    if not set(map(type, values)) <= {str, int, type(None)}:
        values = list(map(_format_value, values))
    try:
        return pl.Series(values, dtype=pl.String, strict=False)
    except UnicodeError, OverflowError:
        raise BadInputError("A cell holds text that is not valid Unicode, or too large a number.") from None


def _format_value(value: Any) -> str | None:
    if isinstance(value, list | tuple | set):
        return LIST_DELIMITER.join(filter(None, map(_format_value, value)))
    if isinstance(value, float):
        return "" if isnan(value) else str(value).removesuffix(".0")  # pandas uses NaN for missing values.
    return None if value is None else str(value)
