"""Detect times so far from all the others that they must be errors, such as 1970 for "unknown"."""

import math
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from anabranch.readers.summary import format_ticks
from anabranch.readers.table import LINE, Table
from anabranch.readers.timestamps.parser import CALENDAR, NUMBER, YEAR, get_current_ticks
from anabranch.readers.validation.row_errors import MAX_EXAMPLES, ErrorLog
from anabranch.snapshots.windows import DAY
from anabranch.tuning import get_tuning

BIN_WIDTH = YEAR // 12
CLOCK_TOLERANCE = 2 * DAY
"""A wrong time zone can put a row 26 hours ahead."""
MIN_REFERENCE_ROWS = 10
"""Fewer rows than this do not establish the time range of the data."""


class StoredRows(NamedTuple):
    span: tuple[int, int]
    count_rows: Callable[[], int]


class Interval(NamedTuple):
    first: int
    last: int
    row_count: int
    location: str | None = None
    """The location of its earliest row. None for stored rows, which are never outliers."""


class TimeOutlierDetector:
    """Builds a monthly histogram of the times, from which outliers are found once all input is read."""

    def __init__(self, time_kind: str, error_log: ErrorLog, *, keep_outliers: bool) -> None:
        self._time_kind, self._error_log, self._keep_outliers = time_kind, error_log, keep_outliers
        self._intervals: list[Interval] = []

    def filter_to_span(self, table: Table, rows: pl.DataFrame, span: tuple[int, int] | None) -> pl.DataFrame:
        """Return the `rows` within `span`, the range that the step limit allows, and report the others."""
        if self._keep_outliers or span is None:
            return rows
        times = rows["time"].to_numpy()
        is_allowed = (span[0] <= times) & (times <= span[1])
        if is_allowed.all():
            return rows
        outliers = rows.filter(~is_allowed)
        detail = f", and would take the default analysis past the limit of {get_tuning().max_steps:,} steps"
        examples = [
            self._format_error(table.format_location(line), time, detail)
            for line, time in outliers.head(MAX_EXAMPLES).select(LINE, "time").iter_rows()
        ]
        self._error_log.report_rows(outliers.height, examples)
        return rows.filter(is_allowed)

    def add_rows(self, table: Table, rows: pl.DataFrame) -> None:
        times = rows["time"].to_numpy()
        first, last = int(times.min()), int(times.max())
        if last - first < BIN_WIDTH:
            location = table.format_location(rows[LINE][int(times.argmin())])
            self._intervals.append(Interval(first, last, rows.height, location))
            return
        time = pl.col("time")
        bins = rows.group_by(bin=time // BIN_WIDTH).agg(
            first=time.min(), last=time.max(), row_count=pl.len(), line=pl.col(LINE).get(time.arg_min())
        )
        for _, first, last, row_count, line in bins.iter_rows():
            self._intervals.append(Interval(first, last, row_count, table.format_location(line)))

    def split_outliers(self, stored: StoredRows | None) -> tuple[list[Interval], list[Interval]]:
        """Return the inlying and the outlying intervals of the added rows, and report the latter."""
        if self._keep_outliers or self._time_kind not in (CALENDAR, NUMBER):
            return self._intervals, []
        intervals = [*self._intervals, *([Interval(*stored.span, 0)] if stored else [])]
        clusters = _cluster_intervals(sorted(intervals, key=lambda interval: interval.first), self._time_kind)
        if len(clusters) > 1 and stored:  # Counting the stored rows is too slow to do for every batch.
            stored_interval = Interval(*stored.span, stored.count_rows())
            clusters = [
                [interval if interval.location else stored_interval for interval in cluster]
                for cluster in clusters
            ]
        outliers: list[Interval] = []
        while len(clusters) > 1 and (index := _find_outlying_cluster(clusters, self._time_kind)) is not None:
            outliers += clusters.pop(index)
        if outliers:
            examples = [
                self._format_error(outlier.location, outlier.first) for outlier in outliers[:MAX_EXAMPLES]
            ]
            self._error_log.report_rows(sum(outlier.row_count for outlier in outliers), examples)
        return [interval for cluster in clusters for interval in cluster if interval.location], outliers

    def _format_error(self, location: str | None, time: int, detail: str = "") -> str:
        return (
            f"{location}: the time {format_ticks(time, self._time_kind)} lies far from all the others"
            f"{detail} (if it is right, give --keep-far-times)."
        )


def _cluster_intervals(intervals: list[Interval], time_kind: str) -> list[list[Interval]]:
    """Split the time-ordered `intervals` at every gap that could separate outliers from the other rows."""
    min_gap: float = YEAR
    if time_kind == NUMBER:  # With no unit, only a gap that no window could span within the step limit.
        main = max(
            intervals, key=lambda interval: (interval.location is None, interval.row_count), default=None
        )
        min_gap = (
            get_tuning().max_steps * (main.last - main.first) if main and main.first < main.last else math.inf
        )
    clusters: list[list[Interval]] = []
    cluster_end = max_gap = 0
    for interval in intervals:
        gap = interval.first - cluster_end if clusters else 0
        is_future_jump = time_kind == CALENDAR and _is_future(interval) and gap > max(BIN_WIDTH, 2 * max_gap)
        if not clusters or gap > min_gap or is_future_jump:
            clusters.append([])
            cluster_end = interval.last
        else:
            max_gap = max(max_gap, gap)
        clusters[-1].append(interval)
        cluster_end = max(cluster_end, interval.last)
    return clusters


def _merge_intervals(intervals: list[Interval]) -> Interval:
    firsts, lasts, row_counts, _ = zip(*intervals, strict=True)
    return Interval(min(firsts), max(lasts), sum(row_counts))


def _find_outlying_cluster(clusters: list[list[Interval]], time_kind: str) -> int | None:
    """Return the index of the first or last of `clusters` if it is an outlier, else None."""
    spans, now = list(map(_merge_intervals, clusters)), get_current_ticks()
    total_rows = sum(span.row_count for span in spans)
    max_minority_rows = max(1, total_rows // 20)
    main_index = max(
        range(len(spans)), key=lambda index: (spans[index].row_count, -abs(spans[index].last - now))
    )
    for index, neighbour in ((0, spans[1]), (len(spans) - 1, spans[-2])):
        candidate = spans[index]
        if not all(interval.location for interval in clusters[index]):
            continue
        is_small = candidate.row_count <= max_minority_rows
        is_minority = index != main_index and is_small
        if time_kind == NUMBER:
            if is_minority and total_rows >= MIN_REFERENCE_ROWS:
                return index
            continue
        if candidate.first > now + YEAR > spans[0].first or _is_epoch_placeholder(candidate, neighbour):
            return index
        if _is_future(candidate) and not _is_future(spans[0]) and (index != main_index or is_small):
            return index
        if not is_minority or abs(candidate.last - now) < YEAR:
            continue
        # Other outliers between the candidate and the bulk of the rows must not widen the bulk.
        bulk = [span for span in spans if span.row_count > max_minority_rows]
        bulk = bulk or [span for span in spans if span is not candidate]
        width = bulk[-1].last - bulk[0].first
        gap = max(bulk[0].first - candidate.last, candidate.first - bulk[-1].last)
        if gap > max(20 * YEAR, 2 * width) or (total_rows >= MIN_REFERENCE_ROWS and gap > 20 * width):
            return index
    return None


def _is_future(interval: Interval) -> bool:
    return interval.first > get_current_ticks() + CLOCK_TOLERANCE


def _is_epoch_placeholder(interval: Interval, neighbour: Interval) -> bool:
    return -DAY <= interval.first <= interval.last <= DAY and neighbour.first > 10 * YEAR
