"""Each method as a stored analysis, and the queries of the `methods` topic."""

import json
from itertools import islice

import networkx as nx
import polars as pl
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from anabranch.errors import AnabranchError, BadInputError, NotFoundError
from anabranch.generating.demo_scenario import generate_demo_steps
from anabranch.generating.tables import tables
from anabranch.methods import registry
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.catalog import load_operations
from anabranch.service.ingestion.attributes import add_attributes
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.view import open_view
from anabranch.storage.database import open_database
from tests.support.graphs import CLASSROOM_EDGES, build_clique, sort_groups

KARATE = nx.Graph((f"m{a}", f"m{b}") for a, b in nx.karate_club_graph().edges)


CLUBS = {f"m{node}": club for node, club in nx.karate_club_graph().nodes(data="club")}


def ingest_steps(database, network, *steps):
    rows = [(str(a), str(b), time) for time, edges in enumerate(steps) for a, b in edges]
    ingest_batch(database, network, pl.DataFrame(rows, ["source", "target", "time"], orient="row"))


def analyze_as_default(database, network, method, window="1", **parameters):
    options = AnalysisOptions(window=window, method=method, parameters=parameters)
    name = analyze_network(database, network, options).analysis.name
    execute_query(database, "set-default", network=network, analysis=name)
    return name


def execute_query(database, name, /, **arguments):
    answer = load_operations()[name].execute(database, **arguments)
    json.dumps(answer.to_json(), allow_nan=False)
    return answer


def read_members(database, network, step=0):
    """Return the sorted members of each community at `step`, by id."""
    with open_view(database, network) as view:
        memberships = view.read_memberships(view.first_step + step).select_assigned()
        members = pl.DataFrame({"node": view.get_node_labels(memberships.node), "id": memberships.community})
    return {community: sorted(nodes) for community, nodes in members.group_by("id").agg("node").rows()}


def list_groups(answer):
    return sort_groups(pl.DataFrame(answer.to_records()).group_by("group").agg("node")["node"].to_list())


@pytest.fixture(scope="module")
def karate(tmp_path_factory):
    with open_database(tmp_path_factory.mktemp("karate") / "karate.db") as database:
        ingest_steps(database, "karate", KARATE.edges, [], [("m0", "m1")])
        add_attributes(database, "karate", pl.DataFrame({"node": list(CLUBS), "club": list(CLUBS.values())}))
        yield database


@pytest.mark.parametrize("name", [name for name in registry.MODULES if name != "regular-equivalence"])
def test_method_preserves_ids_across_empty_step_and_birth(name, sqlite):
    old = [*build_clique("abcdefgh"), *build_clique("ijklmnop"), *build_clique("ABCDEFGH")]
    ingest_steps(sqlite, "net", old, [], old, [*old, *build_clique("qrstuvwxy")])
    analyze_as_default(sqlite, "net", name)
    first, later, last = (read_members(sqlite, "net", step) for step in (0, 2, 3))
    assert sort_groups(first.values()) == sort_groups(["abcdefgh", "ijklmnop", "ABCDEFGH"])
    assert later == first
    assert [members for community, members in last.items() if first.get(community) != members] == [
        list("qrstuvwxy")
    ]


def test_methods_query_lists_methods_and_parameters(sqlite):
    assert [row[0] for row in execute_query(sqlite, "methods").rows] == list(registry.MODULES)
    assert ("walk", "4", "The length of the random walks.") in execute_query(
        sqlite, "methods", name="walktrap"
    ).rows


def test_positional_queries_on_classroom_network(database):
    ingest_steps(database, "class", [edge.split("-") for edge in CLASSROOM_EDGES.split()])
    analyze_as_default(database, "class", "structural-equivalence", height=0.5)
    assert sort_groups(read_members(database, "class").values()) == sort_groups(["12", "34", "5", "6", "78"])
    fine, coarse = (
        execute_query(database, "blockmodel", network="class", communities=count) for count in (None, 2)
    )
    assert (fine.facts["error"], fine.facts["overall_density"]) == (0, pytest.approx(3 / 7))
    assert [row["density"] for row in fine.to_records()].count(None) == 2
    assert [row["density"] for row in coarse.to_records()] == pytest.approx([0.8, 1 / 15, 1 / 15, 1])
    nearest = execute_query(database, "similar", network="class", node="6", measure="hamming", top=2)
    assert sorted(row[:2] for row in nearest.rows) == [("7", 1), ("8", 1)]
    assert execute_query(database, "similar", network="class", node="1").to_records()[0]["node"] == "2"
    assert execute_query(database, "quality", network="class").facts["cophenetic_correlation"] > 0.9


def test_quality_matches_networkx(karate):
    analyze_as_default(karate, "karate", "fast-greedy")
    answer, members = (
        execute_query(karate, "quality", network="karate", step=0, samples=19),
        read_members(karate, "karate"),
    )
    for row in answer.to_records():
        group = members[row["community"]]
        subgraph = KARATE.subgraph(group)
        expected = (
            len(group),
            nx.density(subgraph),
            nx.conductance(KARATE, group),
            nx.average_clustering(KARATE, group),
        )
        assert (row["size"], row["density"], row["conductance"], row["clustering"]) == pytest.approx(expected)
        assert subgraph.degree[row["core"][0]] == max(dict(subgraph.degree).values())
    assert answer.facts["modularity"] == pytest.approx(nx.community.modularity(KARATE, members.values()))
    assert (answer.facts["p"], answer.facts["z"] > 3) == (0.05, True)
    assert answer.notes[-1].endswith("p = 0.05.")
    local = {row[0]: row[2] for row in execute_query(karate, "clustering", network="karate", step=0).rows}
    assert local == pytest.approx(nx.clustering(KARATE))


def test_quality_handles_overlapping_and_empty_partitions(karate):
    analyze_as_default(karate, "karate", "cliques")
    overlapping, empty = (execute_query(karate, "quality", network="karate", step=step) for step in (0, 2))
    assert len(overlapping.rows) == 25
    assert [row["tie_chance"] for row in overlapping.to_records()] == pytest.approx([1] * 25, abs=0.01)
    assert (empty.rows, empty.facts["background_chance"]) == ([], 1)
    assert execute_query(karate, "blockmodel", network="karate", step=2).rows == []


def test_cut_equals_analysis_with_same_cut(karate):
    analyze_as_default(karate, "karate", "girvan-newman")
    bisection = execute_query(karate, "cut", network="karate", step=0, communities=2)
    assert list_groups(bisection) == sort_groups(next(nx.community.girvan_newman(KARATE)))
    merges = execute_query(karate, "dendrogram", network="karate", step=0).to_records()
    assert max(merges, key=lambda row: row["score"])["groups"] == 5
    assert {row[side] for row in merges for side in ("left_node", "right_node")} == {*KARATE, None}
    analyze_as_default(karate, "karate", "link-clustering")
    recut = execute_query(karate, "cut", network="karate", step=0, height=0.6)
    assert len(execute_query(karate, "dendrogram", network="karate", step=0).rows) == 77
    analyze_as_default(karate, "karate", "link-clustering", height=0.6)
    assert list_groups(recut) == sort_groups(read_members(karate, "karate").values())


def test_last_level_equals_stored_partition(karate):
    analyze_as_default(karate, "karate", "leiden")
    levels = execute_query(karate, "levels", network="karate", step=0).to_records()
    assert levels[0]["groups"] > levels[-1]["groups"]
    last = execute_query(karate, "cut", network="karate", step=0, level=len(levels))
    assert list_groups(last) == sort_groups(read_members(karate, "karate").values())


def test_compare_matches_scikit_learn(karate):
    def read_labels():
        communities = {
            node: community
            for community, members in read_members(karate, "karate").items()
            for node in members
        }
        return [communities[node] for node in CLUBS]

    walktrap, walktrap_labels = analyze_as_default(karate, "karate", "walktrap"), read_labels()
    analyze_as_default(karate, "karate", "fast-greedy")
    for against, expected in [
        ({"against": walktrap}, walktrap_labels),
        ({"attribute": "club"}, list(CLUBS.values())),
    ]:
        first = execute_query(karate, "compare", network="karate", **against).to_records()[0]
        assert (first["nodes"], first["ami"]) == (
            34,
            pytest.approx(adjusted_mutual_info_score(read_labels(), expected)),
        )


def test_compare_across_windows_and_versions(database):
    ingest_batch(database, "town", tables(islice(generate_demo_steps(), 2)).interactions)
    weekly = analyze_as_default(database, "town", "louvain", "1w")
    analyze_as_default(database, "town", "louvain", "1d")
    for against in ({"against": weekly}, {"against_version": 1}):
        assert [
            row["ari"] for row in execute_query(database, "compare", network="town", **against).to_records()
        ] == [
            1,
            1,
        ]


def test_k_means_reads_stored_attributes(sqlite):
    ingest_steps(sqlite, "net", build_clique("abcdef"))
    add_attributes(sqlite, "net", pl.DataFrame({"node": list("abcde"), "age": [20, 61, 22, 60, 21]}))
    analyze_as_default(sqlite, "net", "k-means", attributes="age")
    assert sort_groups(read_members(sqlite, "net").values()) == sort_groups(["ace", "bd"])


def test_size_limit_error_suggests_another_method(sqlite):
    ingest_steps(sqlite, "net", [(node, node + 1) for node in range(5_000)])
    with pytest.raises(AnabranchError, match=r"5,000 nodes in a step, and this one has 5,001\. Use leiden"):
        analyze_as_default(sqlite, "net", "hierarchical")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("cut", {"step": 0}, "Say where to cut"),
        ("cut", {"step": 0, "communities": 2}, "louvain keeps no dendrogram"),
        ("cut", {"step": 0, "level": 99}, "level must be at least 1 and at most"),
        ("quality", {"step": 1}, "no interactions"),
        ("quality", {"samples": 1}, "samples must be at least 2"),
        ("similar", {"node": "m33", "step": -1}, "m33 is silent at step 2"),
        ("similar", {"node": "m0", "measure": "jaccard"}, "Choose one of"),
        ("compare", {}, "Say what to compare with"),
        ("compare", {"attribute": "age"}, "It has: club"),
    ],
)
def test_invalid_argument_error_states_the_cause(karate, name, arguments, message):
    analyze_as_default(karate, "karate", "louvain")
    with pytest.raises((BadInputError, NotFoundError), match=message):
        execute_query(karate, name, network="karate", **arguments)
