"""In-memory tracking and event detection over a series of steps, without a database."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from anabranch.methods.contract import Memberships
from anabranch.tracking.events import Event, LifecycleState, detect_events
from anabranch.tracking.flows import compute_moves_and_flows
from anabranch.tracking.frames import CONTEXT_STEPS, Frame, find_baseline_index, iter_step_contexts
from anabranch.tracking.memory import Memory
from anabranch.tracking.tracker import track_step


class TrackedSeries(NamedTuple):
    frames: list[Frame]
    events: list[Event]


def track_series(
    steps: Iterable[tuple[int, np.ndarray, Memberships]], lasting_labels: bool = False
) -> TrackedSeries:
    """Track communities through `steps`: (step number, node ids, memberships) for each non-empty step."""
    memory, next_id, previous_nodes = Memory.create_empty(), 1, np.empty(0, np.int32)
    frames, flows, step_sizes = [], {}, []
    for step, nodes, memberships in steps:
        tracked = track_step(memory, nodes, memberships, next_id, lasting_labels=lasting_labels)
        flows[step] = compute_moves_and_flows(memory, tracked.membership_table, previous_nodes)[1]
        frames.append(Frame(step, tracked.membership_table))
        step_sizes.append((len(nodes), len(np.unique(memberships.node))))
        memory, next_id, previous_nodes = tracked.memory, tracked.next_id, nodes
    if not frames:
        return TrackedSeries([], [])
    observed = frames[find_baseline_index(step_sizes[:CONTEXT_STEPS]) :]
    contexts, state = iter_step_contexts(observed, observed[0].step), LifecycleState(set(observed[0].sizes))
    return TrackedSeries(frames, list(detect_events(contexts, state, flows.__getitem__)))
