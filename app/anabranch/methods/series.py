"""Run a method over a sequence of snapshots in memory, without a database."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from anabranch.methods.contract import Method, Record, Result, Step
from anabranch.snapshots.graph import Snapshot


def detect_series[Parameters](
    method: Method[Parameters],
    snapshots: Sequence[Snapshot],
    parameters: Parameters,
    *,
    hindsight: bool = False,
    seed: int = 0,
) -> list[Result]:
    """Return one result for each of the consecutive, non-empty `snapshots`.

    Step i uses the seed `seed + i`. With `hindsight`, the method's backward pass, if any, revises the
    results.
    """
    steps: list[Step] = []
    results: list[Result] = []
    for index, snapshot in enumerate(snapshots):
        previous = results[-1].state if results else None
        steps.append(Step(snapshot, seed + index, previous, earlier=partial(reversed, snapshots[:index])))
        results.append(method.detect(steps[-1], parameters))
    if hindsight and method.revise:
        later_state: Record | None = None
        for index, forward in reversed(list(enumerate(results))):
            revised = method.revise(steps[index], forward.state, later_state, parameters)
            later_state = revised.state
            figures = {**forward.figures, **revised.figures}
            results[index] = replace(forward, memberships=revised.memberships, figures=figures)
    return results
