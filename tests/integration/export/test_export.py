import csv
import io
from itertools import combinations

import networkx as nx
import polars as pl
import pytest

from anabranch.cli import run_command_line
from anabranch.errors import BadInputError
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.export import TABLE_NAMES, export_file, export_frame
from anabranch.service.ingestion.batches import ingest_batch
from tests.support.readers import build_upload, read_rows

LEFT, RIGHT = ["007", "7", "=ann", "NA", "x"], ["a", "b", "c", "d", "e"]
DAYS = ["2024-03-30", "2024-03-31", "2024-04-02"]


def build_clique_rows(day, *groups):
    pairs = (pair for group in groups for pair in combinations(group, 2))
    return [{"source": source, "target": target, "time": f"{day} 12:00"} for source, target in pairs]


@pytest.fixture
def analyzed(database):
    """Two groups; x moves to the other group on the second day, and the third day is empty."""
    later = (LEFT[:-1], [*RIGHT, "x"])
    ingest_batch(
        database,
        "net",
        [
            *build_clique_rows(DAYS[0], LEFT, RIGHT),
            *build_clique_rows(DAYS[1], *later),
            *build_clique_rows(DAYS[2], *later),
        ],
    )
    analyze_network(database, "net", AnalysisOptions(window="1d", method="louvain", timezone="Europe/Berlin"))
    return database


def export_csv_rows(database, table_name, **options):
    export_file(database, "net", buffer := io.BytesIO(), table_name, **options)
    return list(csv.DictReader(io.StringIO(buffer.getvalue().decode())))


def test_memberships_have_step_starts_and_escaped_labels(analyzed):
    members = export_csv_rows(analyzed, "memberships")
    assert list(members[0]) == ["step", "start", "node", "community", "strength"]
    assert [row["node"] for row in members[:4]] == ["007", "7", "'=ann", "NA"]
    assert {row["step"]: row["start"] for row in members} == {
        "0": "2024-03-30T00:00:00+01:00",
        "1": "2024-03-31T00:00:00+01:00",
        "3": "2024-04-02T00:00:00+02:00",
    }


def test_spells_flows_and_sizes_agree_with_memberships(analyzed):
    members = export_csv_rows(analyzed, "memberships")
    left, right = members[0]["community"], members[4]["community"]
    spells = [list(row.values())[1:6] for row in export_csv_rows(analyzed, "spells") if row["node"] == "x"]
    midnight = "2024-03-31T00:00:00+01:00"
    assert spells == [[left, "0", "0", members[0]["start"], midnight], [right, "1", "", midnight, ""]]
    flows = {
        (row["source"], row["target"]): row["nodes"] for row in export_csv_rows(analyzed, "flows", step=1)
    }
    assert flows == {(left, left): "4", (left, right): "1", (right, right): "5"}
    assert {
        row["community"]: row["size"] for row in export_csv_rows(analyzed, "communities", at=DAYS[2])
    } == {
        left: "4",
        right: "6",
    }


def test_parquet_files_match_frames(analyzed, tmp_path):
    for table_name in TABLE_NAMES:
        export_file(analyzed, "net", tmp_path / "out.parquet", table_name)
        assert pl.read_parquet(tmp_path / "out.parquet").equals(export_frame(analyzed, "net", table_name))


def test_empty_step_exports_no_rows(analyzed):
    for table_name in TABLE_NAMES:
        assert export_csv_rows(analyzed, table_name, step=2) == [] or table_name == "spells"


def test_export_of_old_version_is_unchanged(analyzed):
    before = export_csv_rows(analyzed, "memberships")
    ingest_batch(analyzed, "net", build_clique_rows(DAYS[1], ["p", "q", "r", "s", "t"]))
    analyze_network(analyzed, "net", AnalysisOptions())
    assert len(export_csv_rows(analyzed, "memberships")) == len(before) + 5
    assert export_csv_rows(analyzed, "memberships", version=1) == before


def test_gexf_contains_all_edges(analyzed, tmp_path):
    export_file(analyzed, "net", tmp_path / "all.gexf")
    assert (
        len(read_rows(tmp_path / "all.gexf")) == export_frame(analyzed, "net", "edges").height == 20 + 21 + 21
    )


def test_graphml_requires_step_option(analyzed, tmp_path):
    with pytest.raises(BadInputError, match="--step"):
        export_file(analyzed, "net", tmp_path / "one.graphml")


def test_graphml_has_labels_and_communities(analyzed, tmp_path):
    export_file(analyzed, "net", tmp_path / "one.graphml", step=0)
    graph = nx.read_graphml(tmp_path / "one.graphml")
    for group in nx.weakly_connected_components(graph):
        assert sorted(graph.nodes[node]["label"] for node in group) in (LEFT, RIGHT)
        assert len({graph.nodes[node]["community"] for node in group}) == 1


def test_edge_export_preserves_direction(sqlite):
    ingest_batch(sqlite, "net", build_upload("from,to\na,b\nb,a\nb,c\n"))
    analyze_network(sqlite, "net", AnalysisOptions(method="louvain"))
    assert sorted(row["source"] + row["target"] for row in export_csv_rows(sqlite, "edges")) == [
        "ab",
        "ba",
        "bc",
    ]


def test_export_refuses_to_overwrite_database(sqlite):
    ingest_batch(sqlite, "net", build_upload("from,to\na,b\n"))
    analyze_network(sqlite, "net", AnalysisOptions(method="louvain"))
    with pytest.raises(BadInputError, match="the database itself"):
        export_file(sqlite, "net", str(sqlite), format="csv")


def test_cli_ingests_stdin_and_exports_to_stdout(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    table = "when;who;whom\n03/04/2024;a;b\n"

    def run_command(line, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        run_command_line(line.split())
        return capfd.readouterr().out

    assert "Time: 2024-03-04" in run_command("ingest net - --date-order mdy --dry-run", table)
    assert not list(tmp_path.iterdir())
    assert "Stored 1 interaction as batch 1" in run_command(
        "ingest net - --date-order dmy --source whom", table
    )
    run_command("attributes net - --no-header --names team", "a,red\nb,blue\n")
    assert run_command("attributes net") == "team: 2 different values for 2 nodes\n"
    run_command("analyze net --window 1d --method louvain")
    assert run_command("export net --what edges").splitlines()[1] == "0,2024-04-03T00:00:00Z,b,a,1.0"
