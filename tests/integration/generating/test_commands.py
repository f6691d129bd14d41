import subprocess
import sys

import polars as pl

from anabranch.generating.planted import Recipe, planted
from anabranch.generating.tables import build_demo_tables, tables
from anabranch.service.catalog import load_operations
from anabranch.service.ingestion.demo import create_demo


def run_cli(working_directory, *arguments):
    command = [sys.executable, "-c", "from anabranch.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=working_directory, capture_output=True, text=True)


def test_generate_applies_options_and_never_overwrites(tmp_path):
    first = run_cli(tmp_path, "generate", "output", "--nodes", "200", "--kept-ties", "0.5", "--bursty")
    assert first.returncode == 0
    second = run_cli(tmp_path, "generate", "output")
    assert (second.returncode, "would be overwritten" in second.stderr) == (1, True)
    expected = tables(planted(Recipe(nodes=200, kept_ties=0.5, bursty=True))).interactions
    assert pl.read_csv(tmp_path / "output" / "interactions.csv").rows() == expected.rows()


def test_demo_is_analyzed_once_and_recovers_clubs(database):
    assert create_demo(database).job
    assert not create_demo(database).job
    weeks = load_operations()["compare"].execute(database, network="demo", attribute="club").to_records()
    assert [week["nodes"] for week in weeks] == build_demo_tables().truth["step"].unique_counts().to_list()
    assert [week["ari"] for week in weeks] == [1] * 14
