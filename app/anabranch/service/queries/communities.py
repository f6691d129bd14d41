"""Queries about one community."""

from collections import Counter
from typing import Annotated

import numpy as np

from anabranch.service.descriptions import format_community
from anabranch.service.registry import Cost, Page, Table, query
from anabranch.service.view import Period, StepSelection, View
from anabranch.storage.interactions import attributes
from anabranch.storage.queries import communities, community_names, events, membership_history
from anabranch.storage.queries.membership_intervals import read_community_intervals
from anabranch.storage.results import blocks
from anabranch.tracking.lineage import find_relatives
from anabranch.tracking.membership import sort_unique

CommunityArgument = Annotated[str, "The community's id, or the name that it was given."]


@query("community", "community")
def get_community_history(view: View, community: CommunityArgument, *, period: Period) -> Table:
    """A community's size and quality, step by step.

    Density is the share of its pairs that interacted. Conductance is the share of its members' ties, by
    weight, that leave it; lower is better.

    Example: anabranch community chat 3
    """
    community_id = view.resolve_community(community)
    history = communities.list_community_steps(view.scope, community_id)
    changes = communities.count_member_changes(view.scope, community_id, period.first, period.last)
    change_counts = {step: counts for step, *counts in changes}
    rows = [
        (
            *view.get_step_cells(row.step),
            *(row.size, *change_counts.get(row.step, (0, 0))),
            *(row.strength, row.density, row.conductance),
        )
        for row in history
        if period.contains_step(row.step)
    ]
    labels = view.get_community_labels([community_id])
    first, last = view.get_step_number(history[0].step), view.get_step_number(history[-1].step)
    facts = {
        "community": community_id,
        "label": labels[community_id],
        "name": community_names.get_custom_names(view.scope, [community_id]).get(community_id),
        "first_step": first,
        "last_step": last,
    }
    columns = ("step", "start", "size", "joined", "left", "strength", "density", "conductance")
    note = f"{format_community(community_id, labels)} is seen from step {first} to step {last}."
    return Table(columns, rows, [note], facts)


@query("members", "community", cost=Cost.LOOKUP)
def list_members(
    view: View,
    community: CommunityArgument,
    *,
    silent: Annotated[bool, "Add the members that were silent then."] = False,
    when: StepSelection,
    page: Page,
) -> Table:
    """A community's members at a time, the strongest first; by default when it was last seen."""
    community_id = view.resolve_community(community)
    step = _select_step(view, community_id, when)
    members = view.read_members(step, community_id)
    order = np.argsort(-members.strength, kind="stable")
    node_ids, strengths = members.node[order], members.strength[order].astype(float).round(4).tolist()
    if silent:
        intervals = read_community_intervals(view.scope, community_id).select_overlapping(step, step)
        inactive_ids = np.setdiff1d(intervals.node, node_ids)
        node_ids, strengths = np.append(node_ids, inactive_ids), strengths + [None] * len(inactive_ids)
    page_members = zip(view.get_node_labels(node_ids[page.slice]), strengths[page.slice], strict=True)
    rows = [(label, strength, strength is not None) for label, strength in page_members]
    facts = {"community": community_id, "step": view.get_step_number(step), "size": len(members.node)}
    note = "Community {community} has {size:,} active members at step {step}.".format(**facts)
    return Table(("node", "strength", "active"), rows, [note], facts)


@query("core", "community")
def list_core_members(view: View, community: CommunityArgument, *, period: Period, page: Page) -> Table:
    """A community's steadiest and most central members.

    `steps` counts the steps at which a node was seen in it, and `central` those at which the node was among
    the five with the most ties inside it.
    """
    community_id = view.resolve_community(community)
    history = communities.list_community_steps(view.scope, community_id)
    history = [row for row in history if period.contains_step(row.step)]
    step_counts, core_counts, strength_sums = np.zeros((3, view.network.node_count))
    for members in blocks.read_members(view.connection, [row.result_id for row in history], community_id):
        step_counts[members.node] += 1
        strength_sums[members.node] += members.strength
    np.add.at(core_counts, [int(node_id) for row in history for node_id in row.core.split()], 1)
    member_ids = np.flatnonzero(step_counts)
    order = np.argsort(-(strength_sums + core_counts)[member_ids], kind="stable")
    node_ids = member_ids[order][page.slice].tolist()
    rows = []
    for node_id, label in zip(node_ids, view.get_node_labels(node_ids), strict=True):
        step_count = int(step_counts[node_id])
        mean_strength = round(float(strength_sums[node_id] / step_count), 4)
        rows.append((label, step_count, step_count / len(history), int(core_counts[node_id]), mean_strength))
    return Table(("node", "steps", "share", "central", "strength"), rows)


@query("turnover", "community")
def list_turnover(view: View, community: CommunityArgument, *, period: Period, page: Page) -> Table:
    """Who joined a community and who left it, with the community that they came from or went to.

    A change is confirmed if it still holds when the node is next active.
    """
    community_id = view.resolve_community(community)
    changes = communities.list_member_changes(view.scope, community_id, period.first, period.last, page)
    labels = view.get_community_labels(row.other for row in changes)
    node_labels = view.get_node_labels([row.node_id for row in changes])
    node_steps = [(row.node_id, row.step) for row in changes]
    next_memberships = membership_history.find_next_memberships(view.scope, node_steps)
    rows = []
    for (step, _, change, other), node, memberships in zip(
        changes, node_labels, next_memberships, strict=True
    ):
        is_confirmed = memberships is not None and (community_id in memberships) == (change == "joined")
        rows.append(
            (*view.get_step_cells(step), node, change, other or None, labels.get(other), is_confirmed)
        )
    return Table(("step", "start", "node", "change", "other", "other_label", "confirmed"), rows)


@query("lineage", "community")
def get_lineage(view: View, community: CommunityArgument) -> Table:
    """A community's ancestors and descendants, through merges and splits.

    `via` is the community, one generation nearer, that each is linked to.
    """
    community_id = view.resolve_community(community)
    events_by_id = events.list_events(view.scope, view.first_step, view.last_step, kinds=("merge", "split"))
    relatives = find_relatives(list(events_by_id.values()), community_id)
    labels = view.get_community_labels(relative.community for relative in relatives)
    rows = [
        (relation, generation, other, labels[other], *view.get_step_cells(step), kind, via)
        for relation, generation, other, step, kind, via in relatives
    ]
    columns = ("relation", "generation", "community", "label", "step", "start", "kind", "via")
    notes = [] if rows else [f"Community {community_id} took part in no merge and no split."]
    return Table(columns, rows, notes)


@query("makeup", "community")
def get_attribute_distribution(
    view: View,
    community: CommunityArgument,
    attribute: Annotated[str, "A node attribute."],
    *,
    when: StepSelection,
) -> Table:
    """A community's members by a node attribute; by default when it was last seen.

    `share` is of the community, and `share_of_value` of all the active nodes that have the value.

    Example: anabranch makeup school 3 class
    """
    community_id = view.resolve_community(community)
    step = _select_step(view, community_id, when)
    values = dict(attributes.get_values(view.attributes, attribute, view.get_last_tick(step)).iter_rows())
    memberships = view.read_memberships(step)
    member_counts = Counter(map(values.get, memberships.node[memberships.community == community_id].tolist()))
    total_counts = Counter(map(values.get, sort_unique(memberships.node).tolist()))
    rows = [
        (value, count, count / member_counts.total(), count / total_counts[value])
        for value, count in sorted(member_counts.items(), key=lambda item: (-item[1], item[0] or ""))
    ]
    facts = {"community": community_id, "step": view.get_step_number(step)}
    return Table(("value", "members", "share", "share_of_value"), rows, [f"At step {facts['step']}."], facts)


def _select_step(view: View, community_id: int, when: StepSelection) -> int:
    """Return the explicit step, or else the community's last step, preferring one up to the default step."""
    if when.is_explicit:
        return when.step
    step = communities.find_last_step(view.scope, community_id, when.step)
    if step is None:
        step = communities.find_last_step(view.scope, community_id, view.last_step)
    return when.step if step is None else step
