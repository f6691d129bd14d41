import pytest

from anabranch.errors import AnabranchError
from anabranch.jobs.plan import Phase, Plan

UNVERSIONED_PLAN = {
    "draft": 3,
    "new_version": True,
    "revision": 7,
    "last_batch": 5,
    "retracted_batches": [2],
    "recompute_from": None,
    "first_step": 10,
    "last_step": 19,
    "open_step": 18,
    "from_step": 16,
    "record_from": 10,
    "phases": ["forward", "backward", "match", "record", "publish"],
    "reason": "batch 5 added",
}


def test_plan_without_a_version_is_read_as_version_1():
    plan = Plan.from_json(UNVERSIONED_PLAN)
    assert (plan.draft_version, plan.creates_version, plan.detect_from) == (3, True, 16)
    assert plan.phases[0] is Phase.FORWARD
    assert plan.to_json() == UNVERSIONED_PLAN | {"from_feed": False, "version": 1}


def test_json_round_trip_preserves_the_plan():
    plan = Plan.from_json(UNVERSIONED_PLAN | {"from_feed": True})
    assert plan.from_feed
    assert Plan.from_json(plan.to_json()) == plan


def test_unknown_format_version_is_rejected():
    with pytest.raises(AnabranchError, match="format version 2"):
        Plan.from_json(UNVERSIONED_PLAN | {"version": 2})


@pytest.mark.parametrize(
    ("phase", "next_step", "expected"),
    [
        (Phase.FORWARD, 17, 1),
        (Phase.FORWARD, None, 4),
        (Phase.BACKWARD, 16, 4 + 1),
        (Phase.BACKWARD, None, 4 + 8),
        (Phase.MATCH, 13, 4 + 8 + 3),
        (Phase.RECORD, None, 4 + 8 + 10 + 10),
    ],
)
def test_progress_counts_earlier_phases_and_completed_steps(phase, next_step, expected):
    assert Plan.from_json(UNVERSIONED_PLAN).count_completed_steps(phase, next_step) == expected
