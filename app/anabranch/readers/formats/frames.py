"""Read tables with typed columns: data frames and Parquet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers import limits
from anabranch.readers.formats.records import make_text_series
from anabranch.readers.sources.files import InputFile, make_parse_error
from anabranch.readers.sources.memory_check import check_parser_memory
from anabranch.readers.table import BLOCK_ROWS, LIST_DELIMITER, Table, cast_to_text, make_block

_TEXT_CONVERTERS: dict[Any, Callable[[pl.Series], pl.Series]] = {
    pl.List: lambda cells: cells.cast(pl.List(pl.String)).list.join(LIST_DELIMITER),
    pl.Binary: lambda cells: cells.bin.encode("hex"),
    pl.Object: lambda cells: make_text_series(cells.to_list()).alias(cells.name),
    **dict.fromkeys((pl.Categorical, pl.Enum, pl.Decimal, pl.Null), cast_to_text),
}


def read_frame(frame: pl.DataFrame) -> Table:
    frame = _flatten_frame(frame)

    def iter_blocks() -> Iterator[pl.DataFrame]:
        for index, cells in enumerate(frame.iter_slices(BLOCK_ROWS)):
            yield make_block(cells, index * BLOCK_ROWS + 1)

    return Table("the data frame", frame.columns, frame.width, iter_blocks, line_unit="row", is_file=False)


def read_pandas(frame: Any) -> Table:
    """Convert `frame` column by column, which does not require PyArrow. A named index becomes a column."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for name, column in frame.items():
        if getattr(column.dtype, "tz", None):
            cells = pl.Series(column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        elif column.dtype.kind in "Mm":
            cells = pl.Series(column.dt.as_unit("us").to_numpy())
        elif column.dtype.kind in "iuf" and not column.hasnans:
            cells = pl.Series(column.to_numpy())
        else:
            cells = make_text_series(column.astype(object).where(column.notna(), None).tolist())
        columns.append(cells.alias(str(name)))
    try:
        table = read_frame(pl.DataFrame(columns))
    except pl.exceptions.DuplicateError:
        raise BadInputError("The data frame has two columns of the same name. Rename one.") from None
    if table.header == list(map(str, range(table.width))):  # The default column names of pandas.
        table.header = None
    return table


def read_parquet(file: InputFile) -> Table:
    def iter_blocks() -> Iterator[pl.DataFrame]:
        first_line, byte_count = 1, 0
        try:
            for frame in _scan_parquet(file).collect_batches(chunk_size=BLOCK_ROWS):
                # Dictionary encoding stores a long string once, however many rows contain it.
                byte_count += _count_text_bytes(frame) if table.max_rows else 0
                table.check_row_count(byte_count // limits.BYTES_PER_UPLOADED_ROW)
                yield make_block(_flatten_frame(frame), first_line)
                first_line += frame.height
        except (pl.exceptions.PolarsError, OSError) as error:
            raise make_parse_error(file, "Parquet", error) from None

    try:
        empty_frame = _scan_parquet(file).head(0).collect()
        row_count = _scan_parquet(file).select(pl.len().cast(pl.Int64)).collect().item()  # From the footer.
    except (pl.exceptions.PolarsError, OSError) as error:
        raise make_parse_error(file, "Parquet", error) from None
    header = _flatten_frame(empty_frame).columns
    table = Table(file.name, header, len(header), iter_blocks, line_unit="row", max_rows=file.max_rows)
    table.check_row_count(max(row_count, row_count * len(header) // limits.CELLS_PER_UPLOADED_ROW))
    if any(dtype.is_nested() for dtype in empty_frame.dtypes):
        check_parser_memory(file, _decode_parquet, is_text=False)
    return table


def _scan_parquet(file: InputFile) -> pl.LazyFrame:
    file.content.seek(0)
    return pl.scan_parquet(file.content)


def _decode_parquet(file: InputFile) -> None:
    with suppress(pl.exceptions.PolarsError):  # `read_parquet` reports these.
        for _ in _scan_parquet(file).collect_batches(chunk_size=BLOCK_ROWS):
            pass


def _count_text_bytes(frame: pl.DataFrame) -> int:
    return sum(map(_count_column_bytes, frame))


def _count_column_bytes(cells: pl.Series) -> int:
    if cells.dtype == pl.Struct:
        return _count_text_bytes(cells.struct.unnest())
    if cells.dtype == pl.List:
        return _count_column_bytes(cells.explode())
    if cells.dtype in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        sizes = cells.bin.size() if cells.dtype == pl.Binary else cells.cast(pl.String).str.len_bytes()
        return int(sizes.cast(pl.Int64).sum())
    return 0


def _flatten_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """Unnest structs, convert flat lists and encoded types to strings, and drop other nested columns."""
    columns = []
    for cells in frame:
        if cells.dtype == pl.Struct:
            columns += [
                field.alias(f"{cells.name}.{field.name}") for field in _flatten_frame(cells.struct.unnest())
            ]
        elif not cells.dtype.is_nested() or (cells.dtype == pl.List and not cells.dtype.inner.is_nested()):  # type: ignore[attr-defined]
            convert = _TEXT_CONVERTERS.get(cells.dtype.base_type())
            columns.append(convert(cells) if convert else cells)
    return pl.DataFrame(columns)
