"""Parse delimited text in blocks, and record the line number of each row."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import polars as pl

from anabranch.errors import BadInputError, LimitError
from anabranch.readers import limits
from anabranch.readers.formats.dialect import WHITESPACE, detect_delimiter
from anabranch.readers.formats.quoting import split_records
from anabranch.readers.inference.header import COMMENT, HEAD_ROWS, find_table_start
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.files import InputFile
from anabranch.readers.table import ERROR, LINE, Table, make_block, make_text_schema
from anabranch.tuning import get_tuning


def read_delimited(file: InputFile, encoding: str, options: ReadOptions) -> Table:
    with file.open_text(encoding) as stream:
        head = next(iter_text_blocks(file.name, stream, 1 << 18), "").split("\n")[:HEAD_ROWS]
    if "\0" in head[0]:
        raise BadInputError(
            f"{file.name} is not a table in a format that Anabranch reads. If it is text, give --encoding."
        )
    delimiter = options.separator_character or detect_delimiter(file.name, head)
    rows, line_indices = _split_head(head, delimiter, options.quotes)
    header, width, first_data_index, notes = find_table_start(file.name, rows, delimiter, options)
    skipped_line_count = line_indices[first_data_index]

    def iter_blocks() -> Iterator[pl.DataFrame]:
        block_size = min(get_tuning().block_characters, 4 * limits.MAX_BLOCK_CELLS // width)
        table.comment_count, first_line = 0, skipped_line_count + 1
        with file.open_text(encoding) as stream:
            for _ in range(skipped_line_count):
                stream.readline()
            for text in iter_text_blocks(file.name, stream, block_size):
                if "#" in text or "%" in text:
                    text, comment_count = _erase_comments(text)
                    table.comment_count += comment_count
                text = _collapse_whitespace(text) if delimiter == WHITESPACE else text
                block, line_count = _parse_block(text, delimiter, width, first_line, options.quotes)
                first_line += line_count
                yield block

    table = Table(
        file.name, header, width, iter_blocks, notes=notes, is_decimal_comma_likely=delimiter == ";"
    )
    if not encoding.startswith("utf") and not options.encoding:
        table.notes.append(f"Took the encoding to be {encoding}; if names look wrong, give --encoding.")
    if not header and (konect_type := re.match(r"%\s*(sym|asym|bip)\b", head[0])):
        table.fixed_roles = dict(zip(("source", "target", "weight", "time"), range(width), strict=False))
        if konect_type[1] == "bip" and not (options.group or options.target):
            raise BadInputError(
                f"{file.name} links two kinds of node, whose ids overlap. To connect the nodes in column 1 "
                "that share one in column 2, give --source 1 --group 2."
            )
    return table


def iter_text_blocks(name: str, stream: IO[str], size: int) -> Iterator[str]:
    """Yield blocks of about `size` characters. Each ends with a newline, outside any quoted cell."""
    max_length = limits.MAX_LINE_LENGTH
    while text := stream.read(size):
        text += stream.readline(max_length + 1)
        if '"' in text and text.count('"') % 2:
            text += _read_to_closing_quote(stream)
        offset = 0
        while len(text) - offset > max_length:
            offset = text.rfind("\n", offset, offset + max_length + 1) + 1
            if not offset:
                raise LimitError(f"{name} has a line of more than {max_length:,} characters, the limit.")
        yield text if text.endswith("\n") else text.removesuffix("\x1a") + "\n"  # DOS's end-of-file marker


def _read_to_closing_quote(stream: IO[str]) -> str:
    lines, length = [], 0
    while length < limits.MAX_LINE_LENGTH and (line := stream.readline(limits.MAX_LINE_LENGTH + 1)):
        lines.append(line)
        length += len(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _split_head(lines: list[str], delimiter: str, quotes: str | None) -> tuple[list[list[str]], list[int]]:
    """Return the cells of the first records, and the index of the line that each starts on."""
    lines = [(_collapse_whitespace(line) if delimiter == WHITESPACE else line) + "\n" for line in lines]
    # A comment's quotation marks must not pair up with those of a row.
    lines = [line.replace('"', "") if COMMENT.match(line) else line for line in lines]
    records = list(split_records(lines, delimiter, quotes))
    rows = [[cell.replace("\n", " ").strip() for cell in record.cells] for record in records]
    return rows, [*(record.line_index for record in records), len(lines)]


def _collapse_whitespace(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def _erase_comments(text: str) -> tuple[str, int]:
    """Return `text` with comment lines emptied, which preserves line numbers, and their count.

    A label such as #python is not a comment.
    """
    quoted_or_comment = r'"[^"]*"|\n[#%](?:[#% \t][^\n]*|(?=\n))'
    if "\n#" not in (text := "\n" + text) and "\n%" not in text:
        return text[1:], 0
    comment_count = 0

    def replace_match(match: re.Match[str]) -> str:
        nonlocal comment_count
        is_comment = match[0][0] == "\n"
        comment_count += is_comment
        return "\n" if is_comment else match[0]

    return re.sub(quoted_or_comment, replace_match, text)[1:], comment_count


def _parse_block(
    text: str, delimiter: str, width: int, first_line: int, quotes: str | None
) -> tuple[pl.DataFrame, int]:
    """Return the rows of `text` and its number of lines.

    Polars is fast but reports no line numbers, so it is used only if every line is one well-formed row.
    """
    schema, has_quotes = make_text_schema(width), '"' in text
    if not (has_quotes and delimiter != WHITESPACE and f'{delimiter} "' in text):
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(
                text.encode(), has_header=False, separator=delimiter, schema=schema, missing_columns="insert"
            )
            if not has_quotes or cells.height == text.count("\n"):
                return make_block(cells, first_line), cells.height
    lines = [line + "\n" for line in text.split("\n")[:-1]]
    rows = []
    for line_index, row, error in split_records(lines, delimiter, quotes):
        if not error and any(cell.strip() for cell in row[width:]):
            error = f"it has {len(row)} cells, where the table has {width}"
        rows.append((*row[:width], *[None] * (width - len(row)), first_line + line_index, error))
    return pl.DataFrame(rows, {**schema, LINE: pl.Int64, ERROR: pl.String}, orient="row"), len(lines)
