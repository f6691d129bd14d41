from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from anabranch.errors import BadInputError
from anabranch.generating.planted import Recipe, planted
from anabranch.generating.tables import DAY, START_TIMESTAMP, tables, write_tables


def generate_steps(**options):
    return list(planted(Recipe(**{"nodes": 3000, "steps": 4, **options})))


def collect_edges(step):
    return set(zip(step.source.tolist(), step.target.tolist(), strict=True))


def test_network_statistics_match_recipe():
    first, second, *_ = generate_steps(degree=12, mixing=0.4, moving=0.1, absence=0.2)
    assert len(first.active_nodes) == pytest.approx(2400, rel=0.04)
    assert 2 * len(first.source) / len(first.active_nodes) == pytest.approx(12, rel=0.04)
    assert np.mean(first.truth[first.source] != first.truth[first.target]) == pytest.approx(0.38, abs=0.03)
    assert np.mean(first.truth != second.truth) == pytest.approx(0.095, abs=0.02)
    assert np.bincount(first.truth).min() >= 30


def test_kept_ties_sets_edge_overlap():
    first, second, *_ = generate_steps(kept_ties=0.5, moving=0, bursty=True)
    assert len(collect_edges(first) & collect_edges(second)) / len(collect_edges(first)) == pytest.approx(
        0.53, abs=0.04
    )


def test_bursty_weights_are_heavy_tailed():
    first, *_ = generate_steps(kept_ties=0.5, moving=0, bursty=True)
    assert first.snapshot.weight.max() > 100
    assert np.median(first.snapshot.weight) == 1


def test_shock_replaces_partition():
    _, before, after, _ = generate_steps(shock=2)
    assert not set(before.truth) & set(after.truth)
    assert abs(adjusted_rand_score(before.truth, after.truth)) < 0.01
    assert {event.community for event in after.events if event.kind == "birth"} == set(after.truth)


def test_events_explain_added_and_removed_labels():
    series = generate_steps(steps=15, upheaval=0.3, moving=0)
    assert {event.kind for step in series for event in step.events} == {"birth", "death", "merge", "split"}
    for before, after in pairwise(series):
        added = {
            event.community if event.kind == "birth" else event.other
            for event in after.events
            if event.kind in ("birth", "split")
        }
        removed = {
            event.community if event.kind == "death" else event.other
            for event in after.events
            if event.kind in ("death", "merge")
        }
        assert set(after.truth) - set(before.truth) == added
        assert set(before.truth) - set(after.truth) == removed


@pytest.mark.parametrize("options", [{"nodes": 2}, {"absence": 1}, {"upheaval": 1}, {"kept_ties": 1}])
def test_extreme_recipes_give_consistent_tables(options):
    result = tables(generate_steps(**options))
    assert set(result.truth["node"]) == set(result.interactions["source"]) | set(
        result.interactions["target"]
    )


@pytest.mark.parametrize(
    "options", [{"mixing": 1.5}, {"degree": float("nan")}, {"largest": 3}, {"shock": 20}]
)
def test_invalid_recipe_error_names_option(options):
    with pytest.raises(BadInputError, match=next(iter(options))):
        Recipe(**options)


def test_written_files_match_tables(tmp_path):
    row_count = write_tables(generate_steps(upheaval=0.2), tmp_path)
    result = tables(generate_steps(upheaval=0.2))
    assert row_count == len(result.interactions)
    for name, table in result._asdict().items():
        assert pl.read_csv(tmp_path / f"{name}.csv").rows() == table.rows()
    days = (result.interactions["time"] - START_TIMESTAMP) // DAY
    assert np.bincount(days).tolist() == [len(step.source) for step in generate_steps(upheaval=0.2)]
