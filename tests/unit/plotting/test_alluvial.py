from itertools import pairwise

import numpy as np
import pytest

from anabranch.plotting.alluvial import AlluvialData, draw_alluvial
from anabranch.plotting.axis import TimeAxis
from anabranch.plotting.markers import EventMarker
from anabranch.plotting.streams import OTHER_COMMUNITIES, Streams, Transfer, build_streams, sample_columns
from anabranch.tracking.membership import MembershipTable
from tests.unit.plotting.helpers import build_memberships, find_elements, generate_assignments, get_tooltip


@pytest.mark.parametrize("seed", range(5))
def test_blocks_never_overlap(seed):
    steps = list(generate_assignments(seed))
    streams = build_streams(map(build_memberships, steps), top=8)
    labels = {community: str(community) for community in streams.sizes}
    figure = draw_alluvial(AlluvialData(TimeAxis(range(8), "abcdefgh"), range(8), streams, labels))
    blocks = sorted(
        [float(element.get(name)) for name in ("x", "y", "height")]
        for element in find_elements(figure, "rect")
        if get_tooltip(element)
    )
    assert len(blocks) > 40
    assert all(x1 != x2 or y1 + height < y2 for (x1, y1, height), (x2, y2, _) in pairwise(blocks))


def test_large_transfers_with_hidden_communities_are_drawn_next_to_their_band():
    before = dict(enumerate([1] * 60 + [2] * 50 + [3] * 20 + [4] * 20 + [5] * 20))
    merged, outliers = dict.fromkeys(range(110, 130), 1), dict.fromkeys(range(60, 64), 4)
    streams = build_streams(map(build_memberships, [before, before | merged | outliers, before]), top=2)
    figure = draw_alluvial(AlluvialData(TimeAxis(range(3), "abc"), range(3), streams, {1: "one", 2: "two"}))
    assert {get_tooltip(element) for element in find_elements(figure, "path")} - {None} == {
        "20 from 3 more to one, by step 1",
        "20 from one to 3 more, by step 2",
    }
    assert [get_tooltip(element) for element in find_elements(figure, "g") if get_tooltip(element)] == [
        "two",
        "one",
        "3 more",
    ]


def test_thin_ribbon_is_drawn_only_if_an_event_refers_to_it():
    streams = Streams({1: np.array([2000, 2002]), 2: np.array([9, 0])}, [Transfer(1, 2, 1, 2)], 0)
    for markers in ([], [EventMarker(1, "merge", 1, True, "They merged.", 9, [(2, 1)])]):
        figure = draw_alluvial(
            AlluvialData(TimeAxis(range(2), "ab"), range(2), streams, {1: "one", 2: "two"}, markers)
        )
        assert ("2 from two to one" in figure.svg) == bool(markers)


def test_path_through_hidden_community_runs_in_aggregate_band():
    streams = Streams({1: np.array([9, 9, 9]), OTHER_COMMUNITIES: np.array([5, 5, 5])}, [], 1)
    figure = draw_alluvial(
        AlluvialData(TimeAxis(range(3), "abc"), range(3), streams, {1: "one"}, path={0: 1, 1: 7, 2: 1})
    )
    first, hidden, last = (float(element.get("cy")) for element in find_elements(figure, "circle"))
    assert first == last < hidden


def test_svg_size_is_bounded_for_large_history():
    columns, rng = sample_columns([1] * 1000), np.random.default_rng(0)
    nodes, assignments = np.arange(40_000, dtype=np.int32), rng.integers(1, 2001, 40_000, np.int32)
    streams = build_streams((MembershipTable(nodes, assignments, np.ones(40_000)) for _ in columns), top=20)
    axis = TimeAxis(range(1000), [f"day {step}" for step in range(1000)])
    figure = draw_alluvial(
        AlluvialData(axis, columns, streams, {community: f"c{community}" for community in streams.sizes})
    )
    assert (len(columns), columns[0], columns[-1], streams.hidden) == (40, 0, 999, 1980)
    assert "1,980 more (not to scale)" in figure.svg
    assert len(figure.svg) < 200_000
