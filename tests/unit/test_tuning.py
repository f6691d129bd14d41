import polars as pl

from anabranch.readers.prefetch import prefetch_blocks
from anabranch.tuning import Tuning, bind_tuning, get_tuning


def test_override_ends_with_its_block():
    with bind_tuning(Tuning(chunk_rows=7)):
        assert get_tuning().chunk_rows == 7
    assert get_tuning() == Tuning()


def test_prefetch_thread_inherits_override(set_tuning):
    set_tuning(min_prefetch_rows=1, chunk_rows=7)
    blocks = (pl.DataFrame({"value": [get_tuning().chunk_rows]}) for _ in range(3))
    assert [block.item() for block in prefetch_blocks(blocks)] == [7, 7, 7]
