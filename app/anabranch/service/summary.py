"""Build the text summary of an analysis."""

import shlex
from collections.abc import Sequence
from typing import Any

from anabranch.formatting import escape_unprintable, format_count
from anabranch.service.descriptions import (
    describe_event,
    format_community,
    get_participant_labels,
    join_with_and,
)
from anabranch.service.view import View, open_view
from anabranch.storage.database import Database
from anabranch.storage.pagination import Page
from anabranch.storage.queries import communities, events
from anabranch.storage.queries.scope import compute_step_totals
from anabranch.tracking.events import EVENT_KINDS

MAX_LISTED_COMMUNITIES = 5
MAX_LISTED_EVENTS = 5
MIN_NEW_EDGE_COUNT = 20
MIN_CLEAR_LIFT, MIN_WEAK_LIFT = 1.5, 1.1


def summarize_analysis(
    database: Database, network: str, analysis: str | None = None, *, advice: bool = True
) -> list[str]:
    """Return the summary's lines, ending with suggested queries if `advice` is true."""
    with open_view(database, network, analysis) as view:
        totals = compute_step_totals(view.scope)
        if not totals.steps:
            return ["It has no interactions, and so no steps."]
        lifespans = communities.list_lifespans(view.scope, Page())
        lines = [_describe_extent(view, totals)]
        if lifespans:
            lines += [
                _describe_communities(totals, len(lifespans)),
                build_verdict(totals),
                *_describe_largest_communities(view, lifespans),
                *_describe_events(view),
            ]
        else:
            lines.append("No communities were found. Wider windows hold more ties, and may show some.")
        if advice:
            lines += _suggest_queries(view, lifespans)
        return [escape_unprintable(line) for line in lines]


def build_verdict(totals: Any) -> str:
    """Describe how well each step's communities predict the next step's new edges.

    The lift is the observed number of new intra-community edges divided by the expected number. An excess
    below three Poisson standard deviations counts as chance.
    """
    edge_count, internal_count, expected_count = (
        totals.new_ties,
        totals.new_ties_inside,
        totals.new_ties_expected,
    )
    if not expected_count or edge_count < MIN_NEW_EDGE_COUNT:
        return "Verdict: none, since too few new ties follow from step to step to test the groups on."
    lift = internal_count / expected_count
    if lift < MIN_WEAK_LIFT or internal_count - expected_count < 3 * expected_count**0.5:
        rating = "no better than chance, so do not rely on the groups"
    else:
        rating = "clear structure" if lift >= MIN_CLEAR_LIFT else "weak structure"
        if 2 * totals.assigned < totals.nodes:
            rating = f"most nodes are in no community, with {rating} among the others"
    return (
        f"Verdict: {rating}. {internal_count / edge_count:.0%} of each next step's new ties between members "
        f"fall within a community, {lift:.1f} times as many as by chance."
    )


def _describe_extent(view: View, totals: Any) -> str:
    windowing, step_count = view.windowing, view.last_step - view.first_step + 1
    if windowing.time_kind == "none":
        return f"One step, with {format_count(totals.nodes, 'node{s}')}."
    bounds = (windowing.get_start(view.first_step), windowing.get_end(view.last_step))
    start, end = (windowing.format_time(tick).replace("T00:00:00Z", "") for tick in bounds)
    open_count = totals.steps - totals.closed or int(view.is_incomplete(view.last_step))
    state_counts = {"empty": step_count - totals.steps, "still open": open_count}
    remarks = [f"{count:,} {state}" for state, count in state_counts.items() if count]
    suffix = f" ({join_with_and(remarks)})" if remarks else ""
    return f"{format_count(step_count, 'step{s}')} of {windowing}, from {start} to {end}{suffix}."


def _describe_communities(totals: Any, community_count: int) -> str:
    peak_text = (
        ""
        if totals.min_community_count == community_count
        else f", up to {totals.max_community_count:,} at a time"
    )
    noun = "community" if community_count == 1 else "communities"
    assigned_fraction = totals.assigned / totals.nodes
    return f"{community_count:,} {noun}{peak_text}, holding {assigned_fraction:.0%} of the active nodes."


def _describe_largest_communities(view: View, lifespans: Sequence[Any]) -> list[str]:
    labels = view.get_community_labels(lifespan.community for lifespan in lifespans[:MAX_LISTED_COMMUNITIES])
    lines = ["", "Largest communities:"]
    for lifespan in lifespans[:MAX_LISTED_COMMUNITIES]:
        first, last = view.get_step_number(lifespan.first), view.get_step_number(lifespan.last)
        size = (
            f"{lifespan.peak:,} members at step {first}"
            if first == last
            else f"up to {lifespan.peak:,} members, steps {first} to {last}"
        )
        lines.append(f"  {format_community(lifespan.community, labels)}: {size}")
    return lines


def _describe_events(view: View) -> list[str]:
    counts = events.count_events(view.scope, "kind")
    if not counts:
        return ["", "No events."] if view.last_step > view.first_step else []
    all_events = events.list_events(view.scope, view.first_step, view.last_step).values()
    ranked_events = sorted(
        all_events,
        key=lambda event: (
            event.kind in ("growth", "shrinkage"),
            -max([*event.before.values(), *event.after.values()]),
        ),
    )
    listed_events = sorted(ranked_events[:MAX_LISTED_EVENTS], key=lambda event: event.step)
    labels = get_participant_labels(view, listed_events)
    counts_text = join_with_and(
        format_count(counts[kind], kind + "{s}") for kind in EVENT_KINDS if kind in counts
    )
    lines = ["", f"Events: {counts_text}.{' The largest:' if len(listed_events) < len(all_events) else ''}"]
    for event in listed_events:
        suffix = "" if event.confirmed else " (Tentative.)"
        lines.append(f"  Step {view.get_step_number(event.step)}: {describe_event(event, labels)}{suffix}")
    return lines


def _suggest_queries(view: View, lifespans: Sequence[Any]) -> list[str]:
    network = shlex.quote(view.network.name)
    queries = [f"windows {network}", f"timeline {network}"]
    if lifespans:
        queries = [
            f"events {network}",
            f"members {network} {lifespans[0].community}",
            f"history {network} NODE",
        ]
    option = "" if view.analysis.is_default else f" --analysis {shlex.quote(view.analysis.name)}"
    commands = [f"  anabranch {query}{'' if query.startswith('windows') else option}" for query in queries]
    return ["", "Ask next:", *commands, ""]
