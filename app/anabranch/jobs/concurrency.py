"""Switches for the concurrency within one job. They affect its speed, never its results."""

from typing import NamedTuple


class Concurrency(NamedTuple):
    prefetch: bool = True
    """Load the next snapshot on a second thread: `snapshot_loader.Prefetcher`."""
    assist: bool = True
    """Let idle workers run a static method on later steps: `assist.assist_job`. Fixed at planning."""
    min_arc_count: int = 50_000
    """The size of a step below which prefetching costs more time than it saves."""


DEFAULT_CONCURRENCY = Concurrency()
