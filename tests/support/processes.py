"""A step that takes minutes, and ways to watch the process that computes it."""

import os
from contextlib import suppress
from pathlib import Path

from tests.support.networks import build_random_edges
from tests.support.servers import skip_unless_ci

SLOW_EDGES = build_random_edges(1000, 3900)
SLOW_SETTINGS = {"window": "1", "method": "girvan-newman"}


def is_running(pid):
    return pid in _read_process_table() and _read_process_table()[pid][0] != "Z"


def find_busy_descendants(ancestor, cpu_seconds=1.0):
    """Return the subprocesses below `ancestor` that are computing, and have used `cpu_seconds` or more."""
    table = _read_process_table()

    def is_descendant(pid):
        parent = int(table[pid][1])
        return parent == ancestor or (parent in table and is_descendant(parent))

    return [
        pid
        for pid, fields in table.items()
        if int(fields[11]) >= cpu_seconds * os.sysconf("SC_CLK_TCK")
        and is_descendant(pid)
        and b"anabranch.subprocesses" in _read_command_line(pid)
        and _has_running_thread(pid)
    ]


def _read_process_table():
    """Return, by pid, the fields of /proc/PID/stat from the state on."""
    if not Path("/proc/self/stat").exists():
        skip_unless_ci("This system has no /proc.")
    table = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            table[int(path.parent.name)] = _read_stat(path)
    return table


def _has_running_thread(pid):
    with suppress(OSError):
        return any(_read_stat(path)[0] == "R" for path in Path(f"/proc/{pid}/task").glob("*/stat"))
    return False


def _read_stat(path):
    return path.read_text().rpartition(")")[2].split()


def _read_command_line(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    return b""
