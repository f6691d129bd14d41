"""One step of an analysis as a NetworkX graph."""

import networkx as nx

from anabranch.service.view import View


def build_networkx_graph(view: View, step: int) -> nx.DiGraph:
    source = {"network": view.network.name, "analysis": view.analysis.name, "version": view.version.number}
    graph = nx.DiGraph(**source, step=view.get_step_number(step), start=view.get_start_time(step))
    if view.find_result(step) is None:
        return graph
    snapshot, memberships = view.read_snapshot(step), view.read_memberships(step).select_assigned()
    node_labels = view.get_node_labels(snapshot.nodes)
    community_labels = view.get_community_labels(memberships.community.tolist())
    strengths_by_node: dict[int, dict[int, float]] = {node: {} for node in snapshot.nodes.tolist()}
    for node, community, strength in zip(*(column.tolist() for column in memberships), strict=True):
        strengths_by_node[node][community] = round(strength, 4)
    for label, strengths in zip(node_labels, strengths_by_node.values(), strict=True):
        strongest = max(strengths, key=strengths.__getitem__, default=0)
        if label is not None:  # A forgotten node has no label.
            graph.add_node(
                label,
                community=strongest or None,
                label=community_labels.get(strongest),
                strength=strengths.get(strongest),
                communities=strengths,
            )
    arcs = zip(snapshot.source.tolist(), snapshot.target.tolist(), snapshot.weight.tolist(), strict=True)
    graph.add_weighted_edges_from(
        (node_labels[source], node_labels[target], weight)
        for source, target, weight in arcs
        if node_labels[source] in graph and node_labels[target] in graph
    )
    return graph
