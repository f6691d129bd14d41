"""Query results, checked against values recomputed from the exported memberships and edges."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import anabranch
from anabranch.service.catalog import load_operations
from tests.support.networks import (
    DAY,
    FIRST_SECOND,
    build_cliques,
    build_labels,
    build_planted_network,
    read_communities,
)

PAGINATED_QUERIES = [
    name
    for name, operation in load_operations().items()
    if operation.topic in ("node", "community", "network") and not operation.writes
]
SAMPLE_NODES = [str(node) for node in range(0, 200, 17)]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def client(request, tmp_path_factory):
    if request.param == "sqlite":
        url = tmp_path_factory.mktemp("queries") / "a.db"
    else:
        url = request.getfixturevalue("postgresql").create_database()
    with anabranch.connect(url) as client:
        client.run(build_planted_network(10, nodes=200, upheaval=0.15), "1d", network="n")
        client.attributes("n", pl.DataFrame({"node": range(200), "parity": ["even", "odd"] * 100}))
        client.demo()
        yield client


@pytest.fixture(scope="module")
def partitions(client):
    return read_communities(client.database, "n")


@pytest.fixture(scope="module")
def member_histories(client, partitions):
    """`{community: {step: members}}` for the four largest communities."""
    return {
        community: {
            step: groups[community] for step, groups in sorted(partitions.items()) if community in groups
        }
        for community in client.lifespans("n", limit=4)["community"]
    }


def get_node_path(partitions, node):
    """Return `{step: community}` for the steps at which `node` is active."""
    return {
        step: community
        for step, groups in sorted(partitions.items())
        for community, members in groups.items()
        if node in members
    }


def iter_last_observations(path):
    """Yield each step in the range of `path`, with the last active step up to it."""
    for step in range(min(path), max(path) + 1):
        yield step, max(active_step for active_step in path if active_step <= step)


def count_neighbor_communities(graph, node):
    return Counter(graph.nodes[neighbor]["community"] for neighbor in graph.to_undirected()[node])


def execute_sql(client, statement):
    with client.database.read() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(statement)]


def test_trail_lists_community_at_each_active_step(client, partitions):
    for node in SAMPLE_NODES:
        assert dict(client.trail("n", node).select("step", "community").rows()) == get_node_path(
            partitions, node
        )


def test_history_intervals_cover_inactive_steps(client, partitions):
    for node in SAMPLE_NODES:
        path, intervals = get_node_path(partitions, node), client.history("n", node).to_dicts()
        for step, observed_step in iter_last_observations(path):
            actual = [row["community"] for row in intervals if row["from_step"] <= step <= row["to_step"]]
            assert actual == [path[observed_step]] * (path[observed_step] is not None)


def test_history_interval_is_confirmed_by_next_observation(client, partitions):
    for node in SAMPLE_NODES:
        path = get_node_path(partitions, node)
        for interval in client.history("n", node).to_dicts():
            next_community = next((path[step] for step in path if step > interval["from_step"]), None)
            assert interval["confirmed"] == (next_community == interval["community"])


def test_where_returns_last_observed_community(client, partitions):
    for node in SAMPLE_NODES:
        path = get_node_path(partitions, node)
        for step, observed_step in iter_last_observations(path):
            result = client.where("n", node, at=datetime(2024, 1, 1 + step, 12))
            expected = (path[observed_step], observed_step == step, observed_step)
            assert result.select("community", "active", "last_seen").rows() == [expected]


def test_companions_and_together_count_shared_steps(client, partitions):
    path = get_node_path(partitions, "7")
    expected = Counter(
        other
        for step, community in path.items()
        if community
        for other in partitions[step][community] - {"7"}
    )
    assert dict(client.companions("n", 7).select("node", "steps").rows()) == expected
    for other, step_count in expected.most_common()[::10]:
        assert client.together("n", 7, other)["steps"].sum() == step_count


def test_why_counts_edges_by_community(client, partitions):
    graph = client.graph("n", 5)
    for node in client.bridges("n", step=5, limit=4)["node"]:
        result, expected_community = client.why("n", node, step=5), get_node_path(partitions, node)[5]
        edge_counts = {
            community: count for community, count in result.select("community", "ties").rows() if count
        }
        assert edge_counts == count_neighbor_communities(graph, node)
        assert result["weight"].sum() == pytest.approx(graph.degree(node, weight="weight"))
        assert result.filter("member")["community"].to_list() == list(filter(None, [expected_community]))


def test_bridges_counts_edges_to_assigned_neighbors(client):
    graph, bridges = client.graph("n", 5), client.bridges("n", step=5, limit=4)
    for node, edge_count, community_count in bridges.select("node", "ties", "communities").rows():
        expected = count_neighbor_communities(graph, node)
        del expected[None]
        assert (edge_count, community_count) == (expected.total(), len(expected))


def test_community_lists_size_at_each_step(client, member_histories):
    for community, history in member_histories.items():
        sizes = dict(client.community("n", community).select("step", "size").rows())
        assert sizes == {step: len(members) for step, members in history.items()}


def test_lifespans_counts_active_steps(client, member_histories):
    step_counts = dict(client.lifespans("n", limit=4).select("community", "steps").rows())
    assert step_counts == {community: len(history) for community, history in member_histories.items()}


def test_members_defaults_to_last_active_step(client, member_histories):
    for community, history in member_histories.items():
        assert set(client.members("n", community)["node"]) == history[max(history)]


def test_core_counts_steps_of_each_member(client, member_histories):
    for community, history in member_histories.items():
        expected = Counter(node for members in history.values() for node in members)
        assert dict(client.core("n", community).select("node", "steps").rows()) == expected


def test_turnover_adds_up_to_current_members(client, member_histories):
    for community, history in member_histories.items():
        changes = client.turnover("n", community, to_step=max(history))
        joined, left = (Counter(changes.filter(change=change)["node"]) for change in ("joined", "left"))
        members = set(client.members("n", community, silent=True)["node"])
        assert members == set(joined - left) >= history[max(history)]
        assert client.community("n", community)["joined"].sum() == joined.total()


def test_makeup_counts_members_by_attribute(client, member_histories):
    for community, history in member_histories.items():
        expected = Counter("odd" if int(node) % 2 else "even" for node in history[max(history)])
        assert dict(client.makeup("n", community, "parity").select("value", "members").rows()) == expected


def test_flows_counts_shared_members_between_any_two_steps(client, partitions):
    expected = {
        (a, b): len(old & new)
        for a, old in partitions[1].items()
        for b, new in partitions[8].items()
        if a and b and old & new
    }
    flows = client.flows("n", from_step=1, until="2024-01-09").drop_nulls()
    assert {(a, b): count for a, b, count in flows.select("source", "target", "nodes").rows()} == expected


def test_demo_has_planted_events(client):
    expected = [(3, "merge"), (6, "split"), (8, "birth"), (10, "resurgence")]
    assert client.events("demo").select("step", "kind").rows() == expected


def test_lineage_and_events_link_both_sides_of_a_merge(client):
    events = client.events("demo")
    survivor = events["community"][0]
    (absorbed,) = set(events["before"][0]) - {survivor}
    assert client.lineage("demo", survivor).select("relation", "community").rows() == [("ancestor", absorbed)]
    assert client.lineage("demo", absorbed).select("relation", "community").rows() == [
        ("descendant", survivor)
    ]
    assert client.events("demo", community=absorbed)["kind"].to_list() == ["merge"]


def test_movers_lists_the_nodes_of_moves(client):
    assert set(client.movers("demo")["node"]) == set(client.moves("demo")["node"])
    assert len(client.moves("demo")) == 5


def test_timeline_flags_upheavals_only_at_merge_and_split(client):
    assert set(client.timeline("demo").filter("upheaval")["step"]) <= {3, 6}
    assert client.timeline("demo")["upheaval"][3]


@pytest.mark.parametrize("name", PAGINATED_QUERIES)
def test_concatenated_pages_equal_unpaginated_result(client, name):
    operation = load_operations()[name]
    values = {"network": "n", "node": "7", "other": "8", "community": "1", "attribute": "parity"}
    arguments = {option.name: values[option.name] for option in operation.arguments if option.required}
    expected, rows, offset = operation.execute(client.database, **arguments), [], 0
    while offset is not None:
        page = operation.execute(
            client.database, **arguments, offset=offset, limit=len(expected.rows) // 3 + 1
        )
        rows, offset = rows + list(page.rows), page.next_offset
    assert rows == list(expected.rows)
    # Version 2 adds the attributes.
    assert json.loads(json.dumps(expected.to_json(), allow_nan=False))["version"] == 2


def test_spells_view_matches_history_query(client):
    statement = (
        "SELECT community, from_step, to_step FROM spells WHERE network = 'n' AND node = '7' ORDER BY 2"
    )
    to_step = pl.when(~pl.col("current")).then("to_step")
    assert (
        execute_sql(client, statement)
        == client.history("n", 7).select("community", "from_step", to_step).rows()
    )


def test_communities_view_matches_communities_query(client):
    statement = "SELECT community, size FROM communities WHERE network = 'n' AND step = 4 ORDER BY 2 DESC, 1"
    assert (
        execute_sql(client, statement) == client.communities("n", step=4).select("community", "size").rows()
    )


def test_event_views_match_events_query(client):
    events = client.events("demo")
    statement = "SELECT step, kind, size_after FROM community_events WHERE network = 'demo' ORDER BY step"
    assert (
        execute_sql(client, statement)
        == events.select("step", "kind", pl.col("sizes_after").list.sum()).rows()
    )
    statement = "SELECT community FROM community_event_parties WHERE network = 'demo' AND step = 3"
    participants = execute_sql(client, f"{statement} AND side = 'before'")
    assert sorted(participants) == [(community,) for community in events["before"][0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.history("n", "nobody"), "no node 'nobody'"),
        (lambda client: client.members("n", 10**12), "no community"),
        (lambda client: client.communities("n", step=10), "from 0 to 9"),
        (lambda client: client.communities("n", at="soon"), "is not a time"),
        (lambda client: client.communities("n", step=1, at="2024"), "not both"),
        (lambda client: client.events("n", version=9), "no version 9"),
        (lambda client: client.events("n", as_of="2001"), "no version from 2001"),
        (lambda client: client.events("n", kind="wedding"), "Choose from: birth"),
        (lambda client: client.timeline("n", from_step=5, to_step=2), "ends before"),
        (lambda client: client.nodes("n", search="a\0"), "must be text"),
        (lambda client: client.nodes("n", limit=0), "at least 1"),
        (lambda client: client.name("n", 1, "12"), "bare number"),
    ],
)
def test_invalid_argument_error_states_the_cause(client, call, message):
    with pytest.raises(anabranch.AnabranchError, match=message):
        call(client)


def test_queries_handle_empty_and_open_steps(database):
    client, groups = anabranch.Client(database), (build_labels("a", 5), build_labels("b", 5))
    tomorrow = int(((datetime.now(UTC) + timedelta(days=1)).timestamp() - FIRST_SECOND) // DAY)
    client.ingest("n", [row for day in (-4, -2, 0) for row in build_cliques(tomorrow + day, *groups)])
    client.analyze("n", "1d")
    timeline = client.timeline("n")
    assert timeline["communities"].to_list() == [2, 0, 2, 0, 2]
    assert timeline["modularity"].to_list() == [0.5, None, 0.5, None, 0.5]
    assert (client.communities("n", step=-1).facts["provisional"], len(client.events("n"))) == (True, 0)
    assert client.communities("n").facts["step"] == 2  # Step 4 lies in the future.
    assert [client.history("n", "a0", version=version)["to_step"].item() for version in (None, 1)] == [4, 2]
