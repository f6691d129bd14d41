"""Queries about all communities of a network."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from anabranch.service.registry import Cost, Page, Table, query
from anabranch.service.view import Period, StepSelection, View
from anabranch.storage.queries import communities, events, membership_history
from anabranch.storage.queries.scope import list_step_metrics
from anabranch.tracking.membership import NO_COMMUNITY, count_shared_members
from anabranch.tracking.neighbors import count_neighbors_by_community

UNASSIGNED_LABEL, INACTIVE_LABEL = "(no community)", "(silent)"
TIMELINE_COLUMNS = (
    *("step", "start", "nodes", "edges", "interactions", "communities", "assigned", "moved"),
    *("turnover", "modularity", "events", "upheaval", "provisional"),
)
MAX_LISTED_EMPTY_STEPS = 1_000
MIN_UPHEAVAL_EXCESS = 0.1
"""The minimum difference between the turnover of an upheaval and the median turnover."""
MIN_UPHEAVAL_NODE_COUNT = 5


@query("communities", "network", cost=Cost.LOOKUP)
def list_communities(view: View, *, when: StepSelection, page: Page) -> Table:
    """The communities at a time, the largest first. `lifespans` lists those of all times.

    Example: anabranch communities chat --at 2024-03-15
    """
    columns = ("community", "label", "size", "strength", "density", "conductance", "core")
    step_number, start = view.get_step_cells(when.step)
    facts: dict[str, Any] = {"step": step_number, "start": start}
    if (result := view.find_result(when.step)) is None:
        return Table(columns, [], [f"Step {step_number} has no interactions."], facts)
    records = communities.list_communities(view.scope, result.id, page)
    labels = view.get_community_labels(record.community for record in records)
    rows = [
        (
            *(record.community, labels[record.community]),
            *(record.size, record.strength, record.density, record.conductance),
            list(filter(None, core_labels)),
        )
        for record, core_labels in zip(records, get_core_labels(view, records), strict=True)
    ]
    start_text = view.windowing.format_time(view.windowing.get_start(when.step)) or "all data"
    facts |= {"communities": result.communities, "modularity": result.modularity}
    facts["provisional"] = view.is_incomplete(when.step)
    return Table(columns, rows, [f"At step {step_number} ({start_text})."], facts)


@query("lifespans", "network")
def list_lifespans(view: View, *, page: Page) -> Table:
    """Every community with its life span, those with the most members over time first."""
    lifespans = communities.list_lifespans(view.scope, page)
    labels = view.get_community_labels(lifespan.community for lifespan in lifespans)
    rows = []
    for community, first, last, step_count, peak_size, size_sum in lifespans:
        sizes = peak_size, int(size_sum) / step_count
        rows.append((community, labels[community], *view.get_span_cells(first, last), step_count, *sizes))
    span_columns = ("first_step", "last_step", "start", "end")
    return Table(("community", "label", *span_columns, "steps", "peak_size", "mean_size"), rows)


@query("flows", "network")
def list_flows(view: View, *, period: Period, page: Page) -> Table:
    """How many nodes went from each community to each other between two times; by default the last two steps.

    Example: anabranch flows chat --since 2024-01-01 --until 2024-06-30
    """
    columns = ("source", "source_label", "target", "target_label", "nodes")
    if period.first > period.last:
        return Table(columns, [], ["No step lies in that period."])
    first, last = period.first, period.last
    if not period.has_explicit_end and view.default_step >= first:
        last = view.default_step
    if not period.has_explicit_start:
        previous_results = membership_history.list_adjacent_results(view.scope, last, -1)
        first = previous_results[0].step if previous_results else last
    before, after = view.read_memberships(first), view.read_memberships(last)
    shared_members = count_shared_members(before, after)
    flows: list[tuple[Any, ...]] = list(zip(*(column.tolist() for column in shared_members), strict=True))
    exit_counts = Counter(before.community[~np.isin(before.node, after.node)].tolist())
    entry_counts = Counter(after.community[~np.isin(after.node, before.node)].tolist())
    flows += [(source, None, count) for source, count in sorted(exit_counts.items())]
    flows += [(None, target, count) for target, count in sorted(entry_counts.items())]
    flows = sorted(flows, key=lambda flow: -flow[2])[page.slice]
    labels = view.get_community_labels(community for flow in flows for community in flow[:2])
    labels |= {NO_COMMUNITY: UNASSIGNED_LABEL, None: INACTIVE_LABEL}
    rows = [
        (source or None, labels[source], target or None, labels[target], count)
        for source, target, count in flows
    ]
    facts = {"from_step": view.get_step_number(first), "to_step": view.get_step_number(last)}
    return Table(columns, rows, ["From step {from_step} to step {to_step}.".format(**facts)], facts)


@query("bridges", "network")
def list_bridges(view: View, *, when: StepSelection, page: Page) -> Table:
    """The nodes whose ties span communities at a time.

    Participation is the chance that two of a node's ties lead to different communities. Nodes are ranked
    by that times their ties.
    """
    columns = ("node", "community", "label", "ties", "communities", "participation")
    step_number = view.get_step_number(when.step)
    if view.find_result(when.step) is None:
        return Table(columns, [], [f"Step {step_number} has no interactions."])
    memberships = view.read_memberships(when.step)
    counts = count_neighbors_by_community(view.read_snapshot(when.step), memberships.select_assigned())
    degrees, community_counts = np.bincount(counts.node, counts.ties), np.bincount(counts.node)
    bridge_ids = np.flatnonzero(community_counts > 1)
    # Participation coefficient: 1 - sum over communities c of (edges to c / degree)^2.
    participation = 1 - np.bincount(counts.node, counts.ties**2)[bridge_ids] / degrees[bridge_ids] ** 2
    order = np.argsort(-participation * degrees[bridge_ids], kind="stable")[page.slice]
    node_ids = bridge_ids[order]
    memberships = memberships.select_rows(np.flatnonzero(np.isin(memberships.node, node_ids)))
    # Sorted by ascending strength, so the dict retains each node's strongest community.
    memberships = memberships.select_rows(np.argsort(memberships.strength, kind="stable"))
    primary_communities = dict(zip(memberships.node.tolist(), memberships.community.tolist(), strict=True))
    labels, node_labels = (
        view.get_community_labels(primary_communities.values()),
        view.get_node_labels(node_ids),
    )
    rows = []
    for node, node_id, score in zip(
        node_labels, node_ids.tolist(), participation[order].tolist(), strict=True
    ):
        community = primary_communities[node_id]
        metrics = int(degrees[node_id]), int(community_counts[node_id]), score
        rows.append((node, community or None, labels.get(community), *metrics))
    return Table(columns, rows, [f"At step {step_number}."], {"step": step_number})


@query("timeline", "network")
def get_timeline(view: View, *, period: Period, page: Page) -> Table:
    """Each step's figures, with upheavals marked.

    Turnover is the share of the active nodes that left a community. An upheaval is a step whose turnover
    is far above the usual. Of a run of more than 1,000 empty steps, only the first and the last are listed.
    """
    nonempty_rows = build_timeline_rows(view)
    steps, omitted_count = _list_timeline_steps(nonempty_rows, period)
    rows = [
        nonempty_rows.get(step) or _build_timeline_row(view, step, (0, 0, 0, 0, 0, 0, None, None, 0, False))
        for step in islice(steps, page.slice.start, page.slice.stop)
    ]
    return Table(
        TIMELINE_COLUMNS, rows, [f"Left out {omitted_count:,} empty steps."] if omitted_count else []
    )


def get_core_labels(view: View, records: Sequence[Any]) -> list[list[str | None]]:
    """Return the labels of the core members for each stored community row in `records`."""
    return view.get_grouped_node_labels([list(map(int, record.core.split())) for record in records])


def build_timeline_rows(view: View) -> dict[int, tuple[Any, ...]]:
    """Return the row of `timeline` for each non-empty step, in step order."""
    results = list_step_metrics(view.scope, view.first_step, view.last_step)
    event_counts = events.count_events(view.scope, "step")
    threshold = _compute_upheaval_threshold([row.moved / row.nodes for row in results][1:])
    rows = {}
    for row in results:
        turnover = row.moved / row.nodes
        sizes = (row.nodes, row.edges, row.interactions, row.communities, row.assigned, row.moved)
        is_upheaval = turnover > threshold and row.moved >= MIN_UPHEAVAL_NODE_COUNT
        cells = (*sizes, turnover, row.modularity, event_counts.get(row.step, 0), is_upheaval)
        rows[row.step] = _build_timeline_row(view, row.step, cells)
    return rows


def _build_timeline_row(view: View, step: int, cells: tuple[Any, ...]) -> tuple[Any, ...]:
    return *view.get_step_cells(step), *cells, view.is_incomplete(step)


def _list_timeline_steps(nonempty_steps: Iterable[int], period: Period) -> tuple[Iterator[int], int]:
    """Return the steps of `period` except the interior of long empty runs, and the omitted step count."""
    period_steps = filter(period.contains_step, nonempty_steps)
    ranges, start = [], period.first
    for before, after in pairwise([period.first - 1, *period_steps, period.last + 1]):
        if after - before - 1 > MAX_LISTED_EMPTY_STEPS:
            ranges.append(range(start, before + 2))
            start = after - 1
    ranges.append(range(start, period.last + 1))
    return chain(*ranges), len(range(period.first, period.last + 1)) - sum(map(len, ranges))


def _compute_upheaval_threshold(turnovers: list[float]) -> float:
    """Return the median plus five median absolute deviations, a threshold that is robust to outliers."""
    values = np.array(turnovers or [0])
    median = np.median(values)
    return float(median + max(MIN_UPHEAVAL_EXCESS, 5 * np.median(np.abs(values - median))))
