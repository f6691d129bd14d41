"""Convert a graph to a table of edges or of nodes."""

from typing import Any, NamedTuple

from anabranch.errors import BadInputError
from anabranch.formatting import format_count
from anabranch.readers.formats.records import read_records
from anabranch.readers.table import Table

type Fields = dict[str, Any]
_DISPLAY_FIELDS = ("x", "y", "z", "r", "g", "b", "size", "shape", "graphics", "id", "label")


class Graph(NamedTuple):
    nodes: dict[Any, Fields]
    edges: list[tuple[Any, Any, Fields]]
    notes: tuple[str, ...] = ()

    @classmethod
    def from_networkx(cls, graph: Any) -> Graph:
        """Label the nodes of `graph` by their keys, since those are what the caller will query by."""
        nodes = {node: {**fields, "label": node} for node, fields in graph.nodes(data=True)}
        return cls(nodes, list(graph.edges(data=True)))

    def to_edge_table(self, name: str, *, is_file: bool) -> Table:
        labels = self._select_labels()
        records = [
            {"source": labels.get(source, source), "target": labels.get(target, target)}
            | {
                key: value
                for key, value in fields.items()
                if key not in ("source", "target", *_DISPLAY_FIELDS)
            }
            for source, target, fields in self.edges
        ]
        if not records:
            raise BadInputError(f"{name} holds no edges.")
        table = read_records(name, records, is_file=is_file)
        table.line_unit, table.fixed_roles, table.may_contain_lists = (
            "edge",
            {"source": 0, "target": 1},
            False,
        )
        table.notes += self.notes
        if isolated_count := len(self.nodes.keys() - {node for edge in self.edges for node in edge[:2]}):
            table.notes.append(f"Left out {format_count(isolated_count, 'node{s}')} with no edge.")
        return table

    def to_node_table(self, name: str, *, is_file: bool) -> Table:
        labels = self._select_labels()
        records = [
            {"node": labels[node]}
            | {key: value for key, value in fields.items() if key not in ("node", *_DISPLAY_FIELDS)}
            for node, fields in self.nodes.items()
        ]
        table = read_records(name, records, is_file=is_file)
        table.line_unit = "node"
        return table

    def _select_labels(self) -> dict[Any, str]:
        """Map each node to its `label` or `name` field if that is unique for all nodes, else to its id."""
        for key in ("label", "name"):
            labels = {node: str(fields.get(key, "")).strip() for node, fields in self.nodes.items()}
            if all(labels.values()) and len(set(labels.values())) == len(labels):
                return labels
        return {node: str(node) for node in self.nodes}
