"""Read static and dynamic GEXF. A spell is GEXF's term for an interval during which an edge exists."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from math import gcd
from typing import Any
from xml.etree import ElementTree

from anabranch.errors import LimitError
from anabranch.readers import limits
from anabranch.readers.formats.graphs import Fields, Graph
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.files import InputFile


def read_gexf(file: InputFile, options: ReadOptions) -> Graph:
    # NetworkX drops the timestamps of GEXF 1.3, so the XML is parsed directly.
    root = ElementTree.fromstring(file.read_all())
    titles = {
        (group.get("class"), attribute.get("id")): attribute.get("title") or attribute.get("id")
        for group in root.iterfind(".//{*}attributes")
        for attribute in group
    }

    def iter_attributes(
        element: ElementTree.Element, owner: str
    ) -> Iterator[tuple[Any, ElementTree.Element]]:
        for value in element.iterfind("{*}attvalues/{*}attvalue"):
            key = value.get("for", value.get("id"))
            yield titles.get((owner, key), key), value

    nodes = {
        node.get("id"): {"label": node.get("label", "")}
        | {name: value.get("value") for name, value in iter_attributes(node, "node")}
        for node in root.iterfind(".//{*}node")
    }
    edges = []
    for edge in root.iterfind(".//{*}edge"):
        attributes = list(iter_attributes(edge, "edge"))
        fields = {key: edge.get(key) for key in ("weight", "kind") if edge.get(key)}
        fields |= {name: value.get("value") for name, value in attributes if not _parse_spells(value)}
        dynamic_weights = [
            (*spell, value.get("value"))
            for name, value in attributes
            if name.lower() == "weight"
            for spell in _parse_spells(value)
        ]
        children = [*edge.iterfind("{*}spells/{*}spell"), *edge.iterfind("{*}timestamps/{*}timestamp")]
        spells = [spell for child in children for spell in _parse_spells(child)] or _parse_spells(edge)
        weighted_spells = dynamic_weights or [(*spell, None) for spell in spells]
        edges.append((edge.attrib["source"], edge.attrib["target"], fields, weighted_spells))
    if not any(spells for *_, spells in edges):
        return Graph(nodes, [edge[:3] for edge in edges])
    return _expand_spells(file.name, nodes, edges, options)


def _parse_spells(element: ElementTree.Element) -> list[tuple[str | None, str | None]]:
    """Return the (start, end) pairs of `element`. None is an unbounded side."""
    get = element.get
    if time := get("timestamp") or (element.tag.endswith("timestamp") and get("value")):
        return [(time, time)]
    if timestamps := get("timestamps"):
        return [(time, time) for time in re.findall(r"[^\s<>\[\],]+", timestamps)]
    if intervals := get("intervals"):
        return re.findall(r"\[\s*([^\s,\[]+)\s*,\s*([^\s\]]+)\s*\]", intervals)
    start, end = get("start", get("startopen")), get("end", get("endopen"))
    return [(start, end)] if start or end else []


def _expand_spells(name: str, nodes: dict[Any, Fields], edges: list[Any], options: ReadOptions) -> Graph:
    """Return a graph with an edge at each of the file's timestamps within [start, end) of each spell."""
    times = {time for *_, spells in edges for spell in spells for time in spell[:2] if time}
    is_numeric = all(re.fullmatch(r"[-+.\deE]+", time) and "-" not in time[1:] for time in times)
    sort_key: Any = float if is_numeric else str
    axis = sorted({sort_key(time): time for time in times}.values(), key=sort_key)
    if len(axis) > 1 and all(map(str.isdigit, axis)):  # A regular grid includes the times with no change.
        grid = range(int(axis[0]), int(axis[-1]) + 1, gcd(*(int(time) - int(axis[0]) for time in axis)))
        axis = list(map(str, grid)) if len(grid) <= 10 * len(axis) else axis
    keys = list(map(sort_key, axis))

    def find_axis_range(start: str | None, end: str | None) -> range:
        first = bisect_left(keys, sort_key(start)) if start else 0
        stop = bisect_left(keys, sort_key(end)) if end else len(axis)
        return range(first, first + 1 if options.spells == "start" else max(stop, first + 1))

    spans_by_edge = [
        [(find_axis_range(start, end), weight) for start, end, weight in spells or [(None, None, None)]]
        for *_, spells in edges
    ]
    counts = [sum(len(span) for span, _ in spans) for spans in spans_by_edge]
    if sum(counts) > limits.MAX_SPELL_ROWS:
        raise LimitError(
            f"The spells of {name} cover {sum(counts):,} timestamps in total; the limit is "
            f"{limits.MAX_SPELL_ROWS:,}. Give --spells start to count each spell once."
        )
    # In SocioPatterns files an edge's weight is its number of timestamps, so it is divided among them.
    weights = [float(edge[2].get("weight", 0)) for edge in edges]
    deviation = sum(abs(weight - count) for weight, count in zip(weights, counts, strict=True))
    has_total_weights = max(counts) > 1 and deviation < 0.25 * sum(counts)
    expanded = []
    for (source, target, fields, _), spans, total, count in zip(
        edges, spans_by_edge, weights, counts, strict=True
    ):
        for span, weight in spans:
            override = {"weight": weight or total / count} if weight or has_total_weights else {}
            expanded += [(source, target, {**fields, **override, "time": axis[index]}) for index in span]
    note = (
        "Counted each edge at every moment of the file within its spells; --spells start counts a spell once."
    )
    return Graph(nodes, expanded, (note,) if len(expanded) > sum(map(len, spans_by_edge)) else ())
