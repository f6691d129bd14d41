"""Compute the next block in a background thread while the caller processes the current one."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import polars as pl

from anabranch.tuning import get_tuning


def prefetch_blocks(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    iterator = iter(blocks)
    block = next(iterator, None)
    while block is not None and block.height < get_tuning().min_prefetch_rows:
        yield block
        block = next(iterator, None)
    if block is None:
        return
    with ThreadPoolExecutor(1) as executor:
        while block is not None:
            future = executor.submit(copy_context().run, lambda: next(iterator, None))
            yield block
            block = future.result()
