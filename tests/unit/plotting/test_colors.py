"""Palette contrast under color vision deficiency, simulated after Machado, Oliveira and Fernandes (2009)."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from coloraide import Color

from anabranch.plotting.alluvial import STREAM_OPACITY, AlluvialData, draw_alluvial
from anabranch.plotting.axis import TimeAxis
from anabranch.plotting.streams import Streams
from anabranch.plotting.svg import NEUTRAL_COLOR, PALETTE


def simulate_color(color, opacity, deficiency):
    on_white = Color(color).mix("white", 1 - opacity, space="srgb")
    return on_white.filter(deficiency, 1, method="machado").clip("srgb") if deficiency else on_white


@pytest.mark.parametrize("deficiency", [None, "protan", "deutan", "tritan"])
@pytest.mark.parametrize(("opacity", "min_distance"), [(1, 10), (STREAM_OPACITY, 6)])
def test_palette_colors_are_pairwise_distinguishable(deficiency, opacity, min_distance):
    colors = {
        color: simulate_color(color, opacity, deficiency) for color in (*PALETTE, NEUTRAL_COLOR, "white")
    }
    assert len(colors) == len(PALETTE) + 2
    distance, *pair = min(
        (colors[first].delta_e(colors[second], method="2000"), first, second)
        for first, second in combinations(colors, 2)
    )
    assert distance >= min_distance, pair


def test_adjacent_streams_of_same_color_have_gap_and_distinct_labels():
    ids = [3, 3 + len(PALETTE)]
    streams = Streams({community: np.array([30, 30]) for community in ids}, [], 0)
    figure = draw_alluvial(
        AlluvialData(TimeAxis(range(2), "ab"), range(2), streams, dict.fromkeys(ids, "Ann"))
    )
    root = ElementTree.fromstring(figure.svg)
    upper, lower = root.findall(".//{*}rect[@data-at='0']")
    assert len({element.get("fill") for element in root.findall("{*}g[@data-communities]")}) == 1
    assert float(lower.get("y")) - float(upper.get("y")) - float(upper.get("height")) >= 8
    labels = {"".join(element.itertext()) for element in root.findall("{*}text[@data-communities]")}
    assert labels == {f"Ann #{community}" for community in ids}
