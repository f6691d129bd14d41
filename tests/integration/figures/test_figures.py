"""Figures that are drawn from stored analyses."""

import numpy as np
import pytest

from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.catalog import load_operations
from anabranch.service.figures import FIGURES, draw_figure
from anabranch.service.ingestion.batches import ingest_batch
from tests.support.web import LEFT, MARKUP, RIGHT, build_timed_cliques
from tests.unit.plotting.helpers import find_elements, get_tooltip


@pytest.mark.parametrize(("window", "label"), [("1h", "8 h"), ("30m", "480 min"), ("3600", "28800")])
def test_numeric_times_are_labelled_in_window_unit(sqlite, window, label):
    ingest_batch(sqlite, "chat", build_timed_cliques([28_800, 32_400]))
    analyze_network(sqlite, "chat", AnalysisOptions(window=window, method="louvain"))
    assert label in [
        element.text for element in find_elements(draw_figure(sqlite, "chat", "timeline"), "text")
    ]


def test_story_shows_every_size_and_event(story):
    figure = draw_figure(story, "demo")
    blocks = {
        get_tooltip(element): float(element.get("height"))
        for element in find_elements(figure, "rect")
        if " at step" in (get_tooltip(element) or "")
    }
    sizes = {
        f"{row['label']}: {row['size']} at step {step}": row["size"]
        for step in range(14)
        for row in load_operations()["communities"].execute(story, network="demo", step=step).to_records()
    }
    assert blocks.keys() == sizes.keys()
    assert np.ptp([blocks[name] / sizes[name] for name in sizes]) < 0.01
    events = load_operations()["events"].execute(story, network="demo").to_records()
    assert {get_tooltip(element) for element in find_elements(figure, "g") if element.get("data-event")} - {
        None
    } == {event["description"] for event in events}


def test_size_chart_shows_zero_at_inactive_steps(story):
    tooltips = [
        get_tooltip(element)
        for element in find_elements(draw_figure(story, "demo", "size", community=4), "g")
        if element.get("data-step")
    ]
    assert [step for step, tooltip in enumerate(tooltips) if "size 0," in tooltip] == [5, 6, 7, 8, 9]
    assert "joined 0," in tooltips[0]


def test_node_positions_are_stable_between_steps(story):
    def get_positions(step):
        circles = (
            (get_tooltip(element), element.find("{*}circle"))
            for element in find_elements(draw_figure(story, "demo", "network", step=step), "g")
        )
        return {
            name: complex(float(circle.get("cx")), float(circle.get("cy")))
            for name, circle in circles
            if circle is not None
        }

    before, after = get_positions(11), get_positions(12)
    assert np.median([abs(before[name] - after[name]) for name in before.keys() & after.keys()]) < 15


@pytest.mark.parametrize("method", ["girvan-newman", "link-clustering"])
def test_every_figure_is_well_formed_and_escapes_labels(sqlite, method):
    markup_labels = [f"{MARKUP}{name}" for name in LEFT]
    ingest_batch(sqlite, "chat", build_timed_cliques(groups=[markup_labels, [markup_labels[0], *RIGHT]]))
    analyze_network(sqlite, "chat", AnalysisOptions(window="1", method=method))
    for name in FIGURES:
        figure = draw_figure(sqlite, "chat", name, **({"community": 1} if name == "size" else {}))
        assert not find_elements(figure, "img")
        assert len(find_elements(figure, "text")) > 2
    assert any(
        MARKUP in element.text for element in find_elements(draw_figure(sqlite, "chat", "network"), "title")
    )
    if method == "link-clustering":
        cells = [
            get_tooltip(element).rpartition(" ")[2]
            for element in find_elements(draw_figure(sqlite, "chat", "overlaps"), "rect")
            if get_tooltip(element)
        ]
        assert sorted(cells) == ["1", "1", "8", "9"]
