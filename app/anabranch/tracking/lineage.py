"""Ancestors and descendants of a community in the graph of merges and splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from anabranch.tracking.events import Event


class Relative(NamedTuple):
    relation: str  # ancestor or descendant
    generation: int
    community: int
    step: int
    kind: str
    via: int


def find_relatives(events: Sequence[Event], community: int) -> list[Relative]:
    """Return the ancestors, then the descendants, of `community`, by shortest time-respecting paths."""
    parents, children = defaultdict(list), defaultdict(list)
    for event in events:
        for parent in event.before:
            for child in event.after.keys() - {parent}:
                parents[child].append((parent, event))
                children[parent].append((child, event))
    ancestors = _traverse_lineage("ancestor", parents, community, -1)
    return [*ancestors, *_traverse_lineage("descendant", children, community, 1)]


def _traverse_lineage(
    relation: str, edges: dict[int, list[tuple[int, Event]]], start: int, direction: int
) -> Iterator[Relative]:
    """Search breadth-first from `start`, along paths on which `direction * step` strictly increases."""
    earliest_arrival = {start: -inf}
    frontier, generation = dict(earliest_arrival), 0
    while frontier:
        next_frontier: dict[int, float] = {}
        generation += 1
        for via, arrival in frontier.items():
            outgoing = sorted(edges.get(via, ()), key=lambda edge: (direction * edge[1].step, edge[0]))
            for neighbor, event in outgoing:
                if arrival < (time := direction * event.step) < earliest_arrival.get(neighbor, inf):
                    if neighbor not in earliest_arrival:
                        yield Relative(relation, generation, neighbor, event.step, event.kind, via)
                    earliest_arrival[neighbor] = next_frontier[neighbor] = time
        frontier = next_frontier
