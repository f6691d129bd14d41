"""Shared benchmark helpers: argument parsing, timing, peak memory and table output."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

SHARED_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small size, to check that it runs")
    return parser


def time_call[Value](function: Callable[[], Value], rounds: int = 1) -> tuple[Value, float]:
    """Call `function` `rounds` times. Return its last result and its minimum duration in seconds."""
    durations = []
    for _ in range(rounds):
        start_time = time.perf_counter()
        value = function()
        durations.append(time.perf_counter() - start_time)
    return value, min(durations)


def measure_peak_megabytes(command: Sequence[object], **subprocess_options: Any) -> int:
    """Run `command` and return its peak resident memory in megabytes.

    A small wrapper process spawns it, because a child's peak starts at the size of its parent.
    """
    wrapper_script = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    return int(
        subprocess.check_output(
            [sys.executable, "-S", "-c", wrapper_script, *map(str, command)], **subprocess_options
        )
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each row as it is produced."""
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
