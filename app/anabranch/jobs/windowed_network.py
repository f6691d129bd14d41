"""A network's interactions, divided into steps by a windowing."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from anabranch.snapshots.builder import build_snapshot
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.windows import Windowing
from anabranch.storage.interactions import nodes, range_scans


class WindowedNetwork(NamedTuple):
    network_id: int
    windowing: Windowing
    kinds: Sequence[str] = ()
    last_batch: int | None = None

    def find_next_nonempty_step(
        self, connection: sa.Connection, first_step: int, last_step: int
    ) -> int | None:
        """Return the first step from `first_step` to `last_step`, inclusive, that has interactions."""
        if first_step > last_step:
            return None
        start_time = self.windowing.get_earliest_time(first_step)
        time = range_scans.find_next_time(
            connection, self.network_id, start_time, self.kinds, self.last_batch
        )
        if time is None:
            return None
        step = max(first_step, self.windowing.get_step(time))
        return step if step <= last_step else None

    def find_last_nonempty_step(
        self, connection: sa.Connection, first_step: int, last_step: int
    ) -> int | None:
        """Return the last step from `first_step` to `last_step` that has interactions, by bisection."""
        last_nonempty_step, probe = None, last_step
        while first_step <= last_step:
            if (step := self.find_next_nonempty_step(connection, probe, last_step)) is None:
                last_step = probe - 1
            else:
                last_nonempty_step, first_step = step, step + 1
            probe = (first_step + last_step) // 2
        return last_nonempty_step

    def build_snapshot(self, connection: sa.Connection, step: int) -> tuple[Snapshot, int] | None:
        """Return the graph of `step` and its interaction count, or None if the step is empty."""
        windowing = self.windowing
        span = windowing.get_earliest_time(step), windowing.get_end(step)
        rows = range_scans.read_interactions(connection, self.network_id, *span, self.kinds, self.last_batch)
        if not len(rows.source):
            return None
        is_new = rows.time >= windowing.get_boundary(step) if windowing.is_overlapping else None
        read_sort_keys = partial(nodes.read_sort_keys, connection, self.network_id)
        return build_snapshot(rows.source, rows.target, rows.weight, read_sort_keys, is_new), len(rows.source)
