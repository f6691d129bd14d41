"""Queries about one node or a pair of nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import numpy as np

from anabranch.methods import registry
from anabranch.service.descriptions import format_community
from anabranch.service.queries.overview import UNASSIGNED_LABEL
from anabranch.service.registry import Cost, Page, Table, query
from anabranch.service.view import Period, StepSelection, View
from anabranch.snapshots.graph import Snapshot
from anabranch.storage.interactions import attributes
from anabranch.storage.queries import label_search
from anabranch.storage.queries.membership_history import (
    Observation,
    find_last_observation,
    find_next_memberships,
    iter_observations,
)
from anabranch.storage.queries.membership_intervals import ONGOING, read_node_intervals
from anabranch.storage.queries.scope import list_result_ids
from anabranch.storage.results import blocks
from anabranch.tracking.membership import MembershipTable
from anabranch.tracking.neighbors import count_neighbors_by_community, sum_weights_by_community

NodeArgument = Annotated[str, "The node, as it is written in the data."]
EARLIER_STEP_COUNT = 5
SPAN_COLUMNS = ("from_step", "to_step", "start", "end")


@query("history", "node", cost=Cost.LOOKUP)
def get_node_history(view: View, node: NodeArgument) -> Table:
    """The communities that a node has been in, and when.

    A spell lasts through silent steps, until the node is seen outside the community. One that is still
    current is shown up to the step at which the node was last seen.

    Example: anabranch history chat ann
    """
    node_id = view.resolve_node(node)
    intervals = read_node_intervals(view.scope, [node_id])
    latest = find_last_observation(view.scope, node_id, view.last_step)
    labels = view.get_community_labels(intervals.community.tolist())
    next_memberships = find_next_memberships(
        view.scope, [(node_id, step) for step in intervals.first.tolist()]
    )
    rows = []
    for interval, memberships in zip(intervals.to_tuples(), next_memberships, strict=True):
        _, community, first, last, strength = interval
        is_current, is_confirmed = last == ONGOING, community in (memberships or ())
        span_cells = view.get_span_cells(first, latest.step if is_current and latest else last)
        rows.append((community, labels[community], *span_cells, strength, is_confirmed, is_current))
    columns = ("community", "label", *SPAN_COLUMNS, "strength", "confirmed", "current")
    notes = [] if rows else [f"{node} is never {'in a community' if latest else 'active'} in this version."]
    return Table(columns, rows, notes, {"last_seen": view.get_step_number(latest.step) if latest else None})


@query("trail", "node")
def get_node_trail(view: View, node: NodeArgument, *, period: Period) -> Table:
    """A node's community and strength at each step at which it was active."""
    node_id, results = view.resolve_node(node), list_result_ids(view.scope, period.first, period.last)
    observations = list(iter_observations(view.scope, node_id, results))
    labels = view.get_community_labels(community for _, strengths in observations for community in strengths)
    rows = [
        (*view.get_step_cells(step), community, labels.get(community), strength)
        for step, strengths in observations
        for community, strength in strengths.items() or [(None, None)]
    ]
    return Table(("step", "start", "community", "label", "strength"), rows)


@query("where", "node", cost=Cost.LOOKUP)
def locate_node(view: View, node: NodeArgument, *, when: StepSelection) -> Table:
    """A node's community at a time, even if it was silent then.

    Example: anabranch where chat ann --at 2024-03-15
    """
    columns = ("step", "start", "community", "label", "strength", "active", "last_seen")
    node_id = view.resolve_node(node)
    values = attributes.get_node_values(view.attributes, node_id, view.get_last_tick(when.step))
    facts, (step_number, start) = {"attributes": values}, view.get_step_cells(when.step)
    if (observation := find_last_observation(view.scope, node_id, when.step)) is None:
        return Table(columns, [], [f"{node} had not been active by step {step_number}."], facts)
    observed_step, strengths = observation
    labels = view.get_community_labels(strengths)
    activity_cells = observed_step == when.step, view.get_step_number(observed_step)
    rows = [
        (step_number, start, community, labels.get(community), strength, *activity_cells)
        for community, strength in strengths.items() or [(None, None)]
    ]
    return Table(columns, rows, facts=facts)


@query("companions", "node")
def list_companions(view: View, node: NodeArgument, *, period: Period, page: Page) -> Table:
    """Those who most often shared a community with a node.

    The share is of the steps at which the node was in a community.
    """
    node_id = view.resolve_node(node)
    results = list_result_ids(view.scope, period.first, period.last)
    result_ids_by_step = dict(results)
    result_ids_by_communities = defaultdict(list)
    for step, strengths in iter_observations(view.scope, node_id, results):
        result_ids_by_communities[frozenset(strengths)].append(result_ids_by_step[step])
    step_counts = np.zeros(view.network.node_count, np.int64)
    for communities, result_ids in result_ids_by_communities.items():
        readers = (blocks.read_members(view.connection, result_ids, community) for community in communities)
        for tables in zip(*readers, strict=True):
            # An indexed `+=` counts a repeated id once, so sharing two communities is still one step.
            step_counts[np.concatenate([table.node for table in tables])] += 1
    assigned_step_count, step_counts[node_id] = int(step_counts[node_id]), 0
    node_ids = np.flatnonzero(step_counts)
    node_ids = node_ids[np.argsort(-step_counts[node_ids], kind="stable")][page.slice]
    counts = zip(view.get_node_labels(node_ids), step_counts[node_ids].tolist(), strict=True)
    rows = [(label, count, count / assigned_step_count) for label, count in counts]
    return Table(("node", "steps", "share"), rows)


@query("together", "node")
def list_shared_spells(view: View, node: NodeArgument, other: Annotated[str, "The second node."]) -> Table:
    """When two nodes were in the same community.

    A row is where their spells overlap; `steps` counts the steps in it at which both were active.
    """
    node_ids = view.resolve_node(node), view.resolve_node(other)
    results = list_result_ids(view.scope, view.first_step, view.last_step)
    active_steps = [
        {step for step, _ in iter_observations(view.scope, node_id, results)} for node_id in node_ids
    ]
    shared_steps = active_steps[0] & active_steps[1]
    max_step = min(max(steps, default=0) for steps in active_steps)
    intervals, other_intervals = (
        read_node_intervals(view.scope, [node_id]).to_tuples() for node_id in node_ids
    )
    overlaps = sorted(
        (max(first, other_first), min(last, other_last, max_step), community)
        for _, community, first, last, _ in intervals
        for _, other_community, other_first, other_last, _ in other_intervals
        if community == other_community
    )
    overlaps = [(first, last, community) for first, last, community in overlaps if first <= last]
    labels = view.get_community_labels(community for *_, community in overlaps)
    rows = []
    for first, last, community in overlaps:
        step_count = sum(first <= step <= last for step in shared_steps)
        rows.append((community, labels[community], *view.get_span_cells(first, last), step_count))
    notes = [] if rows else [f"{node} and {other} were never in the same community."]
    return Table(("community", "label", *SPAN_COLUMNS, "steps"), rows, notes)


@query("why", "node")
def explain_membership(view: View, node: NodeArgument, *, when: StepSelection) -> Table:
    """Why a node is placed where it is: its ties to each community, and the prior.

    The prior is the strength with which the node belonged to each community when it was seen before. Only
    temporal methods use one. Where the method goes by remembered ties, `earlier_ties` counts those of the
    last five steps at which the node was active.
    """
    columns = ("community", "label", "ties", "weight", "share", "earlier_ties", "prior", "member", "strength")
    node_id = view.resolve_node(node)
    if (observation := find_last_observation(view.scope, node_id, when.step)) is None:
        return Table(columns, [], [f"{node} had not been active by step {view.get_step_number(when.step)}."])
    step, strengths = observation
    metrics = view.get_result(step).figures
    is_temporal = registry.MODULES[view.analysis.settings.method].startswith("temporal.")
    earlier_observations = _iter_earlier_observations(view, node_id, step) if is_temporal else iter(())
    previous = next(earlier_observations, None)
    prior = previous.strengths if previous else {}
    earlier_counts: Counter[int] = Counter()
    if previous and metrics.get("lasting"):
        for earlier_step, _ in (previous, *islice(earlier_observations, EARLIER_STEP_COUNT - 1)):
            snapshot, memberships = view.read_snapshot(earlier_step), view.read_memberships(earlier_step)
            earlier_counts += _count_edges_by_community(snapshot, memberships, node_id)
    snapshot, memberships = view.read_snapshot(step), view.read_memberships(step)
    edge_counts = _count_edges_by_community(snapshot, memberships, node_id)
    weights = defaultdict(float, sum_weights_by_community(snapshot, memberships, node_id))
    communities = sorted(
        {*strengths, *prior, *edge_counts},
        key=lambda community: (community not in strengths, -weights[community], community),
    )
    labels, total_weight = view.get_community_labels(communities), sum(weights.values()) or 1.0
    rows = [
        (
            *(community or None, labels.get(community, UNASSIGNED_LABEL)),
            *(edge_counts[community], weights[community], weights[community] / total_weight),
            earlier_counts[community] if earlier_counts else None,
            *(prior.get(community), community in strengths, strengths.get(community)),
        )
        for community in communities
    ]
    assignment = (
        " and ".join(format_community(community, labels) for community in strengths) or "no community"
    )
    notes = [f"At step {view.get_step_number(step)}, {node} is in {assignment}."]
    if step < when.step:
        notes[0] += f" It has been silent since, up to step {view.get_step_number(when.step)}."
    prior_weight = metrics.get("memory") if previous else None
    if earlier_counts:
        notes.append("Ties here are lasting relations, so the method goes by the earlier ones too.")
    elif prior_weight is not None:
        notes.append(f"The method gave the prior a weight of {prior_weight:.2f}.")
    if view.analysis.settings.hindsight:
        notes.append("With hindsight, its ties at later steps count too.")
    facts = {"step": view.get_step_number(step), "memory": prior_weight}
    brief = [column for column in columns if earlier_counts or column != "earlier_ties"]
    return Table(columns, rows, notes, facts, brief=brief)


@query("nodes", "node")
def search_nodes(
    view: View, *, search: Annotated[str, "Part of a node's name, in any letter case."] = "", page: Page
) -> Table:
    """Find the version's nodes by name. Those that start with the text come first."""
    rows = label_search.search_labels(view.connection, view.network.id, search, view.node_mask, page)
    return Table(("node",), rows)


def _iter_earlier_observations(view: View, node_id: int, step: int) -> Iterator[Observation]:
    """Lazily yield the observations of `node_id` before `step`, the latest first."""
    while observation := find_last_observation(view.scope, node_id, step - 1):
        yield observation
        step = observation.step


def _count_edges_by_community(snapshot: Snapshot, memberships: MembershipTable, node_id: int) -> Counter[int]:
    counts = count_neighbors_by_community(snapshot, memberships, np.array([node_id]))
    return Counter(dict(zip(counts.community.tolist(), counts.ties.tolist(), strict=True)))
