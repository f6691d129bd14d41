"""Events and moves that are detected in a sequence of known partitions."""

import numpy as np
import pytest

from anabranch.generating.planted import planted
from anabranch.generating.recipe import Recipe
from anabranch.methods.contract import Memberships
from anabranch.tracking.frames import iter_step_contexts
from anabranch.tracking.move_detection import detect_moves
from anabranch.tracking.series import track_series

A, B, C = range(10), range(10, 18), range(18, 24)


def track_partitions(*steps):
    """Track `steps`, each a list of communities. A node in no community is inactive at that step."""
    series = []
    for step, communities in enumerate(steps):
        nodes = np.array([node for community in communities for node in community], np.int32)
        labels = np.repeat(np.arange(len(communities)), [len(community) for community in communities])
        series.append((step, nodes, Memberships.from_labels(labels)))
    return track_series(series)


def list_events(*steps):
    return [(event.step, event.kind) for event in track_partitions(*steps).events]


def list_moves(*steps):
    step_moves = map(detect_moves, iter_step_contexts(track_partitions(*steps).frames, 0))
    return [
        pair
        for moves in step_moves
        for pair in zip(moves.node.tolist(), moves.confirmed.tolist(), strict=True)
    ]


def detect_planted_events(steps):
    return track_series(
        (index, step.active_nodes, Memberships.from_labels(step.labels)) for index, step in enumerate(steps)
    ).events


def test_three_way_merge_is_one_event_and_its_reverse_is_one_split():
    steps = [[A, B, C]] * 3 + [[[*A, *B, *C]]] * 3
    (merge,), (split,) = track_partitions(*steps).events, track_partitions(*steps[::-1]).events
    assert merge[:6] == (3, "merge", 1, {1: 10, 2: 8, 3: 6}, {1: 24}, True)
    assert split[:6] == (3, "split", 1, {1: 24}, {1: 10, 2: 8, 3: 6}, True)
    assert list_moves(*steps) == list_moves(*steps[::-1]) == []


def test_event_is_tentative_until_later_steps_confirm_it():
    separate, merged = [A, B], [[*A, *B]]
    results = [track_partitions(separate, separate, *[merged] * step_count) for step_count in (1, 2, 3)]
    assert [result.events[0].confirmed for result in results] == [False, False, True]


def test_change_that_reverts_after_one_step_is_no_event():
    separate, merged = [A, B], [[*A, *B]]
    assert list_events(separate, separate, merged, separate, separate) == []
    assert list_events(merged, merged, separate, merged, merged) == []


def test_one_step_community_is_reported_if_it_merges_into_another():
    before, split, after = (
        [[*A, *C], B, range(30, 60)],
        [A, C, B, range(30, 60)],
        [A, [*B, *C], range(30, 60)],
    )
    assert list_events(before, before, split, after, after, after) == [(2, "split"), (3, "merge")]


def test_dispersed_community_has_death_and_resurgence():
    intact, dispersed = [A, B, range(30, 38), C], [[*A, 18, 19], [*B, 20, 21], [*range(30, 38), 22, 23]]
    assert list_events(*[intact] * 3, *[dispersed] * 3, *[intact] * 3) == [(3, "death"), (6, "resurgence")]


@pytest.mark.parametrize(
    ("inactive_step_count", "expected"),
    [(2, []), (4, [(6, "resurgence")]), (6, [(2, "death"), (8, "resurgence")])],
)
def test_only_long_inactivity_is_a_death(inactive_step_count, expected):
    assert list_events(*[[A, B]] * 2, *[[A]] * inactive_step_count, *[[A, B]] * 3) == expected


def test_network_wide_inactivity_is_no_event():
    busy, quiet = [A, B, C], [range(3)]
    assert list_events(*[busy] * 3, *[quiet] * 8, *[busy] * 3) == []


def test_membership_change_causes_growth_and_shrinkage():
    before, after = [range(20), range(20, 30)], [range(14), range(14, 30)]
    assert list_events(*[before] * 3, *[after] * 3) == [(3, "growth"), (3, "shrinkage")]


def test_inactive_members_cause_no_shrinkage():
    complete, partial = [range(20), range(20, 30)], [range(14), range(20, 30)]
    assert list_events(*[complete] * 3, *[partial] * 3, *[complete] * 3) == []


def test_equal_exchange_of_members_is_no_event():
    before, after = [range(20), range(20, 30)], [[*range(4, 20), *range(20, 24)], [*range(4), *range(24, 30)]]
    assert list_events(*[before] * 3, *[after] * 3) == []


def test_move_is_confirmed_if_it_persists_and_dropped_if_it_reverts():
    original, moved = [A, B], [A[1:], [0, *B]]
    assert list_moves(original, original, moved) == [(0, False)]
    assert list_moves(original, original, moved, moved, moved) == [(0, True)]
    assert list_moves(original, original, moved, original) == []


@pytest.mark.parametrize("absence", [0.1, 0.5])
def test_stationary_network_has_no_events(absence):
    assert detect_planted_events(planted(Recipe(nodes=3000, steps=15, absence=absence, seed=4))) == []


def test_planted_partitions_yield_planted_events():
    steps = list(planted(Recipe(nodes=4000, steps=20, absence=0.15, upheaval=0.05, seed=1)))
    expected = [(index, event.kind) for index, step in enumerate(steps) for event in step.events]
    events = detect_planted_events(steps)
    actual = [(event.step, event.kind) for event in events if event.kind not in ("growth", "shrinkage")]
    match_count = sum(min(expected.count(event), actual.count(event)) for event in set(expected))
    assert match_count >= 0.9 * max(len(expected), len(actual)) > 20
