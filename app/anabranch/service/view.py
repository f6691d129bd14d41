"""The read context of a query: one version of one analysis, and a step or a range of steps in it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from anabranch.errors import BadInputError, NotFoundError
from anabranch.methods.contract import Record
from anabranch.service.answers import describe_source
from anabranch.service.default_step import COMPARED_STEP_COUNT, select_feed_step
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.windows import Windowing, parse_datetime
from anabranch.storage import analyses, networks
from anabranch.storage.database import Database
from anabranch.storage.interactions import nodes
from anabranch.storage.interactions.attributes import AttributeScope
from anabranch.storage.queries import community_names
from anabranch.storage.queries.membership_history import iter_frames
from anabranch.storage.queries.scope import (
    Scope,
    StepResult,
    find_last_open_step,
    find_result,
    list_result_ids,
    list_step_sizes,
)
from anabranch.storage.results import blocks, node_sets, steps, versions
from anabranch.storage.schema.columns import get_utc_now
from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable

MAX_LABEL_NODE_COUNT = 3
MAX_LABEL_LENGTH = 32


@dataclass(frozen=True)
class View:
    """One version of one analysis, read through an open connection.

    Every `step` parameter is a stored step. Users see step numbers, which count from 0 at `first_step`.
    """

    network: networks.Network
    analysis: analyses.Analysis
    version: versions.Version
    scope: Scope
    node_id_limit: int
    """The exclusive upper bound of the node ids that exist in the view."""
    _label_cache: dict[int, str] = field(default_factory=dict)

    @property
    def connection(self) -> sa.Connection:
        return self.scope.connection

    @property
    def source(self) -> str:
        return describe_source(self.network.name, self.analysis.name, self.version.number)

    @property
    def windowing(self) -> Windowing:
        return self.analysis.settings.windowing

    @property
    def first_step(self) -> int:
        return self.version.first_step

    @cached_property
    def last_step(self) -> int:
        """The last step, including open steps unless the caller requested a specific version."""
        open_step = find_last_open_step(self.scope) if self.scope.provisional else None
        return self.version.last_step if open_step is None else open_step

    @cached_property
    def default_step(self) -> int:
        """The last step, unless that lies in the future or, in a feed, is nearly empty."""
        last_step = self.last_step
        if last_step > self.version.last_step:
            last_step = min(last_step, self.windowing.get_open_step(get_utc_now()))
        if last_step == self.last_step and not self.version.from_feed:
            return last_step
        if not (rows := list_step_sizes(self.scope, self.first_step, last_step, -COMPARED_STEP_COUNT)):
            return self.last_step
        return select_feed_step(rows) if self.version.from_feed else rows[-1].step

    @property
    def attributes(self) -> AttributeScope:
        return AttributeScope(
            self.connection, self.network.id, self.version.revision, self.windowing.time_kind
        )

    @cached_property
    def node_mask(self) -> np.ndarray:
        """A boolean array, indexed by node id, of the nodes that are active at any step."""
        return node_sets.read_seen_nodes(self.scope)

    @property
    def node_count(self) -> int:
        return int(np.count_nonzero(self.node_mask))

    def is_incomplete(self, step: int) -> bool:
        """Return whether the step's window is open. With numeric time, only a later row closes it."""
        is_numeric_feed = self.version.from_feed and self.windowing.time_kind == "number"
        return step > self.version.last_step or (is_numeric_feed and step == self.version.last_step)

    def get_step_number(self, step: int) -> int:
        return step - self.first_step

    def get_start_time(self, step: int) -> datetime | float | None:
        return self.windowing.decode_time(self.windowing.get_start(step))

    def get_end_time(self, step: int) -> datetime | float | None:
        return self.windowing.decode_time(self.windowing.get_end(step))

    def get_step_cells(self, step: int) -> tuple[int, datetime | float | None]:
        """Return the output cells `step` and `start`."""
        return self.get_step_number(step), self.get_start_time(step)

    def get_span_cells(self, first: int, last: int) -> tuple[Any, ...]:
        """Return the output cells `from_step`, `to_step`, `start` and `end` for steps `first` to `last`."""
        step_numbers = self.get_step_number(first), self.get_step_number(last)
        return *step_numbers, self.get_start_time(first), self.get_end_time(last)

    def get_last_tick(self, step: int) -> int:
        return self.windowing.get_end(step) - 1

    def resolve_node(self, label: str) -> int:
        """Return the id of the node with `label`, or raise NotFoundError."""
        node_id = nodes.find_node_id(self.connection, self.network.id, label)
        if node_id is None or node_id >= self.node_id_limit:
            raise NotFoundError(
                f"{self.network.name} has no node {label[:100]!r}. Look for it with `nodes --search TEXT`."
            )
        return node_id

    def get_node_labels(self, node_ids: Any) -> list[str | None]:
        """Return the label for each of `node_ids`, or None for an erased node."""
        return nodes.list_labels(self.connection, self.network.id, node_ids)

    def get_grouped_node_labels(self, node_id_groups: Sequence[Sequence[int]]) -> list[list[str | None]]:
        """Return the node labels for each group in `node_id_groups`, with one lookup for all groups."""
        labels = iter(self.get_node_labels([node_id for group in node_id_groups for node_id in group]))
        return [[next(labels) for _ in group] for group in node_id_groups]

    def resolve_community(self, id_or_name: str | int) -> int:
        """Return the id of the community with this id or custom name, or raise NotFoundError."""
        text = str(id_or_name).strip()
        digits = text.removeprefix("#")
        is_id = digits.isdecimal() and len(digits) < 10
        community = int(digits) if is_id else community_names.find_community_by_name(self.scope, text)
        if community is None or not community_names.has_community(self.scope, community):
            raise NotFoundError(
                f"Version {self.version.number} of {self.analysis.name} has no community {text[:100]!r}. "
                "Give an id or a name; `lifespans` lists them."
            )
        return community

    def get_community_labels(self, communities: Iterable[int | None]) -> dict[Any, str]:
        """Return labels by community id: the custom name, or else the labels of the core members.

        None and NO_COMMUNITY in `communities` are skipped.
        """
        cache = self._label_cache
        ids = {int(community) for community in communities if community and community != NO_COMMUNITY}
        uncached_ids = sorted(ids - cache.keys())
        cache.update(community_names.get_custom_names(self.scope, uncached_ids))
        unnamed_ids = [community for community in uncached_ids if community not in cache]
        cores = community_names.find_representative_nodes(self.scope, unnamed_ids, MAX_LABEL_NODE_COUNT)
        core_labels = self.get_grouped_node_labels(list(cores.values()))
        cache.update(zip(cores, map(_build_label, core_labels), strict=True))
        return {community: cache.get(community) or f"community {community}" for community in ids}

    def find_result(self, step: int) -> StepResult | None:
        """Return the result row of `step`, or None if the step is empty."""
        return find_result(self.scope, step)

    def get_result(self, step: int) -> StepResult:
        """Return the result row of `step`, or raise NotFoundError if the step is empty."""
        if (result := self.find_result(step)) is None:
            raise NotFoundError(
                f"Step {self.get_step_number(step)} has no interactions. `timeline` shows which have."
            )
        return result

    def read_memberships(self, step: int) -> MembershipTable:
        if result := self.find_result(step):
            return blocks.read_membership_table(self.connection, result.id)
        return MembershipTable.create_empty()

    def iter_memberships(self, steps: Sequence[int]) -> Iterator[MembershipTable]:
        """Yield the membership table for each of `steps`, which must be in non-decreasing order."""
        result_ids = dict(list_result_ids(self.scope, steps[0], steps[-1])) if steps else {}
        frames = iter_frames(self.scope, [(step, result_ids[step]) for step in steps if step in result_ids])
        for step in steps:
            yield next(frames).membership_table if step in result_ids else MembershipTable.create_empty()

    def read_members(self, step: int, community: int) -> MembershipTable:
        result = self.find_result(step)
        tables = blocks.read_members(self.connection, [result.id] if result else [], community)
        return next(tables, MembershipTable.create_empty())

    def read_snapshot(self, step: int) -> Snapshot:
        return steps.read_snapshot(self.connection, self.get_result(step).snapshot_id)

    def read_details(self, step: int) -> Record:
        """Return the method-specific arrays stored for `step`, such as a dendrogram."""
        return steps.read_details(self.connection, self.get_result(step).detection_id)

    def resolve_step(self, number: int | None, time: str | None) -> int | None:
        """Return the stored step for a step `number` or a `time`, or None if both are None.

        A negative `number` counts from the end. The result may lie outside the view's range.
        """
        if number is not None and time is not None:
            raise BadInputError("Give a step or a time, not both.")
        if time is not None:
            if self.windowing.time_kind == "none":
                return self.first_step
            return self.windowing.get_step(self.windowing.parse_time(time))
        return None if number is None else number + (self.last_step + 1 if number < 0 else self.first_step)


class StepSelection(NamedTuple):
    """The step that a query reads, and whether the caller specified it."""

    step: int
    is_explicit: bool = True

    @classmethod
    def from_arguments(cls, view: View, number: int | None, time: str | None) -> StepSelection:
        step = view.resolve_step(number, time)
        step = view.default_step if step is None else step
        if view.last_step < view.first_step:
            raise NotFoundError(f"Version {view.version.number} of {view.analysis.name} has no steps.")
        if not view.first_step <= step <= view.last_step:
            windowing = view.windowing
            start = windowing.format_time(windowing.get_start(view.first_step))
            end = windowing.format_time(windowing.get_end(view.last_step))
            time_range = "" if windowing.time_kind == "none" else f", or {start} to {end}"
            raise NotFoundError(
                f"There is no step {number if time is None else f'at {time}'}. The steps run from 0 to "
                f"{view.get_step_number(view.last_step)}{time_range}."
            )
        return cls(step, number is not None or time is not None)

    def build_notes(self, view: View, answered_step: int) -> list[str]:
        """Return notes if `answered_step` is a default other than the last step, or is still open."""
        notes = []
        if not self.is_explicit and answered_step == self.step != view.last_step:
            notes.append(
                f"The last step is {view.get_step_number(view.last_step)}, but it is nearly empty or lies "
                f"in the future, so the default is step {view.get_step_number(self.step)}."
            )
        if view.is_incomplete(answered_step):
            notes.append(
                f"Step {view.get_step_number(answered_step)} is still open, so its communities may change."
            )
        return notes


class Period(NamedTuple):
    """An inclusive range of stored steps. It is clamped to the view's range, so it may be empty."""

    first: int
    last: int
    has_explicit_start: bool = False
    has_explicit_end: bool = False

    def contains_step(self, step: int) -> bool:
        return self.first <= step <= self.last

    @classmethod
    def from_arguments(
        cls, view: View, from_step: int | None, to_step: int | None, since: str | None, until: str | None
    ) -> Period:
        first, last = view.resolve_step(from_step, since), view.resolve_step(to_step, until)
        if first is not None and last is not None and first > last:
            raise BadInputError("The period ends before it starts. Swap its two ends.")
        return cls(
            view.first_step if first is None else max(first, view.first_step),
            view.last_step if last is None else min(last, view.last_step),
            first is not None,
            last is not None,
        )


@contextmanager
def open_view(
    database: Database,
    network: str,
    analysis: str | None = None,
    version: int | None = None,
    as_of: str | None = None,
    *,
    writes: bool = False,
) -> Iterator[View]:
    """Yield a view inside a new transaction, which is read-only unless `writes` is true."""
    with database.write() if writes else database.read() as connection:
        yield load_view(connection, network, analysis, version, as_of)


def load_view(
    connection: sa.Connection,
    network: str,
    analysis: str | None = None,
    version: int | None = None,
    as_of: str | None = None,
) -> View:
    """Return a view of `version`, of the version that was newest at `as_of`, or else of the newest one."""
    network_record = networks.get_network(connection, network)
    analysis_record = _get_analysis(connection, network_record, analysis)
    if version is not None and as_of is not None:
        raise BadInputError("Give a version or a time to answer as of, not both.")
    if as_of is None:
        number = analysis_record.version if version is None else version
        version_record = _get_version(connection, analysis_record, number)
    else:
        version_record = _get_version_as_of(connection, analysis_record, as_of)
    is_current = version is None and as_of is None
    has_open_steps = is_current and analysis_record.open_step is not None
    node_count = network_record.node_count
    scope = Scope(connection, analysis_record.id, version_record.number, has_open_steps, node_count)
    node_id_limit = node_count if is_current else version_record.node_id_limit
    return View(network_record, analysis_record, version_record, scope, node_id_limit)


def _get_version(connection: sa.Connection, analysis: analyses.Analysis, number: int) -> versions.Version:
    if version := versions.find_version(connection, analysis.id, number):
        return version
    if 0 < number < analysis.version:
        raise NotFoundError(f"Version {number} of {analysis.name} was pruned. `versions` lists the others.")
    hint = f"The newest is {analysis.version}." if analysis.version else "Its first job has not finished."
    raise NotFoundError(f"{analysis.name} has no version {number or 'yet'}. {hint}")


def _get_version_as_of(
    connection: sa.Connection, analysis: analyses.Analysis, as_of: str
) -> versions.Version:
    timestamp = parse_datetime(as_of, analysis.settings.windowing.timezone)
    version = versions.find_last_published(connection, analysis.id, timestamp)
    if version and (version.superseded_at is None or timestamp < version.superseded_at):
        return version
    is_first_pruned = analysis.version > 0 and not versions.find_version(connection, analysis.id, 1)
    if version or (is_first_pruned and timestamp >= analysis.created_at):
        raise NotFoundError(
            f"The version of {analysis.name} that was the newest at {as_of} was pruned. "
            "`versions` lists the others."
        )
    raise NotFoundError(f"{analysis.name} has no version from {as_of} or before. `versions` lists them.")


def _get_analysis(
    connection: sa.Connection, network: networks.Network, name: str | None
) -> analyses.Analysis:
    candidates = analyses.list_analyses(connection, network.id)
    if not candidates:
        raise NotFoundError(f"{network.name} has no analysis yet. Make one with `anabranch analyze`.")
    if name is None:
        return next((analysis for analysis in candidates if analysis.version), candidates[0])
    return analyses.select_analysis_by_name(candidates, network.name, name)


def _build_label(node_labels: list[str | None]) -> str:
    """Join as many of `node_labels` as fit in MAX_LABEL_LENGTH, truncating the first if it is too long."""
    label = ""
    for node_label in filter(None, node_labels):
        extended_label = f"{label}, {node_label}" if label else node_label
        if len(extended_label) > MAX_LABEL_LENGTH:
            return label or f"{node_label[: MAX_LABEL_LENGTH - 1]}…"
        label = extended_label
    return label
