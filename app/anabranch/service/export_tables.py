"""Build the exportable tables as sequences of data frames of bounded size."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from anabranch.service.answers import to_json_value
from anabranch.service.queries import changes
from anabranch.service.view import Period, View
from anabranch.snapshots.windows import TICKS_PER_SECOND
from anabranch.storage.interactions import nodes
from anabranch.storage.pagination import Page
from anabranch.storage.queries import export_rows, membership_history
from anabranch.storage.queries.membership_intervals import ONGOING, read_all_intervals
from anabranch.storage.queries.scope import list_step_metrics
from anabranch.storage.results import steps
from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable, pack_pairs

CHUNK_ROW_COUNT = 200_000

type Results = Sequence[Any]


class Tables:
    """The exportable tables of `view`, restricted to `period`."""

    def __init__(self, view: View, period: Period) -> None:
        self.view, self.period = view, period

    @cached_property
    def node_labels(self) -> pl.Series:
        return nodes.read_label_series(self.view.connection, self.view.network.id)

    @cached_property
    def results(self) -> Results:
        return list_step_metrics(self.view.scope, self.period.first, self.period.last)

    def iter_frames(self, name: str) -> Iterator[pl.DataFrame]:
        """Yield table `name` in chunks. An empty table yields one empty frame, which carries the schema."""
        if name == "spells":
            return self._iter_interval_frames()
        if name == "events":
            return iter([self._build_event_frame()])
        builders: dict[str, Callable[[Results], pl.DataFrame]] = {
            "memberships": lambda results: self.build_membership_frame(results).drop("id"),
            "edges": self._build_labelled_edge_frame,
            "communities": self._build_community_frame,
            "flows": self._build_flow_frame,
        }
        return self._iter_step_frames(builders[name])

    def build_membership_frame(self, results: Results) -> pl.DataFrame:
        """Return the memberships of `results`, sorted by node label within a step for a reproducible file."""
        frames = membership_history.iter_frames(
            self.view.scope, [(result.step, result.id) for result in results]
        )
        tables = [
            table.select_rows(np.argsort(pack_pairs(self._label_ranks[table.node], table.community)))
            for table in (frame.membership_table for frame in frames)
        ]
        columns = zip(MembershipTable.create_empty(), *tables, strict=True)
        node_ids, communities, strengths = map(np.concatenate, columns)
        is_unassigned = pl.Series(communities == NO_COMMUNITY)
        return pl.DataFrame(
            {
                "step": _repeat_steps(results, [len(table.node) for table in tables]),
                "id": node_ids,
                "node": self.node_labels.gather(node_ids),
                "community": pl.Series(communities).set(is_unassigned, None),
                "strength": pl.Series(strengths.astype(np.float64).round(4)).set(is_unassigned, None),
            }
        )

    def build_edge_frame(self, results: Results) -> pl.DataFrame:
        """Return the edges of `results`, with node ids as endpoints."""
        graphs = [steps.read_snapshot(self.view.connection, result.snapshot_id) for result in results]
        edges = [(graph.nodes[graph.source], graph.nodes[graph.target], graph.weight) for graph in graphs]
        empty = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
        source, target, weight = map(np.concatenate, zip(empty, *edges, strict=True))
        step = _repeat_steps(results, [len(graph.source) for graph in graphs])
        return pl.DataFrame({"step": step, "source": source, "target": target, "weight": weight})

    def _build_labelled_edge_frame(self, results: Results) -> pl.DataFrame:
        edges = self.build_edge_frame(results)
        return edges.with_columns(
            self.node_labels.gather(edges[name]).alias(name) for name in ("source", "target")
        )

    def _build_community_frame(self, results: Results) -> pl.DataFrame:
        schema = {
            name: pl.Int64 if name in ("step", "community", "size", "ties") else pl.Float64
            for name in ("step", *export_rows.COMMUNITY_COLUMNS)
        }
        rows = export_rows.list_community_rows(self.view.scope, [result.id for result in results])
        frame = _build_frame(rows, schema)
        labels = self.view.get_community_labels(frame["community"])
        return frame.insert_column(2, pl.Series("label", map(labels.get, frame["community"]), pl.String))

    def _build_flow_frame(self, results: Results) -> pl.DataFrame:
        schema = dict.fromkeys(("step", "source", "target", "nodes", "arrived"), pl.Int64)
        rows = export_rows.list_flow_rows(self.view.scope, [result.id for result in results])
        return _build_frame(rows, schema).with_columns(pl.col("source", "target").replace(NO_COMMUNITY, None))

    def _build_event_frame(self) -> pl.DataFrame:
        table = changes.list_events(self.view, period=self.period, page=Page())
        dtypes: dict[str, Any] = {"step": pl.Int64, "start": self._time_dtype, "community": pl.Int64}
        dtypes |= dict.fromkeys(("before", "after", "sizes_before", "sizes_after"), pl.List(pl.Int64))
        dtypes["confirmed"] = pl.Boolean
        rows = [
            [json.dumps(to_json_value(cell)) if isinstance(cell, dict) else cell for cell in row]
            for row in table.rows
        ]
        return _build_frame(rows, {name: dtypes.get(name, pl.String) for name in table.columns})

    def _iter_interval_frames(self) -> Iterator[pl.DataFrame]:
        """Yield the intervals that overlap the period, by node label. Ongoing ones have a null end."""
        intervals = read_all_intervals(self.view.scope).select_overlapping(
            self.period.first, self.period.last
        )
        order = np.argsort(self._label_ranks[intervals.node], kind="stable")
        for offset in range(0, len(order) or 1, CHUNK_ROW_COUNT):
            chunk = intervals.select_rows(order[offset : offset + CHUNK_ROW_COUNT])
            first, last = pl.Series(chunk.first), pl.Series(chunk.last).replace(ONGOING, None)
            yield pl.DataFrame(
                {
                    "node": self.node_labels.gather(chunk.node),
                    "community": chunk.community.astype(np.int64),
                    "from_step": first - self.view.first_step,
                    "to_step": last - self.view.first_step,
                    "start": self._convert_steps(first, self.view.get_start_time),
                    "end": self._convert_steps(last, self.view.get_end_time),
                    "strength": chunk.strength,
                }
            )

    def _iter_step_frames(self, build_frame: Callable[[Results], pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield `build_frame`'s frames, with the stored `step` converted to a step number and a `start`.

        Each frame has a fixed overhead, so small steps are batched up to about CHUNK_ROW_COUNT rows.
        """
        row_offsets = np.cumsum([0, *(result.nodes + result.edges for result in self.results)])[:-1]
        boundaries = [0, *(np.flatnonzero(np.diff(row_offsets // CHUNK_ROW_COUNT)) + 1), len(self.results)]
        for start, stop in pairwise(boundaries):
            frame = build_frame(self.results[start:stop])
            start_times = self._convert_steps(frame["step"], self.view.get_start_time).alias("start")
            yield frame.with_columns(frame["step"] - self.view.first_step).insert_column(1, start_times)

    def _convert_steps(self, step_column: pl.Series, get_time: Callable[[int], Any]) -> pl.Series:
        """Map `step_column` to times, calling `get_time` once per distinct step. Nulls stay null."""
        unique_steps = step_column.drop_nulls().unique().sort()
        times = pl.Series([*map(get_time, unique_steps), None], dtype=self._time_dtype, strict=False)
        return times.gather(np.searchsorted(unique_steps, step_column.fill_null(ONGOING)))

    @cached_property
    def _label_ranks(self) -> np.ndarray:
        return self.node_labels.fill_null("").rank("ordinal").to_numpy()

    @cached_property
    def _time_dtype(self) -> Any:
        windowing = self.view.windowing
        if windowing.time_kind == "calendar":
            return pl.Datetime("us", windowing.timezone)
        is_fractional = any(windowing.get_start(step) % TICKS_PER_SECOND for step in (0, 1))
        return pl.Float64 if is_fractional else pl.Int64


def _repeat_steps(results: Results, row_counts: list[int]) -> np.ndarray:
    return np.repeat(np.array([result.step for result in results], np.int64), row_counts)


def _build_frame(rows: Sequence[Sequence[Any]], schema: dict[str, Any]) -> pl.DataFrame:
    columns = (
        pl.Series(name, [row[index] for row in rows], schema[name], strict=False)
        for index, name in enumerate(schema)
    )
    return pl.DataFrame(list(columns))
