"""Block sizes, cache sizes and limits that a caller can override for the duration of a `with` block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Tuning(NamedTuple):
    block_characters: int = 16 << 20  # Of text that is parsed at once.
    encoding_sample_bytes: int = 1 << 20
    min_prefetch_rows: int = 50_000  # Smaller blocks do not repay the cost of a thread.
    min_fast_path_rows: int = 5_000  # For encoding labels through a cache.
    max_cache_slots: int = 1 << 23
    max_rows_in_memory: int = 1 << 20  # The external sort writes further rows to a file.
    sorted_run_rows: int = 1 << 15
    merge_rows: int = 1 << 20  # Loaded before they are merged into one frame.
    memory_per_uploaded_row: int = 200  # Bytes, for formats that cannot be streamed.
    chunk_rows: int = 1 << 16
    chunks_per_merge: int = 32
    merge_tier_rows: tuple[int, ...] = (1 << 12, 1 << 15)
    max_cached_labels: int = 500_000  # For all networks together.
    read_ahead_factor: int = 20  # The labels that a batch may cache for each one that it contains.
    purge_timeout_seconds: float = 15
    max_steps: int = 100_000


_current_tuning = ContextVar("tuning", default=Tuning())  # noqa: B039 (it is immutable)
get_tuning = _current_tuning.get


@contextmanager
def bind_tuning(tuning: Tuning) -> Iterator[None]:
    with _current_tuning.set(tuning):
        yield
