"""Read spreadsheets: xlsx, xls and ods."""

import re
import zipfile

from anabranch.errors import BadInputError, LimitError
from anabranch.readers import limits
from anabranch.readers.inference.header import HEAD_ROWS, find_table_start
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.archives import ARCHIVE_ERRORS
from anabranch.readers.sources.files import CHUNK_BYTES, InputFile, make_parse_error
from anabranch.readers.table import Table, make_block


def read_workbook(file: InputFile, options: ReadOptions) -> Table:
    import fastexcel

    try:
        _check_sheet_sizes(file)
        workbook = fastexcel.read_excel(file.read_all())
        sheet_names = workbook.sheet_names
        if options.sheet and options.sheet not in sheet_names:
            raise BadInputError(f"{file.name} has no sheet {options.sheet!r}, only {', '.join(sheet_names)}.")
        sheets = {
            name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([options.sheet] if options.sheet else sheet_names)
        }
    except BadInputError:
        raise
    except (fastexcel.FastExcelError, *ARCHIVE_ERRORS) as error:
        raise make_parse_error(file, "a workbook", error) from None
    candidates = [name for name, grid in sheets.items() if grid.width > 1] or list(sheets)[:1]
    selected = [
        name for name in candidates if name.lower() in ("edges", "interactions", "links")
    ] or candidates
    if len(selected) > 1:
        raise BadInputError(
            f"{file.name} has tables on the sheets {', '.join(candidates)}. Pick one with --sheet."
        )
    [sheet_name] = selected
    grid = sheets[sheet_name].select(column for column in sheets[sheet_name] if column.count())
    rows = [[(cell or "").strip() for cell in row] for row in grid.head(HEAD_ROWS).iter_rows()]
    header, _, first_data_index, notes = find_table_start(file.name, rows, "\t", options)
    block = make_block(grid[first_data_index:], first_data_index + 1)
    if len(sheet_names) > 1:
        notes.append(f"Read the sheet {sheet_name!r}.")
    return Table(file.name, header, grid.width, lambda: iter([block]), line_unit="row", notes=notes)


def _check_sheet_sizes(file: InputFile) -> None:
    """Raise `LimitError` for an oversized sheet. Sheets load densely, so one distant cell exhausts memory."""
    if not zipfile.is_zipfile(file.content):
        return
    archive = zipfile.ZipFile(file.content)
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
        width = height = 0
        with archive.open(name) as sheet:
            text = b""
            while chunk := sheet.read(CHUNK_BYTES):
                text = text[-200:] + chunk
                if references := re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', text):
                    columns, rows = zip(*references, strict=True)
                    width = max(width, *map(_parse_column_letters, set(columns)))
                    height = max(height, *map(int, set(rows)))
        if width * height > limits.MAX_SHEET_CELLS:
            raise LimitError(
                f"A sheet of {file.name} reaches row {height:,} and column {width:,}; the limit is "
                f"{limits.MAX_SHEET_CELLS:,} cells. Clear the cells outside the table, or save it as CSV."
            )


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
