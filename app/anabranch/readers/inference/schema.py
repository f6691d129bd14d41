"""Infer the schema of each table: the roles of its columns and the source of its times."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers.inference.columns import ColumnRoles, infer_column_roles
from anabranch.readers.options import ReadOptions
from anabranch.readers.table import Table, trim_cells
from anabranch.readers.timestamps.date_order import DateOrderResolver
from anabranch.readers.timestamps.file_names import infer_file_times
from anabranch.readers.timestamps.parser import TIMELESS, TimeParser, join_time_columns, parse_time_literals

type _Layout = tuple[Table, ColumnRoles]


@dataclass(frozen=True)
class TableSchema:
    table: Table
    columns: ColumnRoles
    time_parser: TimeParser | None = None
    """None if the input has no times."""
    constant_time: int = 0
    """The time of every row, if the table has no time column."""
    constant_time_origin: str = ""

    @property
    def time_kind(self) -> str:
        return self.time_parser.kind if self.time_parser else TIMELESS

    @property
    def time_description(self) -> str:
        return self.constant_time_origin or (self.time_parser.description if self.time_parser else "")

    @property
    def column_titles(self) -> dict[str, str]:
        roles, get_title = vars(self.columns), self.table.get_column_title
        return {role: " + ".join(map(get_title, indices)) for role, indices in roles.items() if indices}

    @property
    def unused_titles(self) -> list[str]:
        table, used = self.table, set().union(*vars(self.columns).values())
        named = (index for index in range(table.width) if not table.header or table.header[index])
        return [table.get_column_title(index) for index in named if index not in used]


def infer_schemas(tables: list[Table], options: ReadOptions, stored_kind: str | None) -> list[TableSchema]:
    """Return a schema for each of `tables`. `stored_kind` is the network's time kind, if it has one."""
    layouts = []
    for table in tables:
        if table.is_empty:
            raise BadInputError(f"There are no interactions in {table.name}.")
        layouts.append((table, infer_column_roles(table, options)))
    timeless_names = [table.name for table, columns in layouts if not columns.time]
    if not timeless_names:
        return _infer_time_formats(layouts, options, stored_kind)
    if len(timeless_names) < len(tables):
        raise BadInputError(
            f"{timeless_names[0]} has no time, but other files have. Ingest it alone, with --at."
        )
    if options.at:
        literals, origin = [options.at] * len(tables), "given by --at"
    elif len(tables) > 1 and options.time is None:
        literals, criterion = infer_file_times(timeless_names)
        origin = f"a step for each file, by {criterion}"
    else:
        return [TableSchema(*layout) for layout in layouts]
    times, parser = parse_time_literals(literals, options, stored_kind)
    return [TableSchema(*layout, parser, time, origin) for layout, time in zip(layouts, times, strict=True)]


def _infer_time_formats(
    layouts: list[_Layout], options: ReadOptions, stored_kind: str | None
) -> list[TableSchema]:
    def iter_time_cells() -> Iterator[tuple[str, pl.Series]]:
        for table, columns in layouts:
            for block in table.iter_blocks():
                if (cells := trim_cells(join_time_columns(block, columns.time))).dtype == pl.String:
                    yield table.name, cells

    date_order, schemas = DateOrderResolver(options.date_order, iter_time_cells), []
    for table, columns in layouts:
        if len(columns.time) > 1:
            sample = join_time_columns(next(table.iter_blocks()).head(1000), columns.time)
        else:
            sample = table.sample[columns.time[0]]
        parser = TimeParser(sample, table.get_column_title(columns.time[0]), options, date_order, stored_kind)
        schemas.append(TableSchema(table, columns, parser))
    return schemas
