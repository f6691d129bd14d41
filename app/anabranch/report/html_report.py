"""Render an analysis as one self-contained HTML file."""

import base64
import hashlib
from importlib.resources import files
from itertools import pairwise
from typing import Any
from urllib.parse import quote

import numpy as np

from anabranch.plotting.alluvial import AlluvialData
from anabranch.plotting.streams import MAX_COLUMNS
from anabranch.report.rendering import report_environment
from anabranch.report.template_context import TemplateContext
from anabranch.service.export import check_destination
from anabranch.service.figures.history import build_story
from anabranch.service.figures.node_index import build_node_index
from anabranch.service.view import Period, View, open_view
from anabranch.storage.database import Database
from anabranch.writers.destination import Destination, open_atomic

MAX_COMMUNITY_SECTIONS = 24
MAX_DETAIL_RANGES = 8


def write_report(
    database: Database,
    network: str,
    out: Destination,
    analysis: str | None = None,
    version: int | None = None,
    as_of: str | None = None,
    *,
    all_nodes: bool = False,
) -> str:
    """Write the report to `out`, and return a confirmation message."""
    check_destination(database, out, "csv")  # Only the path matters here, not the format.
    with open_view(database, network, analysis, version, as_of) as view:
        html = render_report(view, all_nodes=all_nodes)
    with open_atomic(out) as file:
        file.write(html.encode())
    return f"Wrote the report to {out} ({view.source})."


def render_report(view: View, *, all_nodes: bool = False) -> str:
    """Return the report's HTML.

    Reports are shared, so the search index holds only the nodes that the report displays, unless `all_nodes`
    is true.
    """
    linked_nodes: set[str] = set()
    story = build_story(view, Period(view.first_step, view.last_step))
    labels = story.labels if story else {}
    sizes = story.streams.sizes if story else {}
    featured_communities = sorted(labels, key=lambda community: -sizes[community].sum())[
        :MAX_COMMUNITY_SECTIONS
    ]

    def resolve_link(kind: str, key: Any) -> str | None:
        if kind == "node":
            linked_nodes.add(key)
            return f"#node={quote(key, '')}"
        return f"#community-{key}" if kind == "community" and key in featured_communities else None

    style = _read_static_file("explorer.css")
    script = _read_static_file("figures.js") + _read_static_file("report.js")
    return report_environment.get_template("report.html").render(
        context=TemplateContext(view, resolve_link),
        story=story,
        featured_communities=featured_communities,
        peak_step_index=story and story.columns[int(np.argmax(sum(sizes.values())))],
        build_node_index=lambda: build_node_index(view, labels, None if all_nodes else linked_nodes),
        all_nodes=all_nodes,
        detail_ranges=_split_step_range(story),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_compute_csp_hash(style)}; "
        f"script-src {_compute_csp_hash(script)}",
    )


def _split_step_range(story: AlluvialData | None) -> list[tuple[int, int]]:
    """Return the (first, last) steps of the detail diagrams that replace zooming in a long history."""
    if not story or len(steps := story.axis.steps) <= MAX_COLUMNS:
        return []
    range_count = min(MAX_DETAIL_RANGES, -(-len(steps) // (MAX_COLUMNS - 1)))
    return list(
        pairwise(steps[index] for index in np.linspace(0, len(steps) - 1, range_count + 1, dtype=int))
    )


def _read_static_file(name: str) -> str:
    return files("anabranch.report").joinpath("static", name).read_text("utf-8")


def _compute_csp_hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
