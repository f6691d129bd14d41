"""The `events`, `moves` and `feed` queries on analyses of small networks."""

import pytest

import anabranch
from tests.support.networks import build_cliques, build_labels, build_planted_network, select_days


@pytest.fixture
def client(sqlite):
    return anabranch.Client(sqlite)


def detect_event_kinds(client, rows):
    client.run(rows, "1d", network="n")
    return client.events("n")["kind"].to_list()


def normalize_events(events):
    rows = events.select("step", "kind", "confirmed", "sizes_before", "sizes_after").rows()
    return sorted((*row[:3], sorted(row[3]), sorted(row[4])) for row in rows)


def test_pendant_node_on_ring_of_cliques_is_no_event(client):
    groups = [build_labels(f"c{number}-", 5) for number in range(30)]
    ring = groups + [[groups[number - 1][0], groups[number][1]] for number in range(30)]
    assert (
        detect_event_kinds(client, build_cliques(0, *ring) + build_cliques(1, *ring, ["c0-3", "pendant"]))
        == []
    )
    assert sorted(client.communities("n", step=0)["community"]) == sorted(
        client.communities("n")["community"]
    )
    assert len(client.communities("n")) == 30


def test_single_node_changing_community_is_one_move(client):
    a, b = build_labels("a", 10), build_labels("b", 10)
    assert detect_event_kinds(client, build_cliques(0, a, b) + build_cliques(1, a[1:], [a[0], *b])) == []
    assert client.moves("n").select("node", "ties_to_source", "ties_to_target").rows() == [("a0", 0, 10)]


def test_larger_new_community_is_a_birth_and_inherits_no_name(client):
    old, new = build_labels("a", 5), build_labels("b", 8)
    client.run(build_cliques(0, old), "1d", network="n")
    client.name("n", 1, "Founders")
    assert detect_event_kinds(client, build_cliques(0, old) + build_cliques(1, old, new)) == ["birth"]
    assert sorted(client.members("n", "Founders")["node"]) == old


@pytest.mark.parametrize(("order", "kind"), [(range(6), "split"), (range(5, -1, -1), "merge")])
def test_removed_or_added_cross_edges_cause_split_or_merge(client, order, kind):
    a, b, c = build_labels("a", 6), build_labels("b", 6), build_labels("c", 8)
    steps = [[a + b, c]] * 3 + [[a, b, c]] * 3
    assert detect_event_kinds(
        client, [row for day, step in enumerate(order) for row in build_cliques(day, *steps[step])]
    ) == [kind]


def test_feed_reports_added_confirmed_and_withdrawn_events(database):
    client, (a, b) = anabranch.Client(database), (build_labels("a", 8), build_labels("b", 6))
    for rows in (
        build_cliques(0, a, b) + build_cliques(1, a, b) + build_cliques(2, a + b),
        build_cliques(3, a + b) + build_cliques(4, a + b),
    ):
        client.ingest("n", rows)
        client.analyze("n", "1d", method="louvain")
    first = client.feed("n", limit=1)
    client.retract("n", 1)
    client.analyze("n")
    later = client.feed("n", cursor=first.facts["cursor"])
    assert first.select("version", "action", "kind").rows() == [(1, "added", "merge")]
    assert later.select("version", "action").rows() == [(2, "confirmed"), (3, "withdrawn")]
    by_version = [client.events("n", version=number)["confirmed"].to_list() for number in (1, 2, 3)]
    assert by_version == [[False], [True], []]


def test_events_are_independent_of_ingestion_order(client):
    rows = build_planted_network(18, nodes=300, upheaval=0.15)
    client.ingest("complete", rows)
    client.analyze("complete", "1d", method="louvain")
    for day in [*range(2, 9), *range(10, 18), 9, 0, 1]:
        client.ingest("incremental", select_days(rows, day, day))
        client.analyze("incremental", "1d", method="louvain")
        if day == 9:  # Check now, because ingesting days 0 and 1 recomputes the events of every step.
            client.ingest("partial", select_days(rows, 2, 17))
            client.analyze("partial", "1d", method="louvain")
            assert normalize_events(client.events("incremental")) == normalize_events(
                client.events("partial")
            )
    assert normalize_events(client.events("incremental")) == normalize_events(client.events("complete"))
    assert len(client.events("complete")) > 10
