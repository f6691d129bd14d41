"""Detect the format of an input, and dispatch to its parser."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers.formats import frames, records
from anabranch.readers.formats.delimited import read_delimited
from anabranch.readers.formats.graph_files import read_graph
from anabranch.readers.formats.graphs import Graph
from anabranch.readers.formats.workbooks import read_workbook
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.files import InputFile
from anabranch.readers.sources.memory_check import check_parser_memory
from anabranch.readers.table import Table

_SIGNATURE_LENGTH = 4096
_GRAPH_SIGNATURES = {
    "GEXF": r"\s*<(?s:.*?)(?<=<)gexf\b",
    "GraphML": r"\s*<(?s:.*?)(?<=<)graphml\b",
    "GML": r"(?:\s*(?:#|Creator\b|Version\b).*\n)*\s*graph\s*\[",
    "Pajek": r"(?i)(?:\s*%.*\n)*\s*\*(?:vertices|network)\b",
}


def parse_input(source: Any, options: ReadOptions, *, node_table: bool = False) -> Table:
    """Parse `source`, an item of `open_inputs`. A graph gives its edges or, with `node_table`, its nodes."""
    is_file = isinstance(source, InputFile)
    result = _parse_file(source, options) if is_file else _parse_object(source)
    if isinstance(result, Graph):
        to_table = result.to_node_table if node_table else result.to_edge_table
        result = to_table(source.name if is_file else "the graph", is_file=is_file)
    result.max_rows = source.max_rows if is_file else None
    return result


def _parse_object(source: Any) -> Table | Graph:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return frames.read_frame(source.lazy().collect())
    if isinstance(source, list | tuple):
        return records.read_records("the records", source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return frames.read_pandas(source)
    if hasattr(source, "is_multigraph"):
        return Graph.from_networkx(source)
    raise BadInputError(
        f"Cannot read a {type(source).__name__}. "
        "Give paths, a data frame, a NetworkX graph or a list of records."
    )


def _parse_file(file: InputFile, options: ReadOptions) -> Table | Graph:
    """Select the parser by content, because names are unreliable: `.txt`, `.dat`, `out.*`, or none."""
    head = file.read_head(_SIGNATURE_LENGTH)
    if not head:
        raise BadInputError(f"{file.name} is empty.")
    if head.startswith(b"PAR1") and file.size > 12 and not head.decode("latin-1").isprintable():
        return frames.read_parquet(file)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _parse_in_memory(file, partial(read_workbook, options=options), is_text=False)
    encoding = options.encoding or file.detect_encoding()
    with file.open_text(encoding, errors="ignore") as stream:
        text = stream.read(_SIGNATURE_LENGTH)
    for format_name, pattern in _GRAPH_SIGNATURES.items():
        if re.match(pattern, text):
            return _parse_in_memory(
                file, partial(read_graph, format_name=format_name, encoding=encoding, options=options)
            )
    if re.match(r'\s*(?:\{\s*["}]|\[\s*[\[\]{])', text):
        return _parse_in_memory(file, partial(records.read_json, encoding=encoding))
    if re.match(r"(?i)\s*<(?:\?xml|!doctype|html)|%PDF-", text):
        raise BadInputError(f"{file.name} is a document or web page, not a table, GEXF or GraphML.")
    return read_delimited(file, encoding, options)


def _parse_in_memory[T](file: InputFile, parse: Callable[[InputFile], T], *, is_text: bool = True) -> T:
    check_parser_memory(file, parse, is_text=is_text)
    return parse(file)
