"""Run the command line in the test's process."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from anabranch.cli import run_command_line


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def invoke_cli(*arguments, stdin="", check=True):
    """Return the exit code and the output. With `check`, a nonzero exit code fails the test."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    exit_code = 0
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8"))
        try:
            run_command_line(list(map(str, arguments)))
        except SystemExit as error:
            exit_code = error.code
    result = CliResult(exit_code, *(stream.buffer.getvalue().decode() for stream in streams))
    assert not (check and exit_code), result.stderr
    return result
