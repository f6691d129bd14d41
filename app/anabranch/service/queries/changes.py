"""Queries about changes between steps: events, the event feed, and node moves."""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Annotated, Any

import numpy as np

from anabranch.errors import BadInputError
from anabranch.service.descriptions import describe_event, get_participant_labels
from anabranch.service.registry import Cost, Page, Table, query
from anabranch.service.view import Period, View
from anabranch.storage.queries import events, membership_history
from anabranch.tracking.events import EVENT_KINDS, Event
from anabranch.tracking.membership import pack_pairs, sort_unique
from anabranch.tracking.move_detection import DetectedMoves, detect_moves
from anabranch.tracking.neighbors import count_neighbors_by_community

ConfirmedOption = Annotated[bool | None, "Only those that later steps have confirmed, or only the others."]
EVENT_COLUMNS = (
    *("step", "start", "kind", "community", "label", "before", "after", "sizes_before", "sizes_after"),
    *("confirmed", "description", "evidence"),
)


@query("events", "network", cost=Cost.LOOKUP)
def list_events(
    view: View,
    *,
    kind: Annotated[str | None, f"Only these kinds, separated by commas: {', '.join(EVENT_KINDS)}."] = None,
    community: Annotated[str | None, "Only those in which this community takes part."] = None,
    confirmed: ConfirmedOption = None,
    period: Period,
    page: Page,
) -> Table:
    """Births, deaths, merges, splits, growth, shrinkage and resurgences.

    Example: anabranch events chat --kind merge,split
    """
    kinds = [name.strip().lower() for name in kind.split(",")] if kind else []
    if invalid_kinds := set(kinds).difference(EVENT_KINDS):
        raise BadInputError(
            f"There is no kind of event {min(invalid_kinds)[:50]!r}. Choose from: {', '.join(EVENT_KINDS)}."
        )
    community_id = None if community is None else view.resolve_community(community)
    first, last = period.first, period.last
    events_by_id = events.list_events(
        view.scope, first, last, kinds=kinds, community=community_id, confirmed=confirmed, page=page
    )
    rows = _build_event_rows(view, list(events_by_id.values()))
    brief = ("step", "start", "kind", "confirmed", "description")
    return Table(EVENT_COLUMNS, rows, [] if rows else ["No events."], brief=brief)


@query("feed", "network", cost=Cost.LOOKUP)
def read_event_feed(
    view: View, *, cursor: Annotated[int, "The last cursor that you have seen."] = 0, page: Page
) -> Table:
    """What each version changed among the events, for a program to poll.

    An action is added, confirmed, unconfirmed or withdrawn. Pass the last row's cursor to get what is new.
    """
    entries = events.read_feed(view.scope, cursor, page)
    event_rows = _build_event_rows(view, [event for *_, event in entries])
    rows = [(*entry[:3], *event_row) for entry, event_row in zip(entries, event_rows, strict=True)]
    last_cursor = max((entry[0] for entry in entries[: page.limit]), default=cursor)
    columns = ("cursor", "version", "action", *EVENT_COLUMNS)
    brief = ("cursor", "version", "action", "step", "kind", "description")
    return Table(columns, rows, facts={"cursor": last_cursor}, brief=brief)


@query("moves", "network")
def list_moves(
    view: View,
    *,
    node: Annotated[str | None, "Only this node's."] = None,
    confirmed: ConfirmedOption = None,
    period: Period,
    page: Page,
) -> Table:
    """Nodes that changed sides, with their ties to both at that step.

    Being carried by a merge or a split is no move, and neither is a visit of one step. A move is confirmed
    if the node was seen twice in its old community, and then three times in its new one.
    """
    selected_node = None if node is None else view.resolve_node(node)
    matching_moves = (
        (step, *move)
        for step, moves in _iter_moves(view, period)
        for move in zip(*(column.tolist() for column in moves), strict=True)
        if selected_node in (None, move[0]) and confirmed in (None, move[-1])
    )
    page_moves = list(islice(matching_moves, page.slice.start, page.slice.stop))
    labels = view.get_community_labels(community for move in page_moves for community in move[2:4])
    node_labels = iter(view.get_node_labels([move[1] for move in page_moves]))
    rows = []
    for step, group in groupby(page_moves, itemgetter(0)):
        step_moves = list(group)
        edge_counts = _count_community_edges(view, step, [move[1] for move in step_moves])
        for _, node_id, source, target, strength, *persistence in step_moves:
            endpoints = (source, labels[source], target, labels[target])
            counts = (edge_counts.get((node_id, source), 0), edge_counts.get((node_id, target), 0))
            evidence = (round(strength, 4), *counts, *persistence)
            rows.append((*view.get_step_cells(step), next(node_labels), *endpoints, *evidence))
    columns = ("step", "start", "node", "source", "source_label", "target", "target_label")
    evidence_columns = ("strength", "ties_to_source", "ties_to_target", "steps_before", "steps_after")
    return Table((*columns, *evidence_columns, "confirmed"), rows, brief=(*columns, "confirmed"))


@query("movers", "network")
def rank_movers(view: View, *, period: Period, page: Page) -> Table:
    """The nodes that changed sides most often, with the number of communities that they moved between."""
    step_moves = [moves for _, moves in _iter_moves(view, period)]
    empty = np.empty(0, np.int32)
    move_counts = np.bincount(np.concatenate([empty, *(moves.node for moves in step_moves)]))
    pairs = [pack_pairs(moves.node, ids) for moves in step_moves for ids in (moves.source, moves.target)]
    community_counts = np.bincount(sort_unique(np.concatenate([empty, *pairs])) >> 32)
    node_ids = np.lexsort((-community_counts, -move_counts))[: np.count_nonzero(move_counts)][page.slice]
    counts = move_counts[node_ids].tolist(), community_counts[node_ids].tolist()
    rows = zip(view.get_node_labels(node_ids), *counts, strict=True)
    return Table(("node", "moves", "communities"), list(rows))


def _build_event_rows(view: View, event_list: list[Event]) -> list[tuple[Any, ...]]:
    labels = get_participant_labels(view, event_list)
    return [
        (
            *view.get_step_cells(event.step),
            *(event.kind, event.community, labels[event.community]),
            *event.participants,
            *(event.confirmed, describe_event(event, labels), event.evidence),
        )
        for event in event_list
    ]


def _iter_moves(view: View, period: Period) -> Iterator[tuple[int, DetectedMoves]]:
    """Yield `(step, moves)` for the steps in `period` at which any node entered a community."""
    arrival_steps = membership_history.find_steps_with_arrivals(view.scope, period.first, period.last)
    for context in membership_history.iter_step_contexts(view.scope, period.first, period.last):
        if (step := context.future[0].step) in arrival_steps:
            yield step, detect_moves(context)


def _count_community_edges(view: View, step: int, node_ids: list[int]) -> dict[tuple[int, int], int]:
    """Return the edge counts of `node_ids` at `step`, keyed by node id and the neighbor's community."""
    snapshot, memberships = view.read_snapshot(step), view.read_memberships(step)
    counts = count_neighbors_by_community(snapshot, memberships, np.array(node_ids))
    pairs = zip(counts.node.tolist(), counts.community.tolist(), strict=True)
    return dict(zip(pairs, counts.ties.tolist(), strict=True))
