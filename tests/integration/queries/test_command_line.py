"""Queries that are run from the command line."""

import csv
import io
import json
import subprocess
import sys

import pytest

import anabranch
from tests.support.cli import invoke_cli
from tests.support.networks import (
    build_cliques,
    build_labels,
)

SPECIAL_LABELS = ["=cmd()", "007", "[red]x", "\u202ey", "100%"]


@pytest.fixture
def client(sqlite):
    client = anabranch.Client(sqlite)
    client.run(build_cliques(0, SPECIAL_LABELS, build_labels("b", 6)), "1d", network="n")
    client.name("n", 2, "Odd ones")
    return client


def run_command(client, *arguments):
    result = invoke_cli(*arguments, "--db", client.database)
    return result.stdout


def test_table_output_keeps_markup_and_escapes_control_characters(client):
    output = run_command(client, "members", "n", "Odd ones")
    assert "[red]x" in output
    assert "\u202e" not in output


def test_json_output_preserves_labels(client):
    rows = json.loads(run_command(client, "members", "n", "2", "--format", "json"))["rows"]
    assert {row["node"] for row in rows} == set(SPECIAL_LABELS)


def test_csv_output_escapes_formulas_and_keeps_leading_zeros(client):
    rows = csv.DictReader(io.StringIO(run_command(client, "members", "n", "2", "--format", "csv")))
    assert {"'=cmd()", "007"} < {row["node"] for row in rows}


def test_node_search_treats_wildcard_as_literal(client):
    assert client.nodes("n", search="%")["node"].to_list() == ["100%"]


def test_duplicate_community_name_is_rejected(client):
    with pytest.raises(anabranch.BadInputError, match="already"):
        client.name("n", 1, "Odd ones")


def test_simple_queries_import_no_heavy_library(sqlite):
    anabranch.Client(sqlite).run(
        build_cliques(0, build_labels("a", 5), build_labels("b", 5)), "1d", network="n"
    )
    script = f"""
import sys
from anabranch.cli import main
for command in ("history n a0", "members n 1", "events n", "why n a0", "communities n", "moves n"):
    sys.argv[1:] = [*command.split(), "--db", {str(sqlite)!r}]
    main()
print({{"numba", "polars", "scipy", "alembic", "typer"}} & sys.modules.keys())
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert process.stdout.endswith("set()\n")
