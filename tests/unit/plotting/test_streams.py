from collections import Counter
from itertools import pairwise

import pytest

from anabranch.plotting.streams import OTHER_COMMUNITIES, build_streams
from tests.unit.plotting.helpers import build_memberships, generate_assignments


@pytest.mark.parametrize("seed", range(5))
def test_stream_sizes_and_transfers_match_direct_count(seed):
    steps = list(generate_assignments(seed))
    streams = build_streams(map(build_memberships, steps), top=5, focus_ids=[17])

    def get_stream(community):
        return community if community in streams.sizes else OTHER_COMMUNITIES

    for column, assignments in enumerate(steps):
        sizes = {community: row[column] for community, row in streams.sizes.items() if row[column]}
        assert sizes == Counter(get_stream(community) for community in assignments.values() if community)
        assert len(sizes) <= 5 + 1
    moves = Counter(
        (column, before[node], after[node])
        for column, (before, after) in enumerate(pairwise(steps), 1)
        for node in before.keys() & after.keys()
        if len({before[node], after[node]} & streams.sizes.keys()) == 2
    )
    assert {
        transfer[:3]: transfer.nodes
        for transfer in streams.transfers
        if OTHER_COMMUNITIES not in transfer[1:3]
    } == moves
    assert 17 in streams.sizes


def test_large_short_lived_community_gets_a_stream():
    persistent = {node: 1 + node // 10 for node in range(50)}
    steps = [persistent] * 20 + [persistent | dict.fromkeys(range(50, 90), 9)]
    assert 9 in build_streams(map(build_memberships, steps), top=3).sizes
