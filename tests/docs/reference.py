"""Render the reference of operations from the registry. `python -m tests.docs.reference` writes the page."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from anabranch.cli.dispatch import load_commands
from anabranch.cli.parser import get_metavar
from anabranch.operations import load_catalog
from anabranch.options import Interface
from anabranch.service.figures import FIGURES

PATH = Path(__file__).parents[2] / "docs/reference/operations.md"
INTRODUCTION = """# Operations

This page is generated from the registry of operations by `python -m tests.docs.reference`.

Options appear in their command-line spelling. In Python and over HTTP, `--as-of` is `as_of`, and the
operation `set-default` is the method `set_default`; other differences are noted at the option. Every command
also takes `--db URL`, and every command that prints rows takes `--format table|csv|json`.
"""
INTERFACE_NAMES = {Interface.CLI: "command line", Interface.PYTHON: "Python", Interface.HTTP: "HTTP"}


def render_reference():
    operations = sorted(
        (load_commands() | load_catalog(Interface.PYTHON)).values(), key=lambda each: each.topic
    )
    counts = Counter(option for operation in operations for option in operation.arguments if option.section)
    shared = [option for option, count in counts.items() if count > 1]
    lines = [INTRODUCTION]
    for topic, members in groupby(operations, lambda each: each.topic):
        lines += [f"## {topic.capitalize()}\n", *(render_operation(each, shared) for each in members)]
    lines += [
        "## Figures\n",
        "`figure NETWORK NAME` draws each of these. An argument is a flag there, such as `--community`.\n",
    ]
    lines += [render_operation(figure, shared) for figure in FIGURES.values()]
    lines.append("## Shared options\n")
    for section, options in groupby(sorted(shared, key=lambda each: each.section), lambda each: each.section):
        lines += [f"### Options: {section}\n", render_table(options, tuple(Interface))]
    return "\n".join(lines)


def render_operation(operation, shared):
    description, _, example = operation.description.partition("\n\nExample: ")
    lines = [f"### `{operation.name}`\n", f"{description}\n"]
    if example:
        lines.append(f"Example: `{example}`\n")
    if own := [option for option in operation.arguments if option not in shared]:
        lines.append(render_table(own, operation.interfaces))
    links = []
    for section in dict.fromkeys(option.section for option in operation.arguments if option in shared):
        options = [option for option in shared if option.section == section]
        taken = [f"`{each.flag}`" for each in options if each.name in {o.name for o in operation.arguments}]
        subset = "" if len(taken) == len(options) else f" ({', '.join(taken)})"
        links.append(f"[{section}](#options-{section.replace(' ', '-')}){subset}")
    if links:
        lines.append(f"Shared options: {', '.join(links)}.\n")
    lines.append(f"Interfaces: {', '.join(INTERFACE_NAMES[each] for each in operation.interfaces)}.\n")
    return "\n".join(lines)


def render_table(options, interfaces):
    return "| Option | Description |\n|---|---|\n" + "".join(render_row(each, interfaces) for each in options)


def render_row(option, interfaces):
    flag = option.flag if option.type is bool else f"{option.flag} {get_metavar(option)}"
    notes = [option.help, *([f"By default `{option.default}`."] if option.default else [])]
    if missing := [INTERFACE_NAMES[each] for each in interfaces if each not in option.spec.interfaces]:
        notes.append(f"Not in: {', '.join(missing)}.")
    if option.spec.names:
        python_name = "other keywords" if option.type is dict else f"`{option.get_name(Interface.PYTHON)}`"
        notes.append(f"Python: {python_name}. HTTP: `{option.name}`.")
    cells = f"`{get_metavar(option) if option.positional else flag}`", " ".join(notes)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    PATH.write_text(render_reference())
