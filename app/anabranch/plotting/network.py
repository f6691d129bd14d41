"""The node-link diagram of one step. Points are complex numbers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from anabranch.plotting import svg
from anabranch.plotting.network_layout import Disc, place_nodes
from anabranch.plotting.svg import Figure, LinkResolver

FIGURE_SIZE = 640
MAX_EDGES = 4000
MAX_LABELED_NODES = 40


class NetworkData(NamedTuple):
    """The visible nodes, and the edges between their indices in descending order of weight."""

    names: Sequence[str]
    keys: np.ndarray
    community: np.ndarray
    overlapping: np.ndarray
    source: np.ndarray
    target: np.ndarray
    discs: Mapping[int, Disc]
    """The discs of all steps, so that the viewport is the same at every step."""
    labels: Mapping[int, str]
    note: str


def draw_network(data: NetworkData, links: LinkResolver = svg.resolve_no_link) -> Figure:
    source, target = data.source[:MAX_EDGES], data.target[:MAX_EDGES]
    node_discs = [data.discs[community] for community in data.community.tolist()]
    center, radius = (np.array(column) for column in zip(*data.discs.values(), strict=True))
    low = complex(np.min(center.real - (radius + 1)), np.min(center.imag - (radius + 1)))
    high = complex(np.max(center.real + (radius + 1)), np.max(center.imag + (radius + 1)))
    zoom = min(46, (FIGURE_SIZE - 70) / (high - low).real, (FIGURE_SIZE - 70) / (high - low).imag)
    height = (high - low).imag * zoom + 70
    points = place_nodes(data.keys, node_discs, source, target)
    points = (points - (low + high) / 2) * zoom + complex(FIGURE_SIZE / 2, height / 2 - 6)

    elements = _render_edges(data.community, points, source, target)
    elements += _render_nodes(data, points, zoom, links)
    for community, label in data.labels.items():
        members = points[data.community == community]
        max_width = max(100, 2.6 * data.discs[community].radius * zoom) - svg.estimate_id_width(community)
        x = float(np.clip(members.real.mean(), 75, FIGURE_SIZE - 75))
        y = members.imag.min() - 8 - min(8, zoom / 3)
        text = svg.truncate_text(label, max_width)
        heading = svg.render_text(x, y, text, "middle", halo=True, community=community, font_weight=600)
        href = links("community", community) if community else None
        elements.append(svg.render_group(heading, href=href, data_communities=community))
    elements.append(svg.render_caption(FIGURE_SIZE / 2, height - 10, data.note, "middle"))
    return svg.build_figure(f"Network drawing. {data.note}", FIGURE_SIZE, height, elements)


def _render_edges(
    community: np.ndarray, points: np.ndarray, source: np.ndarray, target: np.ndarray
) -> list[str]:
    """Render one path for the internal edges of each community, and one (layer -1) for all other edges."""
    edge_layer = np.where(community[source] == community[target], community[source], -1)
    elements = []
    for layer in np.unique(edge_layer).tolist():
        ends = zip(points[source[edge_layer == layer]], points[target[edge_layer == layer]], strict=True)
        lines = [f"M{start.real:.0f} {start.imag:.0f}L{end.real:.0f} {end.imag:.0f}" for start, end in ends]
        opacity = float(np.clip((3 if layer < 0 else 7) / np.sqrt(len(lines)), 0.08, 0.55))
        color, path_data = svg.MUTED_COLOR if layer < 0 else svg.get_color(layer), "".join(lines)
        elements.append(svg.render_path(path_data, stroke=color, stroke_opacity=opacity, stroke_width=0.8))
    return elements


def _render_nodes(data: NetworkData, points: np.ndarray, zoom: float, links: LinkResolver) -> list[str]:
    degree = np.bincount(np.concatenate([data.source, data.target]), minlength=len(points))
    radii = np.clip(zoom, 10, 22) * (0.2 + 0.24 * np.sqrt(degree / degree.max(initial=1)))
    elements = []
    for index, (name, community) in enumerate(zip(data.names, data.community.tolist(), strict=True)):
        x, y, radius = points[index].real, points[index].imag, radii[index]
        fill, stroke = svg.get_color(community), svg.TEXT_COLOR if data.overlapping[index] else "white"
        content = svg.render_circle(x, y, radius, fill=fill, stroke=stroke, stroke_width=0.7)
        if len(points) <= MAX_LABELED_NODES:
            text = svg.truncate_text(name, 60)
            content += svg.render_text(x, y + radius + 6, text, "middle", halo=True, font_size=9)
        href = links("node", name)
        elements.append(
            svg.render_group(content, href=href, tooltip=name, tabindex=-1, data_communities=community)
        )
    return elements
