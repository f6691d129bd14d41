import re

import pytest

from anabranch.errors import BadInputError
from anabranch.report.html_report import write_report
from tests.support.cli import invoke_cli
from tests.support.web import build_timed_cliques, format_csv


def test_commands_write_identical_reports_with_detail_diagrams(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chat.csv").write_text(format_csv(build_timed_cliques(range(45))))
    for command in ("run chat.csv --method louvain --report first.html", "report chat --out second.html"):
        assert invoke_cli(*command.split()).exit_code == 0
    report = (tmp_path / "first.html").read_text()
    assert report == (tmp_path / "second.html").read_text()
    assert "A closer look at steps 22 to 44" in report
    assert not re.findall(r'(?:href|src)="[^#]', report)


def test_report_cannot_overwrite_database(story):
    with pytest.raises(BadInputError, match="database itself"):
        write_report(story, "demo", str(story))
