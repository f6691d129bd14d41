"""The query that compares window widths by how well their communities predict new edges."""

from typing import Annotated

from anabranch.errors import LimitError
from anabranch.methods import registry
from anabranch.service.queries.networks import NetworkArgument
from anabranch.service.registry import Cost, Table, query
from anabranch.storage.database import Database

MIN_NEW_EDGE_COUNT = 30
MIN_GAIN = 0.02
MAX_WIDTH_COUNT = 20
COLUMNS = ("window", "steps", "steps_tried", "nodes", "communities", "assigned", "new_ties", "lift", "gain")


@query("windows", "data", cost=Cost.COMPUTATION)
def compare_window_widths(
    database: Database,
    network: NetworkArgument,
    *,
    widths: Annotated[str | None, "The widths to try, such as 1d,1w,1mo; by default a range."] = None,
    method: Annotated[str, "The method to try them with."] = registry.DEFAULT_METHOD,
    timezone: Annotated[str, "The time zone of the windows."] = "UTC",
) -> Table:
    """Try a range of window widths, and show where communities best predict the next step's new ties.

    `lift` is how many times more of those ties fall inside a community than chance would put there. `gain` is
    that excess as a share of all new ties between nodes seen in both steps, so it also rewards placing more
    nodes. Nothing is stored.
    """
    from anabranch.service.window_trials import iter_window_trials

    requested_widths = widths.split(",") if widths else []
    if len(requested_widths) > MAX_WIDTH_COUNT:
        raise LimitError(f"Try at most {MAX_WIDTH_COUNT} widths at a time.")
    trials = list(iter_window_trials(database, network, method, requested_widths, timezone))
    candidates = [
        trial for trial in trials if trial.new_edge_count >= MIN_NEW_EDGE_COUNT and trial.gain >= MIN_GAIN
    ]
    # With coarse timestamps, narrower windows give identical snapshots plus empty steps: prefer fewer steps.
    best_width = (
        max(candidates, key=lambda trial: (trial.gain, -trial.step_count)).width if candidates else None
    )
    note = (
        f"Communities predict best with --window {best_width}."
        if best_width
        else "At no width do communities predict clearly better than chance."
    )
    return Table(COLUMNS, trials, [note], {"best": best_width})
