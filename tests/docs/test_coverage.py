"""The manual documents every command, method and table."""

import re
from dataclasses import fields

import pytest

from anabranch.cli.dispatch import load_commands
from anabranch.methods import registry
from anabranch.service.catalog import load_operations
from anabranch.storage.schema import metadata
from tests.docs.pages import PAGES, read_code_blocks, read_page

# The generated page lists every command, so including it would make the check pass trivially.
EXCLUDED_PAGES = {"docs/reference/operations.md", "docs/reference/benchmarks.md"}


def test_every_command_has_example_or_table_row():
    manual = "\n".join(read_page(page) for page in PAGES if page not in EXCLUDED_PAGES)
    commands = load_commands()
    assert {"run", "tokens create", "why"} <= set(commands)
    pattern = r"(?m)(anabranch |^\| (`[^|]*)?`){}(?![\w-])"
    assert [name for name in commands if not re.search(pattern.format(name), manual)] == []


def test_every_history_query_has_table_row():
    text = read_page("docs/reference/queries.md")
    topics = ("node", "community", "network")
    names = [name for name, operation in load_operations().items() if operation.topic in topics]
    assert {"history", "members", "events"} <= set(names)
    assert [name for name in names if f"| `{name}" not in text] == []


@pytest.mark.parametrize("name", registry.MODULES)
def test_method_has_table_row(name):
    assert f"| `{name}` |" in read_page("docs/reference/methods.md")


@pytest.mark.parametrize("name", registry.MODULES)
def test_method_parameters_are_documented(name):
    text = read_page("docs/reference/methods.md")
    parameters = fields(registry.load_method(name).parameters)
    assert [parameter.name for parameter in parameters if f"`{parameter.name}" not in text] == []


@pytest.fixture(scope="module")
def schema_diagram():
    (block,) = read_code_blocks("docs/reference/database.md")
    return block.text


def test_schema_diagram_has_every_table(schema_diagram):
    assert set(re.findall(r"(?m)(?:^    |o\{ )(\w+)(?= \|\|| :|$)", schema_diagram)) == set(metadata.tables)


def test_schema_diagram_has_solid_line_for_every_foreign_key(schema_diagram):
    expected = {
        (foreign_key.column.table.name, table.name)
        for table in metadata.tables.values()
        for foreign_key in table.foreign_keys
    }
    assert set(re.findall(r"(\w+) \|\|--o\{ (\w+)", schema_diagram)) == expected
