"""Read GraphML, GML, Pajek and GEXF files."""

import io
import re
from typing import Any

from anabranch.errors import BadInputError, LimitError
from anabranch.readers.formats.gexf import read_gexf
from anabranch.readers.formats.graphs import Graph
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.files import InputFile, make_parse_error


def read_graph(file: InputFile, format_name: str, encoding: str, options: ReadOptions) -> Graph:
    """Read `file` as `format_name`, which is GEXF, GraphML, GML or Pajek."""
    try:
        if format_name == "GEXF":
            return read_gexf(file, options)
        import networkx

        if format_name == "GraphML":
            graph = networkx.read_graphml(io.BytesIO(file.read_all()), force_multigraph=True)
        else:
            text = "\n".join(file.read_text(encoding).splitlines())
            graph = _parse_gml(text) if format_name == "GML" else _parse_pajek(text)
    except BadInputError, LimitError, MemoryError:
        raise
    except Exception as error:  # These parsers raise arbitrary exception types on malformed files.
        raise make_parse_error(file, format_name, error) from None
    defaults = graph.graph.get("edge_default", {})
    edges = [(source, target, defaults | fields) for source, target, fields in graph.edges(data=True)]
    return Graph(dict(graph.nodes(data=True)), edges)


def _parse_gml(text: str) -> Any:
    import networkx

    # Force a directed multigraph: otherwise parallel edges are an error, and endpoints lose their order.
    text = re.sub(r"\b(?:multigraph|directed)\s+[01]\b(?=[^\"]*(?:\"[^\"\n]*\"|$))", "", text, count=2)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 directed 1 ", text, count=1)
    return networkx.parse_gml(text, label=None)


def _parse_pajek(text: str) -> Any:
    import networkx

    lines = [line.strip() for line in text.split("\n") if line.strip() and not line.startswith("%")]
    sections = {line.split()[0].lower() for line in lines if line.startswith("*")}
    if unsupported := sections - {"*network", "*vertices", "*arcs", "*edges"}:
        raise ValueError(f"the section {unsupported.pop()} is not supported")
    # NetworkX reads only one edge section, and requires every vertex to be listed.
    start = next(index for index, line in enumerate(lines) if line.lower().startswith("*vertices"))
    end = next((index for index in range(start + 1, len(lines)) if lines[index].startswith("*")), len(lines))
    edges = [line for line in lines[end:] if not line.startswith("*")]
    if timed_edge := next((line for line in edges if "[" in line), None):
        raise ValueError(
            f"times such as those in {timed_edge!r} are not supported; save the edges as CSV or GEXF"
        )
    for line in edges:  # NetworkX silently skips malformed edges, so they are validated here.
        source, target, *fields = line.split()
        int(source), int(target), float(fields[0] if fields else 1)
    vertices = [line if " " in line or "\t" in line else f"{line} {line}" for line in lines[start + 1 : end]]
    if len(networkx.parse_pajek([f"*vertices {len(vertices)}", *vertices])) < len(vertices):
        vertices = []  # The labels are not unique, so the vertex numbers are used.
    return networkx.parse_pajek([f"*vertices {len(vertices)}", *vertices, "*arcs", *edges])
