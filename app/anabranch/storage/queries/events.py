"""Events and the event feed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.pagination import Page, Select
from anabranch.storage.queries.scope import (
    IDS,
    MAX_IDS_PER_QUERY,
    Scope,
    build_scope_filter,
    build_visibility_filter,
)
from anabranch.storage.schema.events import event_feed, event_parties, events
from anabranch.storage.schema.steps import community_steps, results
from anabranch.tracking.events import EVENT_KINDS, Event

_SORT_KEY = (
    events.c.step,
    sa.case({kind: index for index, kind in enumerate(EVENT_KINDS)}, value=events.c.kind),
    events.c.community,
)


class FeedEntry(NamedTuple):
    position: int
    version: int
    action: str
    event: Event


def serialize_event(event: Event) -> dict[str, Any]:
    """Return the JSON object that the feed stores. Its keys are a storage format, and must not change."""
    return {
        "step": event.step,
        "kind": event.kind,
        "community": event.community,
        "before": event.before,
        "after": event.after,
        "confirmed": event.confirmed,
        "evidence": event.evidence,
    }


def deserialize_event(data: Mapping[str, Any]) -> Event:
    return Event(
        step=data["step"],
        kind=data["kind"],
        community=data["community"],
        before={int(community): size for community, size in data["before"].items()},
        after={int(community): size for community, size in data["after"].items()},
        confirmed=data["confirmed"],
        evidence=data["evidence"],
    )


def list_events(
    scope: Scope,
    first_step: int,
    last_step: int,
    *,
    kinds: Sequence[str] = (),
    community: int | None = None,
    confirmed: bool | None = None,
    page: Page | None = None,
) -> dict[int, Event]:
    """Return the events in a range of steps by row id, ordered by step, kind and community."""
    query = sa.select(events).where(build_scope_filter(events), events.c.step.between(first_step, last_step))
    if kinds:
        query = query.where(events.c.kind.in_(kinds))
    if community is not None:
        query = query.where(_build_party_filter(scope, [community]))
    if confirmed is not None:
        query = query.where(events.c.confirmed == confirmed)
    return _fetch_events(scope, (page or Page()).apply_to(query.order_by(*_SORT_KEY)))


def list_earlier_events(scope: Scope, step: int, present_from: int) -> list[Event]:
    """Return, in order, the events before `step` of the communities present at `present_from` or later."""
    present_ids = sa.select(community_steps.c.community).join(results)
    present_ids = present_ids.where(build_scope_filter(results), results.c.step >= present_from)
    query = sa.select(events).where(
        build_visibility_filter(events), events.c.step < step, _build_party_filter(scope, present_ids)
    )
    return list(_fetch_events(scope, query.order_by(*_SORT_KEY)).values())


def count_events(scope: Scope, group_by: str) -> dict[Any, int]:
    """Return the event count for each value of the column `group_by`, "step" or "kind"."""
    column = events.c[group_by]
    query = sa.select(column, sa.func.count()).where(build_scope_filter(events)).group_by(column)
    return dict(scope.fetch_all(query))


def add_events(scope: Scope, new_events: Sequence[Event]) -> None:
    if not new_events:
        return
    version_key = {"analysis_id": scope.analysis_id, "added_in": scope.version}
    rows: list[dict[str, Any]] = [version_key | serialize_event(event) for event in new_events]
    sides = [{side: row.pop(side) for side in ("before", "after")} for row in rows]
    scope.connection.execute(events.insert(), rows)
    inserted = sa.select(*events.c["step", "kind", "community", "id"]).filter_by(**version_key)
    ids = {tuple(row[:3]): row.id for row in scope.fetch_all(inserted)}
    parties = [
        (ids[event.step, event.kind, event.community], side, *party)
        for event, sizes_by_side in zip(new_events, sides, strict=True)
        for side, sizes in sizes_by_side.items()
        for party in sizes.items()
    ]
    values = map(list, zip(*parties, strict=True))
    columns = dict(zip(("event_id", "side", "community", "size"), values, strict=True))
    insert_columns(scope.connection, event_parties, {"analysis_id": scope.analysis_id, **columns})


def supersede_events(scope: Scope, event_ids: Sequence[int]) -> None:
    """Exclude `event_ids` from `scope.version` and later versions."""
    for id_batch in batched(event_ids, MAX_IDS_PER_QUERY, strict=False):
        update = events.update().where(events.c.id.in_(id_batch))
        scope.connection.execute(update.values(replaced_in=scope.version))


def append_to_feed(scope: Scope, entries: Sequence[tuple[str, Event]]) -> None:
    """Append pairs of an action and its event. The caller holds the analysis's lock."""
    if not entries:
        return
    query = sa.select(sa.func.max(event_feed.c.position)).where(event_feed.c.analysis_id == scope.analysis_id)
    last_position = scope.connection.scalar(query) or 0
    version_key = {"analysis_id": scope.analysis_id, "version": scope.version}
    rows = [
        version_key | {"position": position, "action": action, "event": serialize_event(event)}
        for position, (action, event) in enumerate(entries, last_position + 1)
    ]
    scope.connection.execute(event_feed.insert(), rows)


def read_feed(scope: Scope, cursor: int, page: Page) -> list[FeedEntry]:
    """Return a page of the entries whose position is greater than `cursor`."""
    query = sa.select(*event_feed.c["position", "version", "action", "event"]).where(
        event_feed.c.analysis_id == scope.analysis_id,
        event_feed.c.position > cursor,
        event_feed.c.version <= scope.version,
    )
    rows = scope.fetch_all(page.apply_to(query.order_by(event_feed.c.position)))
    return [FeedEntry(row.position, row.version, row.action, deserialize_event(row.event)) for row in rows]


def _build_party_filter(scope: Scope, community_ids: Sequence[int] | Select) -> sa.ColumnElement[bool]:
    event_ids = sa.select(event_parties.c.event_id).where(
        event_parties.c.analysis_id == scope.analysis_id, event_parties.c.community.in_(community_ids)
    )
    return events.c.id.in_(event_ids)


def _fetch_events(scope: Scope, query: Select) -> dict[int, Event]:
    rows = scope.fetch_all(query)
    sizes: dict[tuple[int, str], dict[int, int]] = defaultdict(dict)
    parties = sa.select(event_parties).where(event_parties.c.event_id.in_(IDS))
    for party in scope.fetch_by_ids(parties.order_by(*event_parties.primary_key), [row.id for row in rows]):
        sizes[party.event_id, party.side][party.community] = party.size
    return {
        row.id: Event(
            step=row.step,
            kind=row.kind,
            community=row.community,
            before=sizes[row.id, "before"],
            after=sizes[row.id, "after"],
            confirmed=row.confirmed,
            evidence=row.evidence,
        )
        for row in rows
    }
