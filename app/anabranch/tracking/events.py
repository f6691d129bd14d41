"""Detection of community lifecycle events from the memberships of adjacent steps.

The end of a community is classified by its members' next assignments and its start by their previous ones,
so a split is a time-reversed merge. Inactive members are not evidence, and a change that the next step
reverts is not an event.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from anabranch.tracking.flows import Flows
from anabranch.tracking.frames import (
    CONFIRMATION_STEPS,
    CONTEXT_STEPS,
    SPARSE_FRACTION,
    Frame,
    StepContext,
    collect_communities,
    find_nearest_assignments,
    find_nearest_members,
)
from anabranch.tracking.membership import NO_COMMUNITY, count_shared_members, join_on_node, sort_unique

EVENT_KINDS = ("birth", "death", "merge", "split", "growth", "shrinkage", "resurgence")
MIN_EVENT_SIZE = 3
"""The minimum community size, or change in size, for an event."""
MIN_TRANSFER_SIZE = 5
"""The minimum members transferred in a merge or split, capped at a quarter of the partner's size."""
MIN_GROWTH_RATIO = 1.25
MIN_Z_SCORE = 3.0
"""The minimum difference between arrivals and departures, in standard deviations."""


class Event(NamedTuple):
    """`before` and `after` map each participating community to its size."""

    step: int
    kind: str
    community: int
    before: dict[int, int]
    after: dict[int, int]
    confirmed: bool
    evidence: dict[str, Any]

    @property
    def participants(self) -> tuple[list[int], ...]:
        """(ids before, ids after, sizes before, sizes after)."""
        return list(self.before), list(self.after), list(self.before.values()), list(self.after.values())

    @property
    def identity(self) -> object:
        """A hashable key that is unchanged when the event is confirmed or its sizes are revised."""
        return self.step, self.kind, frozenset(self.before), frozenset(self.after)


@dataclass
class LifecycleState:
    """The communities that are alive, and those that have ever ended, after the events applied so far."""

    alive: set[int]
    ended: set[int] = field(default_factory=set)

    def apply_event(self, kind: str, before: Iterable[int], after: Iterable[int]) -> None:
        if kind not in ("growth", "shrinkage"):
            removed = set(before).difference(after)
            self.alive.difference_update(removed)
            self.alive.update(after)
            self.ended.update(removed)


class _Trace(NamedTuple):
    """The assignments of one community's members on the opposite side of a step boundary."""

    member_count: int
    active_count: int
    partner: int  # The community that contains the most of them.
    shared_count: int
    partner_size: int

    @property
    def is_bulk_transfer(self) -> bool:
        """Whether `partner` contains a majority of the active members, and enough for a merge or split."""
        min_count = max(MIN_EVENT_SIZE, min(MIN_TRANSFER_SIZE, self.partner_size / 4))
        is_majority = 2 * self.shared_count > self.active_count
        return not self.is_inactive and self.shared_count >= min_count and is_majority

    @property
    def is_inactive(self) -> bool:
        return 2 * self.active_count < self.member_count


def detect_events(
    contexts: Iterable[StepContext], state: LifecycleState, get_flows: Callable[[int], Flows]
) -> Iterator[Event]:
    """Yield events in step order. `state` must precede the first context, and is updated in place."""
    for context in contexts:
        events = list(_detect_deaths_and_merges(context, state))
        merge_targets = {community for event in events for community in event.after}
        events += _detect_births_and_splits(context, state, merge_targets)
        participants = {community for event in events for community in (*event.before, *event.after)}
        events += _detect_size_changes(context, state.alive - participants, get_flows)
        for event in events:
            state.apply_event(event.kind, event.before, event.after)
        yield from sorted(events, key=lambda event: (EVENT_KINDS.index(event.kind), event.community))


def _detect_deaths_and_merges(context: StepContext, state: LifecycleState) -> Iterator[Event]:
    past, future = context
    current, lookahead = future[0], future[:CONFIRMATION_STEPS]
    step, confirmed = current.step, len(lookahead) == CONFIRMATION_STEPS
    missing = (collect_communities(past) & state.alive) - collect_communities(lookahead)
    merges: dict[int, dict[int, _Trace]] = defaultdict(dict)
    for community, trace in _trace_members(past, lookahead, missing).items():
        before = {community: _get_nearest_size(past, community)}
        if trace.is_bulk_transfer:
            merges[trace.partner][community] = trace
        elif not trace.is_inactive:
            evidence = _build_evidence([trace], len(lookahead))
            yield Event(step, "death", community, before, {}, confirmed, evidence)
        elif (
            confirmed
            and community not in collect_communities(future)
            and _is_absence_significant(community, past, lookahead)
        ):
            evidence = _build_evidence([trace], len(future)) | {"silent": True}
            yield Event(step, "death", community, before, {}, len(future) == CONTEXT_STEPS, evidence)
    for target, traces in merges.items():
        if target not in current.sizes:
            continue  # The merge belongs to a later step.
        before = {part: size for part in sorted({target, *traces}) if (size := _get_nearest_size(past, part))}
        evidence = _build_evidence(traces.values(), len(lookahead))
        if len(before) > 1:
            yield Event(step, "merge", target, before, {target: current.sizes[target]}, confirmed, evidence)
        else:
            yield Event(step, "death", min(before), before, {}, confirmed, evidence)


def _detect_births_and_splits(
    context: StepContext, state: LifecycleState, merge_targets: set[int]
) -> Iterator[Event]:
    """Yield births, resurgences and splits, except for `merge_targets`, which already have an event."""
    past, future = context
    current, lookahead, lookback = future[0], future[:CONFIRMATION_STEPS], past[:CONFIRMATION_STEPS]
    step, confirmed = current.step, len(lookahead) == CONFIRMATION_STEPS
    appeared = current.sizes.keys() - (state.alive & collect_communities(lookback)) - merge_targets
    appeared = {community for community in appeared if current.sizes[community] >= MIN_EVENT_SIZE}
    if later := lookahead[1:]:
        single_step = appeared - collect_communities(later)
        appeared -= _find_transient_communities(current, lookback, later, single_step)
    splits: dict[int, dict[int, _Trace]] = defaultdict(dict)
    surviving = collect_communities(lookahead)
    for community, trace in _trace_members(lookahead, lookback, appeared).items():
        after = {community: current.sizes[community]}
        evidence = _build_evidence([trace], _count_frames_containing(lookahead, [community]))
        if community in state.alive:
            if trace.is_inactive and _is_absence_significant(community, lookahead, lookback):
                yield Event(step, "resurgence", community, {}, after, confirmed, evidence)
        elif trace.is_bulk_transfer and trace.partner != community and trace.partner in surviving:
            splits[trace.partner][community] = trace
        else:
            kind = "resurgence" if community in state.ended else "birth"
            yield Event(step, kind, community, {}, after, confirmed, evidence)
    for parent, traces in splits.items():
        before = {parent: _get_nearest_size(past, parent)}
        after = {part: _get_nearest_size(lookahead, part) for part in sorted({parent, *traces})}
        evidence = _build_evidence(traces.values(), _count_frames_containing(lookahead, traces))
        yield Event(step, "split", parent, before, after, confirmed, evidence)


def _find_transient_communities(
    current: Frame, earlier: Sequence[Frame], later: Sequence[Frame], candidates: set[int]
) -> set[int]:
    """Return the single-step `candidates`, except those whose members mostly end up in another community."""
    if not candidates:
        return candidates
    members = find_nearest_members([current], sorted(candidates))
    nodes = sort_unique(members.node)
    before, after = (find_nearest_assignments(frames, nodes).select_assigned() for frames in (earlier, later))
    before_rows, after_rows = join_on_node(before.node, after.node)
    unchanged = before.community[before_rows] == after.community[after_rows]
    moved_nodes = np.setdiff1d(before.node[before_rows], before.node[before_rows][unchanged])
    moved_counts = Counter(members.community[np.isin(members.node, moved_nodes)].tolist())
    return {
        community
        for community in candidates
        if moved_counts[community] < max(2 * MIN_EVENT_SIZE, current.sizes[community] / 2)
    }


def _detect_size_changes(
    context: StepContext, candidates: set[int], get_flows: Callable[[int], Flows]
) -> Iterator[Event]:
    """Yield growth and shrinkage of `candidates`.

    The size must leave its recent range and stay outside it, because of moves rather than inactivity.
    """
    lookback, lookahead = context.past[:CONFIRMATION_STEPS], context.future[:CONFIRMATION_STEPS]
    current, confirmed = lookahead[0], len(lookahead) == CONFIRMATION_STEPS
    changes = []
    for community, size in current.sizes.items():
        old_size = lookback[0].sizes.get(community, size)
        if abs(size - old_size) >= MIN_EVENT_SIZE and community in candidates:
            earlier, later = (
                [frame.sizes[community] for frame in frames if community in frame.sizes]
                for frames in (lookback, lookahead)
            )
            low, high = (max(earlier), min(later)) if size > old_size else (max(later), min(earlier))
            if high >= max(MIN_GROWTH_RATIO * low, low + MIN_EVENT_SIZE):
                changes.append((community, old_size, size, len(later)))
    if not changes:
        return
    # With only one earlier step, a new node is indistinguishable from one that was inactive.
    joined, left, returned = _count_flows(get_flows(current.step), count_new_nodes=len(lookback) > 1)
    for community, old_size, size, step_count in changes:
        gain, loss, is_growth = joined[community], left[community], size > old_size
        net_change = gain - loss if is_growth else loss - gain
        # Moves that cancel out, and changes in activity, estimate the variance of the size under no change.
        inactive_count = max(old_size + gain + returned[community] - loss - size, 0)
        variance = 2 * min(gain, loss) + (inactive_count if is_growth else returned[community]) + 1
        min_change = max(MIN_EVENT_SIZE, (MIN_GROWTH_RATIO - 1) * min(old_size, size))
        if net_change >= max(min_change, MIN_Z_SCORE * variance**0.5):
            kind = "growth" if is_growth else "shrinkage"
            before, after = {community: old_size}, {community: size}
            evidence = {"joined": gain, "left": loss, "steps": step_count}
            yield Event(current.step, kind, community, before, after, confirmed, evidence)


def _count_flows(flows: Flows, count_new_nodes: bool) -> tuple[Counter[int], Counter[int], Counter[int]]:
    """Return, per community, the numbers of nodes that joined, left, and returned from inactivity."""
    joined, left, returned = Counter[int](), Counter[int](), Counter[int]()
    for source, target, size, arrived in zip(*(column.tolist() for column in flows), strict=True):
        if source == target:
            returned[source] += arrived
        elif source == NO_COMMUNITY and not count_new_nodes:
            joined[target] += size
            returned[target] += arrived
        else:
            joined[target] += size + arrived
            left[source] += size + arrived
    return joined, left, returned


def _trace_members(
    frames: Sequence[Frame], opposite_frames: Sequence[Frame], communities: set[int]
) -> dict[int, _Trace]:
    """Look up in `opposite_frames` the members that each of `communities` has in `frames`."""
    if not communities:
        return {}
    members = find_nearest_members(frames, sorted(communities))
    assignments = find_nearest_assignments(opposite_frames, sort_unique(members.node))
    active_counts = Counter(members.community[np.isin(members.node, assignments.node)].tolist())
    partners: dict[int, tuple[int, int, int]] = {}
    sources, targets, shared_counts = count_shared_members(members, assignments.select_assigned())
    for row in np.argsort(-shared_counts, kind="stable").tolist():
        partner = int(targets[row])
        partner_size = _get_nearest_size(opposite_frames, partner)
        partners.setdefault(int(sources[row]), (partner, int(shared_counts[row]), partner_size))
    return {
        community: _Trace(count, active_counts[community], *partners.get(community, (NO_COMMUNITY, 0, 0)))
        for community, count in sorted(Counter(members.community.tolist()).items())
        if count >= MIN_EVENT_SIZE
    }


def _is_absence_significant(
    community: int, frames: Sequence[Frame], opposite_frames: Sequence[Frame]
) -> bool:
    """Return whether `opposite_frames` have enough active nodes for `community`'s absence to be evidence."""
    baseline = max(len(frame.membership_table.node) for frame in frames if community in frame.sizes)
    return max(len(frame.membership_table.node) for frame in opposite_frames) >= baseline * SPARSE_FRACTION


def _build_evidence(traces: Iterable[_Trace], step_count: int) -> dict[str, Any]:
    member_count, active_count, _, shared_count, _ = map(sum, zip(*traces, strict=True))
    return {"members": member_count, "seen": active_count, "together": shared_count, "steps": step_count}


def _get_nearest_size(frames: Iterable[Frame], community: int) -> int:
    return next((frame.sizes[community] for frame in frames if community in frame.sizes), 0)


def _count_frames_containing(frames: Iterable[Frame], communities: Iterable[int]) -> int:
    return sum(any(community in frame.sizes for community in communities) for frame in frames)
