"""Read node attributes from a table with one row for each node, or for each node and time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers import limits
from anabranch.readers.formats.detection import parse_input
from anabranch.readers.inference.column_names import PERSON_NAMES, find_best_matches, normalize_name
from anabranch.readers.inference.columns import find_time_by_name, resolve_column_option
from anabranch.readers.interactions import check_time_kind
from anabranch.readers.options import ReadOptions
from anabranch.readers.table import LINE, ColumnIndices, Table, trim_cells
from anabranch.readers.timestamps.date_order import DateOrderResolver
from anabranch.readers.timestamps.parser import TimeParser, join_time_columns, parse_time_literals
from anabranch.readers.validation.row_errors import BlockValidator, ErrorLog
from anabranch.readers.validation.rows import validate_times

_NODE_NAMES = [{"node"}, {"id"}, *PERSON_NAMES, {"label", "email"}]
_SINCE_NAMES = [{"since", "from", "validfrom", "joined", "effective"}]


class AttributeTable(NamedTuple):
    nodes: pl.Series
    since: pl.Series | None
    """None if the values apply at all times."""
    time_kind: str | None
    values: pl.DataFrame
    """One string column for each attribute."""
    notes: list[str]


def read_attributes(
    source: Any, options: ReadOptions, time_kind: str | None, node_column: str | None, names: list[str] | None
) -> AttributeTable:
    """Read `source`, an item of `open_inputs`. `names` are the attribute names, for a file with no header."""
    table = _parse_node_table(source, options, node_column)
    node_index = _find_node_column(table, node_column)
    time_indices = _find_time_columns(table, node_index, options)
    names_by_index = _name_attribute_columns(table, {node_index, *time_indices}, names)
    node_key, roles = str(node_index), f"node = {table.get_column_title(node_index)}"

    def iter_time_cells() -> Iterator[tuple[str, pl.Series]]:
        for block in table.iter_blocks():
            yield table.name, trim_cells(join_time_columns(block, time_indices))

    parser = None
    if time_indices:
        title = table.get_column_title(time_indices[0])
        roles += f", time = {title}"
        date_order = DateOrderResolver(options.date_order, iter_time_cells)
        parser = TimeParser(next(iter_time_cells())[1].head(1000), title, options, date_order, time_kind)
        check_time_kind({parser.kind: table.name}, time_kind)
    error_log, valid_blocks, value_count = ErrorLog(options.skip_bad_rows), [], 0
    for block in table.iter_blocks():
        value_count += block.height * len(names_by_index)  # Each value is stored as a row.
        table.check_row_count(value_count)
        validator = BlockValidator(table, block)
        columns = {key: table.normalize_labels(block[key]) for key in map(str, (node_index, *names_by_index))}
        validator.check_present(columns[node_key], "node")
        for key, cells in columns.items():
            validator.check_labels(cells, "node" if key == node_key else "value")
        if parser:
            columns["since"] = validate_times(join_time_columns(block, time_indices), parser, validator)
        valid_blocks.append(validator.filter_valid(pl.DataFrame({**columns, LINE: block[LINE]}), error_log))
    if not any(block.height for block in valid_blocks):
        raise BadInputError(f"Every row of {table.name} is bad. {' '.join(error_log.format_notes())}")
    rows = _deduplicate_rows(table, pl.concat(valid_blocks), [node_key, "since"] if parser else [node_key])
    since = rows["since"] if parser else None
    if options.at:
        ticks, parser = parse_time_literals([options.at], options, time_kind)
        check_time_kind({parser.kind: "--at"}, time_kind)
        since = ticks.new_from_index(0, rows.height)
    values = pl.DataFrame({name: rows[str(index)] for index, name in names_by_index.items()})
    notes = [f"Columns: {roles}.", *table.notes, *error_log.format_notes()]
    return AttributeTable(rows[node_key], since, parser.kind if parser else None, values, notes)


def _parse_node_table(source: Any, options: ReadOptions, node_column: str | None) -> Table:
    """Parse `source`. If all its cells are words, only the name of the node column identifies a header."""
    table = parse_input(source, options, node_table=True)
    if table.is_empty:
        raise BadInputError(f"There are no rows in {table.name}.")
    if table.header or options.header is not None or not table.is_file:
        return table
    first_row = [str(cell or "") for cell in next(table.iter_blocks()).row(0)[: table.width]]
    if node_column and not node_column.isdigit():
        matches = find_best_matches(first_row, [{normalize_name(node_column)}])
    else:  # After the first column, a word such as `member` is likely to be a value.
        matches = find_best_matches(first_row[:1], _NODE_NAMES)
        matches = matches or find_best_matches(first_row, [{"node", "id", "name"}])
    if any((table.sample[index] == first_row[index].strip()).sum() == 1 for index in matches):
        return _parse_node_table(source, replace(options, header=True), node_column)
    return table


def _find_node_column(table: Table, node_column: str | None) -> int:
    if node_column is not None and (indices := resolve_column_option(table, node_column, "node")):
        return indices[0]
    header = table.header or []
    matches = find_best_matches(header, _NODE_NAMES)
    return matches[0] if matches else next((index for index, name in enumerate(header) if name), 0)


def _find_time_columns(table: Table, node_index: int, options: ReadOptions) -> ColumnIndices:
    """Return the time columns. If every node has one row, a `year` or `date` is an ordinary attribute."""
    if options.at or options.time is not None:
        return () if options.at else resolve_column_option(table, str(options.time), "time")
    header, excluded = table.header or [], {node_index}
    nodes = pl.concat(table.normalize_labels(block[str(node_index)]) for block in table.iter_blocks())
    nodes = nodes.drop_nulls()
    matches = find_best_matches(header, [{"since", "validfrom"}], excluded)
    if matches or nodes.n_unique() == len(nodes):
        return tuple(matches[:1])
    return find_time_by_name(table, excluded) or tuple(find_best_matches(header, _SINCE_NAMES, excluded)[:1])


def _name_attribute_columns(table: Table, excluded: set[int], names: list[str] | None) -> dict[int, str]:
    header = table.header or [f"column{index + 1}" for index in range(table.width)]
    indices = [index for index in range(table.width) if index not in excluded and header[index]]
    if not indices:
        raise BadInputError(f"{table.name} has no column for an attribute, beside the one for the node.")
    if names and len(names) != len(indices):
        raise BadInputError(
            f"--names has {len(names)} names, but {table.name} has {len(indices)} attributes."
        )
    names = names or [header[index] for index in indices]
    for name in names:
        is_valid = name.isprintable() and 0 < len(name.encode()) <= limits.MAX_LABEL_BYTES
        if names.count(name) > 1 or not is_valid:
            raise BadInputError(f"{name[:60]!r} is repeated, or cannot name an attribute. Give --names.")
    return dict(zip(indices, names, strict=True))


def _deduplicate_rows(table: Table, rows: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """Drop repeated `rows`. Raise `BadInputError` if two with the same `key` columns differ in a value."""
    rows = rows.unique([name for name in rows.columns if name != LINE], keep="first", maintain_order=True)
    conflicts = rows.filter(~pl.struct(key).is_first_distinct())
    if conflicts.height:
        location, node = table.format_location(conflicts[LINE][0]), conflicts[key[0]][0]
        advice = "at that time" if len(key) > 1 else "above. If they change over time, give --time"
        raise BadInputError(f"{location}: {node!r} has other values {advice}.")
    return rows
