"""The index of node histories that the HTML report embeds."""

import base64
import json
import re
import zlib

import pytest

from anabranch.plotting.network_layout import MAX_NODES_PER_DISC
from anabranch.report.html_report import render_report
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.erasure.forget import forget_node
from anabranch.service.figures.history import query_records
from anabranch.service.figures.node_index import build_node_index
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.view import open_view
from tests.support.networks import build_cliques, build_labels


def decode_intervals(encoded):
    """Return the membership intervals in an encoded index, by node label."""
    chunks = map(json.loads, zlib.decompress(base64.b64decode(encoded)).splitlines())
    return dict(pair for chunk in chunks for pair in zip(chunk["names"], chunk["spells"], strict=True))


def test_index_matches_history_of_every_node(story):
    with open_view(story, "demo") as view:
        index = build_node_index(view, ())
        assert (index.indexed_count, index.active_count, index.is_complete) == (150, 150, True)
        for name, intervals in decode_intervals(index.packed).items():
            history = query_records(view, "history", node=name)
            assert intervals == [[row["community"], row["from_step"], row["to_step"]] for row in history]


def test_truncated_index_prioritizes_members_of_visible_communities(story):
    with open_view(story, "demo") as view:
        index = build_node_index(view, [8], max_bytes=1000)
        members = {row["node"] for row in query_records(view, "members", community=8)}
    indexed = decode_intervals(index.packed)
    assert len(index.packed) <= 1000
    assert (index.indexed_count, index.is_complete) == (len(indexed), False)
    assert members <= indexed.keys()
    assert 0 < len(members) < index.indexed_count < index.active_count


def test_index_of_old_version_omits_erased_node(story):
    forget_node(story, "demo", "Zoltan Cedar")
    with open_view(story, "demo", version=1) as view:
        indexed = decode_intervals(build_node_index(view, ()).packed)
    assert len(indexed) == 149
    assert "Zoltan Cedar" not in indexed


@pytest.mark.parametrize("all_nodes", [False, True])
def test_report_indexes_hidden_nodes_only_with_all_nodes(sqlite, all_nodes):
    large_community = build_labels("a", MAX_NODES_PER_DISC + 40)
    ingest_batch(sqlite, "chat", build_cliques(0, large_community, build_labels("b", 8)))
    analyze_network(sqlite, "chat", AnalysisOptions(window="1d", method="louvain"))
    with open_view(sqlite, "chat") as view:
        html = render_report(view, all_nodes=all_nodes)
    indexed = decode_intervals(re.search(r'id="directory">([^<]+)', html)[1]).keys()
    visible = set(re.findall(r'href="#node=(\w+)"', html))
    assert len(visible) < len(large_community)
    assert indexed == ({*large_community, *build_labels("b", 8)} if all_nodes else visible)
