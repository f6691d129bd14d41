"""Update an analysis's events and its feed for a new version."""

from collections.abc import Iterator
from functools import partial

from anabranch.snapshots.windows import MAX_TIME, MIN_TIME
from anabranch.storage.queries import communities, events, membership_history
from anabranch.storage.queries.scope import Scope, list_step_sizes
from anabranch.tracking.events import Event, LifecycleState, detect_events
from anabranch.tracking.frames import CONTEXT_STEPS, find_baseline_index


def record_events(scope: Scope, from_step: int) -> None:
    """Detect the events of a version whose results differ from the previous version's from `from_step` on.

    Call this in the transaction that publishes the version. The events of the steps just before `from_step`
    depend on later steps, so they are detected again too.
    """
    earlier_results = membership_history.list_adjacent_results(scope, from_step, -2 * CONTEXT_STEPS)
    earlier_steps = [row.step for row in earlier_results]
    first_step = earlier_steps[-CONTEXT_STEPS] + 1 if len(earlier_steps) >= CONTEXT_STEPS else MIN_TIME
    baseline_step, state = MIN_TIME, LifecycleState(set())
    if initial_rows := list_step_sizes(scope, MIN_TIME, MAX_TIME, CONTEXT_STEPS):
        baseline = initial_rows[find_baseline_index([(row.nodes, row.assigned) for row in initial_rows])]
        baseline_step = baseline.step
        state = LifecycleState(set(communities.list_community_ids(scope, baseline.id)))
    for event in events.list_earlier_events(scope, first_step, min(earlier_steps, default=from_step)):
        state.apply_event(event.kind, event.before, event.after)
    step_contexts = membership_history.iter_step_contexts(scope, first_step, MAX_TIME, baseline_step)
    detected_events = detect_events(step_contexts, state, partial(communities.read_flows, scope))
    new_events = {event.identity: event for event in detected_events}

    events_by_row_id = events.list_events(scope, first_step, MAX_TIME)
    old_events = {event.identity: event for event in events_by_row_id.values()}
    events.supersede_events(
        scope,
        [row_id for row_id, event in events_by_row_id.items() if new_events.get(event.identity) != event],
    )
    events.add_events(
        scope, [event for event in new_events.values() if old_events.get(event.identity) != event]
    )
    events.append_to_feed(scope, list(_iter_feed_entries(old_events, new_events)))


def _iter_feed_entries(
    old_events: dict[object, Event], new_events: dict[object, Event]
) -> Iterator[tuple[str, Event]]:
    yield from (("withdrawn", event) for identity, event in old_events.items() if identity not in new_events)
    for identity, event in new_events.items():
        if identity not in old_events:
            yield "added", event
        elif event.confirmed != old_events[identity].confirmed:
            yield "confirmed" if event.confirmed else "unconfirmed", event
