"""The command line. Operations import slow libraries inside their bodies, so that it starts quickly."""

import gc
import io
import os
import sys
from typing import NoReturn

from anabranch.errors import AnabranchError
from anabranch.formatting import escape_unprintable

GC_THRESHOLD = 100_000


def main() -> None:
    # A label that the terminal cannot encode must not end the program.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Most objects belong to modules and are never freed, so frequent collections only slow the start.
    gc.set_threshold(GC_THRESHOLD)
    try:
        run_command_line(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Skips the full collection at exit.


def run_command_line(argv: list[str]) -> None:
    """Run the command in `argv`. A failure raises `SystemExit`."""
    from anabranch.cli.dispatch import dispatch_command

    try:
        dispatch_command(argv)
    except AnabranchError as error:
        _exit_with_error(str(error))
    except BrokenPipeError:  # The reader of the output, such as `head`, has exited.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _exit_with_error(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")


def _exit_with_error(message: str) -> NoReturn:
    print("Error: " + "\n".join(map(escape_unprintable, message.split("\n"))), file=sys.stderr)
    sys.exit(1)
