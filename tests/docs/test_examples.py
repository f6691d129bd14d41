"""Run each page's examples in order, and compare their output with the output that the page shows."""

import gzip
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import polars as pl
import pytest

import anabranch
from anabranch.generating.tables import build_demo_tables
from tests.docs.pages import PAGES, read_code_blocks
from tests.support.servers import skip_unless_ci
from tests.support.web import start_server

SKIPPED_LINE_MARKERS = ("pip install", "./check", "docker compose", "openssl", "https://graphs.example.org")
"""A shell line that contains one of these installs software or needs another machine, and is not run."""
# `serve` never exits, so only its options are checked. The test starts its own server on a free port.
SHELL_PRELUDE = f"""
anabranch() {{ if [ "$1" = serve ]; then set -- "$@" --help; fi; '{sys.executable}' -m anabranch "$@"; }}
curl() {{ command curl --silent --fail --noproxy '*' "$@"; }}
"""
SHELL_TIMEOUT_SECONDS = 240
EXPECTED_FILES = {
    "docs/how-to/use-python.md": {"found.csv", "story.svg", "report.html"},
    "docs/how-to/query-and-export.md": {"story.svg"},
}
"""The files that a page's Python examples must write."""


@pytest.fixture(scope="module")
def sample_directory(tmp_path_factory):
    """A directory with the input files and the demo database that the examples assume."""
    directory, rows = tmp_path_factory.mktemp("samples"), build_demo_tables().interactions
    rows = rows.with_columns(pl.col("source", "target").replace("Dev Vale", "ann"))
    for name in ("messages", "march", "monday"):
        rows.write_csv(directory / f"{name}.csv")
    rows.with_columns(pl.col("time").dt.offset_by("14w")).head(500).write_csv(directory / "tuesday.csv")
    (directory / "messages.csv.gz").write_bytes(gzip.compress(rows.write_csv().encode()))
    (directory / "people.txt").write_text("Dev Vale\t31\tnorth\nRosa Alder\t54\tsouth\n")
    (directory / "roster.csv").write_text("player,team,since\nDev Vale,red,2024-02-01\n")
    with anabranch.connect(directory / "anabranch.db") as client:
        client.demo()
    return directory


def read_examples(page):
    return [block for block in read_code_blocks(page) if block.language != "mermaid"]


@pytest.mark.parametrize("page", [page for page in PAGES if read_examples(page)])
def test_examples_run(page, request, tmp_path, monkeypatch):
    if page != "docs/tutorial.md":  # The tutorial starts in an empty directory.
        shutil.copytree(request.getfixturevalue("sample_directory"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    examples, namespace = read_examples(page), {}
    if any(example.source_path for example in examples):
        # The page edits the source, so its shell commands run a copy of the package.
        shutil.copytree(Path(anabranch.__file__).parent, tmp_path / "app" / "anabranch")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "app"))
    with ExitStack() as stack:
        for language, source_path, text in examples:
            if source_path:
                edit_source_file(tmp_path / source_path, language, text)
            else:
                run_example(language, substitute_test_servers(text, request, stack), namespace)
    if "db" in namespace:
        namespace["db"].close()
    assert EXPECTED_FILES.get(page, set()) <= {path.name for path in tmp_path.iterdir()}


def test_expected_files_refer_to_existing_pages():
    assert EXPECTED_FILES.keys() <= PAGES.keys()


def edit_source_file(path, language, text):
    """Apply `text` to the file at `path` if it is a diff hunk, and otherwise create the file from it."""
    if language != "diff":
        assert not path.exists()
        path.write_text(text)
        return
    lines = text.splitlines(keepends=True)
    old_text = "".join(line[1:] for line in lines if not line.startswith("+"))
    new_text = "".join(line[1:] for line in lines if not line.startswith("-"))
    source = path.read_text()
    assert source.count(old_text) == 1, f"The diff does not apply to {path.name}:\n{text}"
    path.write_text(source.replace(old_text, new_text))


def run_example(language, text, namespace):
    match language:
        case "python":
            exec(text, namespace)
        case "sql":
            with closing(sqlite3.connect("anabranch.db")) as connection:
                assert connection.execute(text).fetchall()
        case "json":
            assert json.loads(text)
        case "sh":
            run_shell_script(text)
        case "console":
            for command, expected_output in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
                assert_output_contains(run_shell_script(command), expected_output)
        case _:
            pytest.fail(f"The code block has the unsupported language {language!r}:\n{text}")
    assert all(map(os.path.getsize, re.findall(r"--(?:out|report) (\w+\.\w+)", text)))


def substitute_test_servers(text, request, stack):
    """Return `text` with each server address replaced by that of a server that the test starts."""

    def start_api_server():
        if not shutil.which("curl"):
            skip_unless_ci("curl is not installed.")
        address, _, _ = stack.enter_context(start_server("anabranch.db")).partition("/?")
        return f"API={address}"

    address_factories = {
        r"API=http://[\d.:]+": start_api_server,
        r"postgresql://\S+": lambda: request.getfixturevalue("postgresql").create_database(),
        r"redis://\S+": lambda: request.getfixturevalue("redis").url,
    }
    for pattern, create_address in address_factories.items():
        text = re.sub(pattern, lambda _, create_address=create_address: create_address(), text)
    return text


def run_shell_script(script):
    """Return the combined standard output and standard error of `script`, which must succeed."""
    lines = [
        line for line in script.splitlines() if not any(marker in line for marker in SKIPPED_LINE_MARKERS)
    ]
    with Path("output.txt").open("w+") as output_file:
        command = ["sh", "-ec", "\n".join([SHELL_PRELUDE, *lines])]
        shell = subprocess.Popen(command, stdout=output_file, stderr=output_file, start_new_session=True)
        try:
            shell.wait(timeout=SHELL_TIMEOUT_SECONDS)
        finally:
            with suppress(ProcessLookupError):  # Stop the script's background processes, such as a worker.
                os.killpg(shell.pid, signal.SIGKILL)
        output_file.seek(0)
        output = output_file.read()
    assert shell.returncode == 0, f"{script}\n{output}"
    return output


def assert_output_contains(output, expected_output):
    """Assert that `output` has each expected line, in order. Spacing is ignored, and `…` matches any text."""
    output_lines = (" ".join(line.split()) for line in output.splitlines())
    for expected_line in expected_output.splitlines():
        pattern = re.escape(" ".join(expected_line.split())).replace("…", ".*")
        is_present = any(re.fullmatch(pattern, line) for line in output_lines)
        assert is_present, f"{expected_line}\nis not in:\n{output}"
