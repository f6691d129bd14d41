"""The command line, Python and HTTP offer the same options, with the same effect."""

import polars as pl
import pytest

import anabranch
from anabranch.cli.dispatch import load_commands
from anabranch.service.figures import draw_figure
from tests.support.cli import invoke_cli
from tests.support.networks import build_cliques, build_labels


@pytest.fixture
def input_file(tmp_path):
    groups = build_labels("a", 5), build_labels("b", 6)
    rows = [row for day in range(3) for row in build_cliques(day, *groups, build_labels("c", 4 + day))]
    pl.DataFrame(rows).write_csv(path := tmp_path / "chat.csv")
    return path


def test_method_parameters_select_same_analysis_in_every_interface(story, client, input_file):
    python = anabranch.Client(story)
    outcome = python.run(input_file, "1d", network="n", method="louvain", resolution=1.5)
    response = client.post(
        "/api/v1/run",
        params={"network": "n", "window": "1d", "method": "louvain", "parameters": "resolution=1.5"},
        files={"files": ("chat.csv", input_file.read_bytes())},
    )
    invoke_cli(
        "analyze", "n", "--window", "1d", "--method", "louvain", "--set", "resolution=1.5", "--db", story
    )
    assert response.json()["analysis"] == outcome.analysis
    assert python.analyses("n").height == 1


@pytest.mark.parametrize("name", ["out", "report", "data"])
def test_http_run_takes_no_server_path(client, input_file, name):
    target = input_file.with_name("written.csv")
    response = client.post(
        "/api/v1/run", params={name: str(target)}, files={"files": ("chat.csv", input_file.read_bytes())}
    )
    assert response.status_code == 422
    assert not target.exists()


def test_error_names_option_as_each_interface_spells_it(story, client, input_file):
    result = invoke_cli("run", input_file, "--max-group", 1, "--db", story, check=False)
    response = client.post("/api/v1/run?max_group=1", files={"files": ("chat.csv", input_file.read_bytes())})
    assert "--max-group must" in result.stderr
    assert "`max_group` must" in response.json()["error"]
    with pytest.raises(anabranch.BadInputError, match="`max_group` must"):
        anabranch.Client(story).run(input_file, max_group=1)


@pytest.mark.parametrize(
    ("name", "flag", "step_option"),
    [("matrix", "--at", "step"), ("story", "--since", "from_step"), ("story", "--until", "to_step")],
)
def test_figure_selects_steps_by_time(sqlite, input_file, name, flag, step_option):
    anabranch.Client(sqlite).run(input_file, "1d", method="louvain")
    path = input_file.with_suffix(".svg")
    invoke_cli("figure", "chat", name, flag, "2024-01-02", "--out", path, "--db", sqlite)
    assert draw_figure(sqlite, "chat", name, **{step_option: 1}).svg in path.read_text()
    assert draw_figure(sqlite, "chat", name).svg not in path.read_text()


@pytest.mark.parametrize("name", load_commands())
def test_every_command_has_help(name):
    assert f"usage: anabranch {name} " in invoke_cli(*name.split(), "--help").stdout


def test_misspelt_command_gets_suggestion():
    result = invoke_cli("exprot", check=False)
    assert result.exit_code == 2
    assert "Did you mean 'export'?" in result.stderr


def test_arguments_after_double_dash_are_positional(sqlite, input_file, monkeypatch):
    monkeypatch.chdir(input_file.parent)
    input_file.rename("--append")
    assert "as batch 1 of n" in invoke_cli("ingest", "--db", sqlite, "--", "n", "--append").stdout


def test_methods_needs_no_database(tmp_path):
    assert "louvain" in invoke_cli("methods", "--db", tmp_path / "absent.db").stdout
