import numpy as np
import pytest

from anabranch.methods.contract import Memberships
from anabranch.tracking.flows import compute_moves_and_flows
from anabranch.tracking.memory import MAX_ABSENCE, MAX_FORMER_COMMUNITIES, Memory
from anabranch.tracking.tracker import track_step

A, B, C = [*range(40)], [*range(40, 70)], [*range(70, 90)]


def build_memberships(groups, unassigned=()):
    nodes = sorted({*unassigned, *(node for group in groups for node in group)}, reverse=True)
    rows = sorted((nodes.index(node), label) for label, group in enumerate(groups) for node in group)
    node_index, label = np.array(rows, np.int32).reshape(-1, 2).T
    return np.array(nodes, np.int32), Memberships(node_index, label, np.ones(len(rows), np.float32))


def iter_tracked_steps(steps):
    memory, next_id = Memory.create_empty(), 1
    for groups in steps:
        tracked = track_step(memory, *build_memberships(groups), next_id)
        yield memory, tracked
        memory, next_id = tracked.memory, tracked.next_id


@pytest.mark.parametrize(
    ("steps", "expected_ids"),
    [
        pytest.param([[A, B], [B, A]], [2, 1], id="labels swap"),
        pytest.param([[B, A], [A + B]], [1], id="larger side of a merge"),
        pytest.param([[A + B], [B, A]], [2, 1], id="larger side of a split"),
        pytest.param(
            [[A], [A[:7], A[7:14], A[14:24], A[24:31], A[31:]]], [3, 4, 1, 5, 2], id="five-way split"
        ),
        pytest.param([[A, B], [A], [A], [A, B]], [1, 2], id="inactive community"),
        pytest.param([[A, B], [A[:3], B[:2]], [A, B]], [1, 2], id="after a sparse step"),
        pytest.param([[A, B], [A[:3], B[:2]]], [1, 2], id="during a sparse step"),
        pytest.param([[A, B, C], *[[A + B + C]] * 6, [C, B, A]], [3, 2, 1], id="reverted merge"),
        pytest.param([[A, B], [A[:9] + B], [A[:9] + B], [A, B]], [1, 2], id="reverted partial merge"),
        pytest.param([[A, B], [A + B[:20], B[20:]]], [1, 3], id="minority gets a new id"),
        pytest.param([[A, B], [B, [A[0], *C]]], [2, 3], id="one member of an inactive group among new nodes"),
        pytest.param([[C[:5]], [A, C[:5]]], [2, 1], id="larger new group"),
        pytest.param([[C[:5]], [C[:5] + A + B]], [1], id="sudden growth"),
        pytest.param([[[*range(first, first + 40)]] for first in range(0, 100, 10)], [1], id="turnover"),
        pytest.param([[A, A[-5:] + B], [A[-5:] + B, A]], [2, 1], id="overlap"),
        pytest.param([[[0, 1], [2, 3]], [[0, 2], [1, 3]]], [1, 2], id="partners swap"),
    ],
)
def test_groups_get_expected_ids(steps, expected_ids):
    *_, (_, last) = iter_tracked_steps(steps)
    assert list(last.ids) == expected_ids


def test_step_without_communities_preserves_ids():
    first = track_step(Memory.create_empty(), *build_memberships([A, B]), 1)
    empty = track_step(first.memory, *build_memberships([], unassigned=A + B), 3)
    assert list(track_step(empty.memory, *build_memberships([B, A]), 3).ids) == [2, 1]


def test_memory_size_is_bounded():
    rng = np.random.default_rng(0)
    steps = (
        [[1000 + 2 * step, 1001 + 2 * step], *rng.permutation(200).reshape(50, 4).tolist()]
        for step in range(120)
    )
    *_, (_, last) = iter_tracked_steps(steps)
    assert len(last.memory.node) <= 200 * (MAX_FORMER_COMMUNITIES + 1) + 2 * (MAX_ABSENCE + 1)


@pytest.mark.parametrize("seed", range(6))
def test_moves_and_flows_reproduce_memberships(seed):
    rng = np.random.default_rng(seed)
    steps = [
        [rng.choice(30, rng.integers(2, 9), replace=False).tolist() for _ in range(4)] for _ in range(15)
    ]
    replayed, previous_nodes = set(), np.empty(0, np.int32)
    for memory, tracked in iter_tracked_steps(steps):
        moves, flows = compute_moves_and_flows(memory, tracked.membership_table, previous_nodes)
        left, joined = (
            {pair for pair in zip(moves.node, communities, strict=True) if pair[1]}
            for communities in (moves.previous, moves.community)
        )
        assert left <= replayed
        assert not joined & replayed
        replayed = replayed - left | joined
        table, previous_nodes = tracked.membership_table, tracked.membership_table.node
        expected = set(zip(table.node, table.community, strict=True))
        assert {pair for pair in replayed if pair[0] in previous_nodes} == expected
        for community in tracked.ids:
            inflow = (flows.size + flows.arrived)[flows.target == community].sum()
            assert inflow == (table.community == community).sum()
