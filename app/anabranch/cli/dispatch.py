"""Find the operation that the command line names, and run it."""

import sys
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NoReturn

from anabranch.cli.context import TerminalContext
from anabranch.cli.output import TERMINAL_ROW_LIMIT, Format, print_answer
from anabranch.cli.parser import ArgumentParser, build_parser, format_command_list
from anabranch.errors import AnabranchError, BadInputError
from anabranch.formatting import escape_unprintable
from anabranch.options import Interface
from anabranch.service.catalog import load_operations
from anabranch.service.registry import Operation


def load_commands() -> dict[str, Operation]:
    from anabranch.cli import serve  # noqa: F401 (registers `serve`)
    from anabranch.operations import load_catalog

    return load_catalog(Interface.CLI)


def dispatch_command(argv: list[str]) -> None:
    if argv[:1] == ["--version"]:
        from importlib.metadata import version

        print(f"anabranch {version('anabranch')}")
        return
    # Queries start faster without the modules of the other commands.
    commands = load_operations() if argv and argv[0] in load_operations() else load_commands()
    for word_count in (1, 2):
        if operation := commands.get(" ".join(argv[:word_count])):
            _run_operation(operation, argv[word_count:])
            return
    _exit_with_usage(commands, argv)


def _exit_with_usage(commands: dict[str, Operation], argv: list[str]) -> NoReturn:
    subcommands = [each for name, each in commands.items() if argv and name.startswith(f"{argv[0]} ")]
    remainder = argv[bool(subcommands) :]
    if remainder and remainder[0] not in ("-h", "--help"):
        name = " ".join(argv[: 1 + bool(subcommands)])
        hints = [f" Did you mean {match!r}?" for match in get_close_matches(name, commands, n=1)]
        ArgumentParser("anabranch", "%(prog)s COMMAND [OPTIONS]").error(
            f"No such command {name!r}.{''.join(hints)} `anabranch --help` lists the commands."
        )
    print(format_command_list(subcommands or list(commands.values())))
    sys.exit(0 if remainder else 2)


def _run_operation(operation: Operation, argv: Sequence[str]) -> None:
    arguments = vars(build_parser(operation).parse_intermixed_args(argv))
    with TerminalContext(None, Interface.CLI, arguments.pop("db")) as context:
        if not operation.tabular:
            operation.invoke(context, arguments)
            return
        output_format = Format(arguments.pop("format"))
        if arguments["limit"] is None and output_format == Format.TABLE and sys.stdout.isatty():
            arguments["limit"] = TERMINAL_ROW_LIMIT
        if arguments.get("yes") is False:
            _confirm_deletion(operation.invoke(context, arguments).notes)
            arguments["yes"] = True
        print_answer(operation.invoke(context, arguments), output_format)


def _confirm_deletion(consequences: Sequence[str]) -> None:
    """Raise unless the user at the terminal agrees."""
    text = escape_unprintable(" ".join(consequences))
    if not sys.stdin.isatty():
        raise BadInputError(f"{text} Give --yes to confirm it.")
    print(f"{text} It cannot be undone. Continue? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise AnabranchError("Nothing was deleted.")
