"""Select the step that a query reads when the caller specifies none."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from anabranch.tracking.frames import SPARSE_FRACTION

COMPARED_STEP_COUNT = 12
"""The number of trailing non-empty steps from which the median interaction count is estimated."""


def select_feed_step(rows: Sequence[Any]) -> int:
    """Return a feed's last representative step. `rows` have `step` and `interactions`, in step order.

    Sparse steps that follow a gap hold outlying rows. The step before those is the feed's newest window,
    which is sparse while it has only begun to fill.
    """

    def is_sparse(index: int) -> bool:
        earlier_counts = [row.interactions for row in rows[:index]]
        return index > 0 and rows[index].interactions < SPARSE_FRACTION * median(earlier_counts)

    index = len(rows) - 1
    while is_sparse(index) and rows[index].step > rows[index - 1].step + 1:
        index -= 1
    return rows[index - is_sparse(index)].step
