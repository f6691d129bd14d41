"""One row with a wrong time must not corrupt a feed's results."""

import time
import tracemalloc

import pytest

import anabranch
from anabranch.errors import AnabranchError, BadInputError
from anabranch.service.catalog import load_operations
from anabranch.service.figures import FIGURES
from tests.support.networks import DAY, FIRST_SECOND, build_cliques, build_days, build_labels

GROUPS = build_labels("a", 6), build_labels("b", 6)
TODAY = int(time.time() - FIRST_SECOND) // DAY


def build_row(timestamp):
    return [{"source": "x", "target": "y", "time": timestamp}]


def build_steps(step_numbers):
    return [row | {"time": step} for step in step_numbers for row in build_cliques(0, *GROUPS)]


def start_feed(db, rows, window, method="louvain"):
    db.ingest("net", rows)
    db.analyze("net", window, method=method)


@pytest.mark.parametrize(
    ("first_day", "outlier_day"), [(TODAY - 12, TODAY + 300), (0, TODAY + 300), (0, -3652)], ids=str
)
@pytest.mark.parametrize("in_one_batch", [False, True])
def test_outlying_date_is_rejected(sqlite, first_day, outlier_day, in_one_batch):
    db, rows = anabranch.Client(sqlite), build_days(range(first_day, first_day + 10), *GROUPS)
    if not in_one_batch:
        db.ingest("net", rows)
    with pytest.raises(BadInputError, match=r"row \d+: the time .* lies far"):
        db.ingest("net", rows * in_one_batch + build_row(FIRST_SECOND + outlier_day * DAY))


def test_monthly_data_may_continue_into_the_future(sqlite):
    rows = build_days(range(TODAY - 900, TODAY + 70, 31), *GROUPS)
    assert anabranch.Client(sqlite).ingest("net", rows).added == len(rows)


@pytest.mark.parametrize(
    ("first_day", "outlier_day"), [(TODAY - 12, TODAY + 300), (0, 300)], ids=["future", "past"]
)
def test_accepted_late_outlier_is_not_the_default_step(db, first_day, outlier_day):
    start_feed(db, build_days(range(first_day, first_day + 10), *GROUPS), "1d")
    db.ingest("net", build_row(FIRST_SECOND + outlier_day * DAY), keep_far_times=True)
    db.analyze("net")
    for version in (None, 2):
        communities = db.communities("net", version=version)
        assert (communities.facts["step"], communities["size"].to_list()) == (9, [6, 6])
    assert db.flows("net").facts == {"from_step": 8, "to_step": 9}


@pytest.mark.parametrize("method", ["dirichlet", "louvain"])
def test_accepted_early_outlier_makes_no_births(db, method):
    start_feed(db, build_days(range(10), *GROUPS), "1d", method)
    db.ingest("net", build_row(FIRST_SECOND - 3652 * DAY), keep_far_times=True)
    db.analyze("net")
    assert db.events("net").is_empty()
    db.ingest("net", build_days(range(10, 14), *GROUPS, build_labels("c", 6)))
    db.analyze("net")
    assert db.events("net").select("step", "kind").rows() == [(3662, "birth")]


@pytest.mark.parametrize("window", ["1h", "1d"])
def test_first_batch_from_1970_does_not_make_real_rows_outliers(db, window):
    start_feed(db, build_row("1970-01-01T00:00:00Z"), window)
    assert [
        db.ingest("net", build_cliques(day, *GROUPS, build_labels("c", 20))).added for day in range(2)
    ] == [220, 220]


@pytest.mark.parametrize("outlier", [49_900_000, 150_000, -150_000])
def test_number_beyond_the_step_limit_is_a_bad_row(db, outlier):
    start_feed(db, build_steps(range(9)), 1)
    with pytest.raises(BadInputError, match=r"row 31: .* limit of 100,000 steps"):
        db.ingest("net", build_steps([9]) + build_row(outlier))
    assert db.ingest("net", build_steps([9]) + build_row(outlier), skip_bad_rows=True).added == 30


def test_far_number_is_rejected_before_there_is_an_analysis(db):
    db.ingest("net", build_steps(range(9)))
    with pytest.raises(BadInputError, match="49900000 lies far"):
        db.ingest("net", build_row(49_900_000))


def test_update_beyond_the_step_limit_fails_and_keeps_the_old_version(db):
    start_feed(db, build_steps(range(9)), 1)
    db.ingest("net", build_row(49_900_000), keep_far_times=True)
    with pytest.raises(AnabranchError, match=r"49,900,001, and the limit is 100,000.*retract"):
        db.analyze("net")
    assert len(db.timeline("net")) == 9
    db.retract("net", 2)
    db.analyze("net")
    assert db.analyses("net")["state"].to_list() == ["up to date"]
    assert len(db.timeline("net")) == 9


def test_feed_may_exceed_the_step_limit_gradually(db):
    start_feed(db, build_steps([0, 99_999]), 1)
    db.ingest("net", build_steps([100_500]))
    assert db.analyze("net").version == 2


def test_experiment_with_short_windows_does_not_limit_the_feed(db):
    start_feed(db, build_days(range(2), *GROUPS), "1d")
    db.analyze("net", "1s", method="louvain")
    assert db.ingest("net", build_cliques(2, *GROUPS)).added == 30


def test_nearly_empty_numeric_window_is_not_the_default_step(db):
    start_feed(db, build_steps(range(9)) + build_steps([9])[:1], 1)
    communities = db.communities("net")
    assert (communities.facts["step"], communities.facts["provisional"]) == (8, False)
    assert "The last step is 9, but it is nearly empty" in communities.notes[-1]
    assert len(db.members("net", db.where("net", "a0")["community"][0])) == 6
    assert db.timeline("net")["provisional"].to_list() == [False] * 9 + [True]
    assert "Step 9 is still open" in db.where("net", "a0", step=-1).notes[-1]


def test_last_step_of_a_run_is_complete(db):
    db.run(build_steps(range(9)) + build_steps([9])[:1], 1, network="net", method="louvain")
    assert (db.communities("net").facts["step"], db.timeline("net")["provisional"].any()) == (9, False)


def test_no_query_allocates_memory_for_empty_steps(sqlite, set_tuning, tmp_path):
    set_tuning(max_steps=10**8)  # As in a database from before the limit.
    db = anabranch.Client(sqlite)
    db.run(build_steps([*range(9), 49_900_000]), 1, network="net", method="fast-greedy", keep_far_times=True)
    values = {"network": "net", "node": "a0", "other": "a1", "community": 1}
    skipped = {"makeup", "compare", "diff", "cut", "levels", "job", "windows"}  # These need more arguments.

    def run_every_query():
        for name, query in (
            load_operations() | {f"figure {name}": figure for name, figure in FIGURES.items()}
        ).items():
            if not query.writes and name not in skipped:
                required = {
                    argument.name: values[argument.name] for argument in query.arguments if argument.required
                }
                query.execute(sqlite, **required)
        db.report("net", tmp_path / "report.html")

    run_every_query()  # Imports and compiles.
    tracemalloc.start()
    run_every_query()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 10_000_000
    timeline = db.timeline("net")
    assert timeline["step"].to_list() == [*range(10), 49_899_999, 49_900_000]
    assert timeline.notes == ["Left out 49,899,989 empty steps."]
    assert db.timeline("net", offset=10, limit=1)["step"].to_list() == [49_899_999]
