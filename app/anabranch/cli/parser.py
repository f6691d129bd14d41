"""Derive an operation's argument parser, and the list of commands, from the registry."""

import argparse
import shutil
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any, NoReturn

from anabranch.cli.output import Format
from anabranch.formatting import escape_unprintable
from anabranch.options import Interface, Option
from anabranch.service.registry import Operation
from anabranch.storage.database import DATABASE_OPTION_HELP

_INTRODUCTION = """Usage: anabranch COMMAND [OPTIONS]

Find communities in time-stamped interactions, follow them through time, and keep every result.

Start with `anabranch demo`, or with `anabranch run FILE --window 1w`.
`anabranch COMMAND --help` explains a command, and `anabranch --version` shows the release."""
_FIRST_HEADINGS = {
    "analysis": "Analyse",
    "data": "Import and export",
    "visualization": "Visualize",
    "node": "Ask about a node",
    "community": "Ask about a community",
    "network": "Ask about a network",
}


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # The message repeats arguments, which a glob may take from file names.
        super().error(escape_unprintable(message))


def build_parser(operation: Operation) -> ArgumentParser:
    """The parser leaves values as text: the operation converts and checks them, as for every interface."""
    options = operation.list_options(Interface.CLI)
    positionals = [
        get_metavar(each) if each.required else f"[{get_metavar(each)}]"
        for each in options
        if each.positional
    ]
    parser = ArgumentParser(
        f"anabranch {operation.name}",
        " ".join(["%(prog)s", *positionals, "[OPTIONS]"]),
        operation.description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    get_section = cache(parser.add_argument_group)
    for option in options:
        section = get_section(option.section) if option.section else parser
        section.add_argument(option.name if option.positional else option.flag, **_build_keywords(option))
    if operation.tabular:
        get_section("rows").add_argument(
            "--format", choices=[*map(str, Format)], default=Format.TABLE, help="The output format."
        )
    parser.add_argument("--db", metavar="URL", help=DATABASE_OPTION_HELP)
    return parser


def format_command_list(operations: Sequence[Operation]) -> str:
    width = max(len(operation.name) for operation in operations) + 4
    columns = max(shutil.get_terminal_size().columns, 2 * width)
    lines = [_INTRODUCTION]
    for topic in dict.fromkeys([*_FIRST_HEADINGS, *(operation.topic for operation in operations)]):
        entries = [
            textwrap.fill(
                f"  {each.name}".ljust(width) + each.summary, columns, subsequent_indent=" " * width
            )
            for each in operations
            if each.topic == topic
        ]
        if entries:
            lines += ["", f"{_FIRST_HEADINGS.get(topic, topic.capitalize())}:", *entries]
    return "\n".join(lines)


def get_metavar(option: Option) -> str:
    fallback = option.name.upper() if option.positional else "N" if option.type in (int, float) else "TEXT"
    return option.spec.metavar or "|".join(option.spec.choices) or fallback


def _build_keywords(option: Option) -> dict[str, Any]:
    if option.name == "yes":  # A program's call is its own confirmation, but a person is asked.
        return {"action": "store_true", "help": "Do not ask for confirmation."}
    default = str(option.default).lower() if option.type is bool else option.default
    help_text = option.help + (f" By default {default}." if option.default else "")
    keywords: dict[str, Any] = {"help": help_text.replace("%", "%%"), "default": None}
    if option.positional:
        is_variadic = get_metavar(option).endswith("...")
        nargs = ("+" if option.required else "*") if is_variadic else (None if option.required else "?")
        return keywords | {"metavar": get_metavar(option), "nargs": nargs, "default": argparse.SUPPRESS}
    if option.type is bool:
        action = "store_true" if option.default is False else argparse.BooleanOptionalAction
        return keywords | {"dest": option.name, "action": action}
    if option.type in (list, dict):
        keywords |= {"action": "append", "help": f"{keywords['help']} May be repeated."}
    return keywords | {"dest": option.name, "metavar": get_metavar(option)}
