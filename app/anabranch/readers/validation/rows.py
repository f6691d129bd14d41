"""Convert the cells of a table to typed, validated rows."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
import polars as pl

from anabranch.readers import limits
from anabranch.readers.inference.recipients import detect_list_delimiter, split_recipients
from anabranch.readers.inference.schema import TableSchema
from anabranch.readers.labels import parse_integer_labels
from anabranch.readers.numbers import AMBIGUOUS_NUMBER, detect_decimal_separator, parse_numbers
from anabranch.readers.options import NONE, ReadOptions
from anabranch.readers.table import (
    BLOCK_ROWS,
    LINE,
    LIST_DELIMITER,
    cast_to_text,
    concatenate_bytes,
    trim_cells,
)
from anabranch.readers.timestamps.parser import TimeParser, join_time_columns
from anabranch.readers.validation.row_errors import BlockValidator, ErrorLog

type _Endpoints = dict[str, pl.Series]


def validate_times(cells: pl.Series, parser: TimeParser, validator: BlockValidator) -> pl.Series:
    """Return `cells` as ticks, and reject the rows whose time is missing or invalid."""
    ticks = parser.parse_cells(cells)
    if ticks.has_nulls():
        validator.check_present(trim_cells(cells), "time")
        validator.reject_rows(ticks.is_null(), cells, parser.error_template)
    return ticks


class RowValidator:
    """Yields blocks with LINE, source, target (or group) and, if present, time, weight, kind and id."""

    def __init__(self, schema: TableSchema, options: ReadOptions, error_log: ErrorLog) -> None:
        self._table, self._columns = schema.table, schema.columns
        self._time_parser = schema.time_parser if schema.columns.time else None
        self._options, self._error_log = options, error_log
        self._decimal = options.decimal
        self._delimiter = None if options.recipients == NONE else options.recipients
        self._row_count = 0
        self._has_lists = False
        self._float_id_columns = self._find_float_id_columns()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for block in self._table.iter_blocks():
            integer_endpoints = self._parse_integer_endpoints(block)
            if integer_endpoints:
                self._add_to_row_count(block.height)
            for chunk in [block] if integer_endpoints else self._slice_by_recipients(block):
                if chunk.height and (rows := self._validate_block(chunk, integer_endpoints)).height:
                    yield rows
        self._error_log.omitted_counts["comment line{s} among the rows"] += self._table.comment_count

    def _slice_by_recipients(self, block: pl.DataFrame) -> list[pl.DataFrame]:
        """Slice `block` into chunks that expand to about BLOCK_ROWS rows at most, and check the row limit."""
        row_counts = self._count_recipients(block)
        self._add_to_row_count(block.height if row_counts is None else int(row_counts.sum()))
        if row_counts is None:
            return [block]
        starts = np.flatnonzero(np.diff((row_counts.cumsum() - row_counts) // BLOCK_ROWS, prepend=-1))
        return [block[start:end] for start, end in pairwise([*starts.tolist(), block.height])]

    def _add_to_row_count(self, row_count: int) -> None:
        self._row_count += row_count
        self._table.check_row_count(self._row_count)

    def _count_recipients(self, block: pl.DataFrame) -> np.ndarray | None:
        """Return an upper bound on each row's number of targets, or None if no row lists several."""
        columns = [cells for index in self._columns.target if (cells := block[str(index)]).dtype == pl.String]
        # Strings from a program are taken literally; a delimiter is inferred only for files.
        should_infer = (
            self._table.is_file
            and self._table.may_contain_lists
            and not (self._delimiter or self._options.recipients)
        )
        candidates = [LIST_DELIMITER, *([self._delimiter] if self._delimiter else ";|," * should_infer)]
        texts = [concatenate_bytes(cells) for cells in columns]
        delimiters = [
            candidate for candidate in candidates if any(candidate.encode() in text for text in texts)
        ]
        self._has_lists = LIST_DELIMITER in delimiters
        if not delimiters:
            return None
        if should_infer and delimiters != [LIST_DELIMITER]:
            self._infer_delimiter(block)
        counts = np.full(block.height, len(self._columns.target))
        for cells, delimiter in product(columns, {LIST_DELIMITER, self._delimiter or LIST_DELIMITER}):
            counts += cells.str.count_matches(delimiter, literal=True).fill_null(0).to_numpy()
        return counts

    def _infer_delimiter(self, block: pl.DataFrame) -> None:
        sources = self._get_labels(block, self._columns.source[0])
        if delimiter := detect_list_delimiter(sources, self._join_targets(block)):
            self._delimiter = delimiter
            self._table.notes.append(
                f"Took {delimiter!r} to part several recipients in one cell; "
                "--recipients none keeps such cells whole."
            )

    def _validate_block(self, block: pl.DataFrame, integer_endpoints: _Endpoints | None) -> pl.DataFrame:
        columns, validator = self._columns, BlockValidator(self._table, block)
        values = {LINE: block[LINE]} | (integer_endpoints or self._validate_endpoints(block, validator))
        for role in ("kind", "id"):
            for index in getattr(columns, role):
                values[role] = self._table.normalize_labels(block[str(index)])
                validator.check_labels(values[role], role)
        if self._time_parser:
            values["time"] = validate_times(
                join_time_columns(block, columns.time), self._time_parser, validator
            )
        if columns.weight:
            values["weight"] = self._validate_weights(block[str(columns.weight[0])], validator)
        rows = validator.filter_valid(pl.DataFrame(values), self._error_log)
        rows = self._drop_nonpositive_weights(rows) if columns.weight else rows
        if columns.target and rows["target"].dtype == pl.List:  # A recipient listed twice got one message.
            return rows.with_columns(pl.col("target").list.unique(maintain_order=True)).explode("target")
        return rows

    def _parse_integer_endpoints(self, block: pl.DataFrame) -> _Endpoints | None:
        if len(self._columns.target) != 1:
            return None
        source = parse_integer_labels(block[str(self._columns.source[0])])
        target = parse_integer_labels(block[str(self._columns.target[0])])
        return None if source is None or target is None else {"source": source, "target": target}

    def _validate_endpoints(self, block: pl.DataFrame, validator: BlockValidator) -> _Endpoints:
        table, columns, endpoints = self._table, self._columns, {}
        for role in ("source", "group") if columns.group else ("source",):
            endpoints[role] = self._get_labels(block, getattr(columns, role)[0])
            validator.check_labels(endpoints[role], role)
            validator.check_present(endpoints[role], role)
        if columns.target:
            endpoints["target"] = self._validate_targets(block, validator)
        # With a time column, a repeated header already fails as an invalid time.
        if not self._time_parser and table.header and table.is_file:
            indices = (*columns.source, *columns.target, *columns.group)
            is_title = [cast_to_text(block[str(index)]) == table.get_column_title(index) for index in indices]
            validator.reject_rows(is_title[0] & is_title[1], endpoints["source"], "it repeats the header")
        return endpoints

    def _get_labels(self, block: pl.DataFrame, index: int) -> pl.Series:
        labels = self._table.normalize_labels(block[str(index)])
        return labels.str.strip_suffix(".0") if index in self._float_id_columns else labels

    def _find_float_id_columns(self) -> set[int]:
        """Return the endpoint columns where pandas wrote the id 7 as 7.0 because of nulls, unless all are."""
        endpoints, sample = {*self._columns.source, *self._columns.target}, self._table.sample
        indices = {
            index
            for index in endpoints
            if self._table.is_file and (cells := sample[index]).dtype == pl.String
            if len(cells) and cells.str.contains(r"^\d+\.0$").all()
        }
        if not indices or indices == endpoints:
            return set()
        self._table.notes.append(
            f"Read ids such as 7.0 in {self._table.get_column_title(min(indices))} as 7."
        )
        return indices

    def _join_targets(self, block: pl.DataFrame) -> pl.Series:
        columns = [self._get_labels(block, index) for index in self._columns.target]
        if len(columns) == 1:
            return columns[0]
        return trim_cells(
            pl.select(pl.concat_str(columns, separator=LIST_DELIMITER, ignore_nulls=True)).to_series()
        )

    def _validate_targets(self, block: pl.DataFrame, validator: BlockValidator) -> pl.Series:
        cells = self._join_targets(block)
        if not self._delimiter and not (self._has_lists or len(self._columns.target) > 1):
            validator.check_present(cells, "target")
            validator.check_labels(cells, "target")
            return cells
        lists = split_recipients(cells, self._delimiter or LIST_DELIMITER)
        validator.check_present(lists.list.first(), "target")
        validator.check_label_lists(lists, "target")
        return lists

    def _validate_weights(self, raw_cells: pl.Series, validator: BlockValidator) -> pl.Series:
        cells, is_comma_likely = trim_cells(raw_cells), self._table.is_decimal_comma_likely
        self._decimal = self._decimal or detect_decimal_separator(cells, require_comma=not is_comma_likely)
        weights = parse_numbers(cells, self._decimal)
        if self._table.is_sparse:
            weights = weights.set(raw_cells.is_null(), 1.0)
        validator.reject_rows(cells.is_null() & weights.is_null(), cells, "the weight is missing")
        may_be_ambiguous = weights.is_null() | is_comma_likely
        if may_be_ambiguous.any() and cells.dtype == pl.String and not self._decimal:
            template = "the weight {!r} can be read in two ways (give --decimal comma or --decimal point)"
            validator.reject_rows(may_be_ambiguous & cells.str.contains(AMBIGUOUS_NUMBER), cells, template)
        template = "the weight {!r} is not a finite number (--weight none counts each row as 1)"
        validator.reject_rows((weights.abs() <= limits.MAX_WEIGHT).fill_null(False).not_(), cells, template)
        if self._options.negative_weights == "refuse":
            template = (
                "the weight {} is negative, but a weight is a strength "
                "(give --negative-weights drop or absolute, or --weight none)"
            )
            validator.reject_rows(weights < 0, cells, template)
        return weights.abs() if self._options.negative_weights == "absolute" else weights

    def _drop_nonpositive_weights(self, rows: pl.DataFrame) -> pl.DataFrame:
        weights = rows["weight"]
        if (weights > 0).all():
            return rows
        self._error_log.omitted_counts["row{s} with a negative weight"] += int((weights < 0).sum())
        self._error_log.omitted_counts["row{s} with a weight of 0"] += int((weights == 0).sum())
        return rows.filter(weights > 0)
