"""Format communities and events as text."""

from collections.abc import Iterable, Mapping

from anabranch.service.view import View
from anabranch.tracking.events import Event


def format_community(community: int, labels: Mapping[int, str]) -> str:
    return f"#{community} ({labels[community]})"


def get_participant_labels(view: View, events: Iterable[Event]) -> dict[int, str]:
    """Return the label of every community that takes part in `events`, by id."""
    return view.get_community_labels(
        community for event in events for community in (*event.before, *event.after)
    )


def describe_event(event: Event, labels: Mapping[int, str]) -> str:
    """Return one sentence about `event`. `labels` must contain all of its participants."""
    subject = format_community(event.community, labels)
    before, after = event.before.get(event.community), event.after.get(event.community)
    other_ids = [community for community in (*event.before, *event.after) if community != event.community]
    if event.kind == "death" and event.evidence.get("silent"):
        return f"{subject} fell silent, with {before:,} members."
    return {
        "birth": "{subject} formed, with {after:,} members.",
        "death": "{subject} broke up; it had {before:,} members.",
        "merge": "{others} merged into {subject}, making {after:,} members.",
        "split": "{others} split from {subject}, with {split_size:,} members.",
        "growth": "{subject} grew from {before:,} to {after:,} members.",
        "shrinkage": "{subject} shrank from {before:,} to {after:,} members.",
        "resurgence": "{subject} came back, with {after:,} members.",
    }[event.kind].format(
        subject=subject,
        others=join_with_and(format_community(community, labels) for community in other_ids),
        before=before,
        after=after,
        split_size=sum(event.after.get(community, 0) for community in other_ids),
    )


def join_with_and(items: Iterable[str]) -> str:
    """Join `items` in the form "a, b and c"."""
    *leading, last = [*items] or [""]
    return f"{', '.join(leading)} and {last}" if leading else last
