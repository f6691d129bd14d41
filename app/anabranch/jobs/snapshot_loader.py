"""Build or read the snapshots of a draft, with a cache and optional prefetching."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import sqlalchemy as sa

from anabranch.jobs.read_transaction import LazyReadTransaction
from anabranch.jobs.windowed_network import WindowedNetwork
from anabranch.snapshots.graph import Snapshot
from anabranch.storage.database import Database
from anabranch.storage.results import steps
from anabranch.storage.schema.steps import snapshots

MIN_CACHED_SNAPSHOTS, MAX_CACHED_SNAPSHOTS = 2, 16
MAX_CACHED_ARCS = 1_000_000

type LoadFunction[T] = Callable[[sa.Connection, int], T]


class BuiltSnapshot(NamedTuple):
    snapshot: Snapshot
    row: steps.StepRow


class Prefetcher:
    """Runs one load on a second thread, in a separate transaction."""

    def __init__(self, database: Database, min_arc_count: int) -> None:
        self._database, self._min_arc_count = database, min_arc_count
        self._pool = ThreadPoolExecutor(1, "prefetch")
        self._pending: dict[tuple[LoadFunction[Any], int], Future[Any]] = {}

    def submit_load(self, load: LoadFunction[Any], step: int, current: Snapshot) -> None:
        """Start to load `step` in place of any pending load, unless the `current` snapshot is small."""
        if len(current.source) >= self._min_arc_count:
            self._pending = {(load, step): self._pool.submit(self._run_load, load, step)}

    def pop_future[T](self, load: LoadFunction[T], step: int) -> Future[T] | None:
        return self._pending.pop((load, step), None)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _run_load[T](self, load: LoadFunction[T], step: int) -> T:
        with self._database.read() as connection:
            return load(connection, step)


class SnapshotLoader:
    def __init__(
        self,
        analysis_id: int,
        network: WindowedNetwork,
        transaction: LazyReadTransaction,
        prefetcher: Prefetcher | None = None,
    ) -> None:
        self._analysis_id, self._network = analysis_id, network
        self._transaction, self._prefetcher = transaction, prefetcher
        self._cache: dict[int, Snapshot] = {}

    def build_snapshot(self, step: int) -> BuiltSnapshot | None:
        """Build a snapshot from the interactions of `step`. Return None if they have been removed."""
        if built := self._load_step(self._build_from_interactions, step):
            self._add_to_cache(step, built.snapshot)
        return built

    def get_snapshot(self, step: int) -> Snapshot:
        """Return the snapshot of `step`, which must have been built here or be stored in the draft."""
        if (snapshot := self._cache.get(step)) is None:
            snapshot = self._load_step(self._read_from_draft, step)
            self._add_to_cache(step, snapshot)
        return snapshot

    def iter_earlier_snapshots(self, step: int) -> Iterator[Snapshot]:
        """Yield the draft's snapshots before `step`, newest first."""
        while row := steps.find_row_before(
            self._transaction.get_connection(), snapshots, self._analysis_id, step
        ):
            step = row.step
            yield self.get_snapshot(step)

    def prefetch_build(self, step: int, current: Snapshot) -> None:
        if self._prefetcher:
            self._prefetcher.submit_load(self._build_from_interactions, step, current)

    def prefetch_read(self, step: int, current: Snapshot) -> None:
        if self._prefetcher and step not in self._cache:
            self._prefetcher.submit_load(self._read_from_draft, step, current)

    def _load_step[T](self, load: LoadFunction[T], step: int) -> T:
        future = self._prefetcher.pop_future(load, step) if self._prefetcher else None
        return future.result() if future else load(self._transaction.get_connection(), step)

    def _add_to_cache(self, step: int, snapshot: Snapshot) -> None:
        """Insert `snapshot`, and evict in insertion order while the cache exceeds its limits."""
        self._cache[step] = snapshot
        while len(self._cache) > MIN_CACHED_SNAPSHOTS and (
            len(self._cache) > MAX_CACHED_SNAPSHOTS
            or sum(len(cached.source) for cached in self._cache.values()) > MAX_CACHED_ARCS
        ):
            del self._cache[next(iter(self._cache))]

    def _read_from_draft(self, connection: sa.Connection, step: int) -> Snapshot:
        row = steps.find_row_at(connection, snapshots, self._analysis_id, step)
        assert row, f"The draft has no snapshot for step {step}."
        snapshot = steps.read_snapshot(connection, row.id)
        _ = snapshot.adjacency  # A cached property: compute it here, on the prefetch thread if there is one.
        return snapshot

    def _build_from_interactions(self, connection: sa.Connection, step: int) -> BuiltSnapshot | None:
        if not (built := self._network.build_snapshot(connection, step)):
            return None
        snapshot, interaction_count = built
        _ = snapshot.adjacency  # As in `_read_from_draft`.
        span = self._network.windowing.get_start(step), self._network.windowing.get_end(step)
        return BuiltSnapshot(snapshot, steps.build_snapshot_row(snapshot, *span, interaction_count))
