"""Graph writers: dynamic GEXF for a series of steps, and GraphML for one step."""

from collections.abc import Iterable
from typing import IO, NamedTuple

import polars as pl

from anabranch.errors import LimitError
from anabranch.writers.destination import Destination, open_atomic

MAX_GEXF_ROWS = 10_000_000
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;"}
_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


class StepGraph(NamedTuple):
    start: str
    end: str
    """`start` and `end` are numbers or ISO 8601 times. Steps must not overlap."""
    nodes: pl.DataFrame
    """One row per node, with the columns id, label, community and strength. Only id is non-null."""
    edges: pl.DataFrame
    """The columns source and target (node ids), and weight."""


def write_graphml(graph: StepGraph, destination: Destination) -> None:
    keys = [("node", "label", "string"), ("node", "community", "int"), ("node", "strength", "double")]
    keys.append(("edge", "weight", "double"))
    declarations = "".join(
        f'<key id="{name}" for="{domain}" attr.name="{name}" attr.type="{value_type}"/>\n'
        for domain, name, value_type in keys
    )

    def format_data(name: str) -> pl.Expr:
        return pl.format(f'<data key="{name}">{{}}</data>', _escape_xml(name)).fill_null("")

    with open_atomic(destination) as file:
        file.write(f'{_XML_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'.encode())
        file.write(f'{declarations}<graph edgedefault="directed">\n'.encode())
        fields = map(format_data, ("label", "community", "strength"))
        _write_lines(file, graph.nodes, pl.format('<node id="n{}">{}{}{}</node>', "id", *fields))
        weight = format_data("weight")
        edge = pl.format('<edge source="n{}" target="n{}">{}</edge>', "source", "target", weight)
        _write_lines(file, graph.edges, edge)
        file.write(b"</graph>\n</graphml>\n")


def write_gexf(steps: Iterable[StepGraph], destination: Destination, *, timed: bool = True) -> None:
    """GEXF lists each node and edge once, with all its spells, so all `steps` are held in memory."""
    nodes, edges, intervals, row_count = [], [], [], 0
    for step_index, step in enumerate(steps):
        row_count += step.nodes.height + step.edges.height
        if row_count > MAX_GEXF_ROWS:
            raise LimitError(
                f"The steps hold more than {MAX_GEXF_ROWS:,} nodes and edges, the limit for GEXF. "
                "Export one step, or the edges as a table."
            )
        nodes.append(step.nodes.with_columns(step_index=pl.lit(step_index, pl.UInt32)))
        edges.append(step.edges.with_columns(step_index=pl.lit(step_index, pl.UInt32)))
        intervals.append(f' start="{step.start}" end="{step.end}"' if timed else "")
    interval = pl.lit(pl.Series(intervals, dtype=pl.String)).gather(pl.col("step_index"))
    with open_atomic(destination) as file:
        file.write(_format_gexf_header(intervals[0] if intervals else "").encode())
        file.write(b"<nodes>\n")
        if nodes:
            _write_gexf_nodes(file, pl.concat(nodes).with_columns(interval=interval), timed)
        file.write(b"</nodes>\n<edges>\n")
        if edges:
            _write_gexf_edges(file, pl.concat(edges).with_columns(interval=interval), timed)
        file.write(b"</edges>\n</graph>\n</gexf>\n")


def _write_gexf_nodes(file: IO[bytes], rows: pl.DataFrame, timed: bool) -> None:
    content = _format_attributes("community", "strength")
    content = content + _format_spells() if timed else content
    nodes = rows.group_by("id", maintain_order=True).agg(pl.col("label").first(), content=content)
    label = _escape_xml("label").fill_null("")
    _write_lines(file, nodes, pl.format('<node id="{}" label="{}">{}</node>', "id", label, "content"))


def _write_gexf_edges(file: IO[bytes], rows: pl.DataFrame, timed: bool) -> None:
    if timed:
        content = pl.format(">{}{}", _format_attributes("weight"), _format_spells())
    else:
        content = pl.format(' weight="{}">', pl.col("weight").sum())
    edges = rows.group_by("source", "target", maintain_order=True).agg(content=content).with_row_index("id")
    edge = pl.format('<edge id="{}" source="{}" target="{}"{}</edge>', "id", "source", "target", "content")
    _write_lines(file, edges, edge)


def _format_attributes(*names: str) -> pl.Expr:
    """Return an aggregation that formats the columns `names` of one node or edge over all its steps."""
    columns = (pl.format(f'<attvalue for="{name}" value="{{}}"{{}}/>', name, "interval") for name in names)
    markup = pl.concat_str(values.str.join() for values in columns)
    return pl.when(markup != "").then(pl.format("<attvalues>{}</attvalues>", markup)).otherwise(pl.lit(""))


def _format_spells() -> pl.Expr:
    return pl.format("<spells>{}</spells>", pl.format("<spell{}/>", "interval").str.join())


def _format_gexf_header(first_interval: str) -> str:
    mode = "dynamic" if first_interval else "static"
    time_type = (
        "dateTime" if "T" in first_interval else "date" if first_interval.count("-") >= 4 else "double"
    )
    time_format = f' timeformat="{time_type}"' if first_interval else ""
    graph = f'<graph defaultedgetype="directed" mode="{mode}"{time_format}>'
    weight = '<attribute id="weight" title="Weight" type="double"/>'
    weight = f'<attributes class="edge" mode="dynamic">{weight}</attributes>\n'
    return (
        f'{_XML_DECLARATION}<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n{graph}\n'
        f'<attributes class="node" mode="{mode}"><attribute id="community" title="community" type="integer"/>'
        '<attribute id="strength" title="strength" type="float"/></attributes>\n'
        + (weight if first_interval else "")
    )


def _escape_xml(name: str) -> pl.Expr:
    """Escape the column `name`. Most control characters are invalid in XML, and become U+FFFD."""
    text = pl.col(name).cast(pl.String).str.replace_many(_XML_ESCAPES)
    return text.str.replace_all(r"[\x00-\x1f\x{fffe}\x{ffff}]", "\ufffd")


def _write_lines(file: IO[bytes], rows: pl.DataFrame, line: pl.Expr) -> None:
    for chunk in rows.iter_slices(50_000):
        file.write(chunk.select(line.str.join("\n")).item().encode() + b"\n")
