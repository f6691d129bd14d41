"""Incremental updates: versions, stable ids, open steps and pruning."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

from anabranch.errors import AnabranchError, BadInputError, NotFoundError
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.export import export_frame
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.ingestion.networks import retract_batch
from anabranch.service.ingestion.run import run_analysis
from anabranch.storage.schema import steps
from anabranch.tracking.memory import MAX_ABSENCE
from tests.support.networks import (
    DAY,
    FIRST_SECOND,
    build_cliques,
    build_labels,
    build_planted_network,
    execute_operation,
    read_communities,
    read_partitions,
    select_days,
)

A, B, C = build_labels("a", 8), build_labels("b", 6), build_labels("c", 10)
LOUVAIN = AnalysisOptions(window="1d", method="louvain")


def count_rows(database, table):
    with database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def ingest_and_analyze(database, rows, options=LOUVAIN):
    ingest_batch(database, "net", rows)
    return analyze_network(database, "net", options)


def find_community_id(groups, members):
    return next(community for community, nodes in groups.items() if nodes == set(members))


def test_empty_step_is_numbered_and_preserves_ids(database):
    ingest_and_analyze(database, build_cliques(0, A, B) + build_cliques(2, A, B))
    assert read_communities(database, "net") == {step: {1: set(A), 2: set(B)} for step in (0, 2)}
    assert count_rows(database, steps.assignments) == len(A + B)


def test_numeric_times_use_numeric_windows(sqlite):
    rows = [
        {"source": a, "target": b, "time": time}
        for a, b, time in [("a", "b", 0), ("b", "c", 10), ("a", "b", 20)]
    ]
    ingest_and_analyze(sqlite, rows, AnalysisOptions(window="10", method="louvain"))
    assert read_communities(sqlite, "net") == {0: {1: {"a", "b"}}, 1: {1: {"b", "c"}}, 2: {1: {"a", "b"}}}


def test_rows_without_times_form_one_step(sqlite):
    ingest_and_analyze(
        sqlite, [{"source": row["source"], "target": row["target"]} for row in build_cliques(0, A, B)]
    )
    assert read_communities(sqlite, "net") == {0: {1: set(A), 2: set(B)}}


@pytest.mark.parametrize(
    ("overlap", "expected"),
    [
        ({"window": "2d", "every": "1d"}, [A, A + B, B, C]),
        ({"window": "1d", "cumulative": True}, [A, A + B, A + B, A + B + C]),
    ],
)
def test_overlapping_windows_include_earlier_rows(sqlite, overlap, expected):
    ingest_and_analyze(
        sqlite,
        build_cliques(0, A) + build_cliques(1, B) + build_cliques(3, C),
        AnalysisOptions(method="louvain", **overlap),
    )
    assert [set().union(*groups.values()) for groups in read_communities(sqlite, "net").values()] == list(
        map(set, expected)
    )


def test_equivalent_settings_create_no_job(database):
    ingest_and_analyze(database, build_cliques(0, A, B))
    assert analyze_network(database, "net", AnalysisOptions(window="24h", method="louvain")).job is None


def test_other_settings_create_a_separate_analysis(database):
    first = ingest_and_analyze(database, build_cliques(0, A, B))
    second = analyze_network(database, "net", AnalysisOptions(method="louvain", parameters={"resolution": 2}))
    assert (first.analysis.name, second.analysis.name) == ("louvain-1d", "louvain-1d-2")
    assert analyze_network(database, "net").analysis.id == first.analysis.id
    with pytest.raises(BadInputError, match="never change"):
        analyze_network(database, "net", LOUVAIN, analysis="louvain-1d")


def test_late_data_recomputes_only_its_step_and_later_ones(database):
    ingest_and_analyze(database, [row for day in range(6) for row in build_cliques(day, A, B)])
    before = read_partitions(database, "net")
    ingest_and_analyze(database, build_cliques(4, C))
    assert (count_rows(database, steps.results), count_rows(database, steps.snapshots)) == (6 + 2, 6 + 1)
    assert read_partitions(database, "net", version=1) == before
    latest = execute_operation(database, "versions", network="net").to_records()[-1]
    assert (latest["reason"], latest["from_step"], latest["batches"]) == ("batch 2 added", 4, "1-2")
    assert [row[:1] + row[2:] for row in execute_operation(database, "diff", network="net").rows] == [
        (4, 10, 0, 0, [3], [])
    ]
    assert {row[2:4] for row in execute_operation(database, "diff", network="net", nodes=True).rows} == {
        (node, "added") for node in C
    }


def test_id_survives_a_backfill_with_complete_member_turnover(database):
    labels = build_labels("x", 40)
    history = [build_cliques(day, labels[2 * day : 2 * day + 10], B) for day in range(12)]
    ingest_and_analyze(database, history[10] + history[11] + build_cliques(11, C))
    before = read_communities(database, "net")
    ingest_and_analyze(
        database, [row for rows in history[:10] for row in rows] + build_cliques(0, build_labels("early", 20))
    )
    after = read_communities(database, "net")
    assert (after[10], after[11]) == (before[0], before[1])
    assert find_community_id(after[0], labels[:10]) == find_community_id(before[0], labels[20:30])
    assert find_community_id(after[0], build_labels("early", 20)) == 4


@pytest.mark.parametrize("hindsight", [False, True])
def test_recomputing_changes_no_id(sqlite, hindsight):
    ingest_and_analyze(sqlite, build_planted_network(10), AnalysisOptions(window="1d", hindsight=hindsight))
    before = export_frame(sqlite, "net")
    assert analyze_network(sqlite, "net", recompute_from="2024-01-04").analysis.version == 2
    assert analyze_network(sqlite, "net", recompute=True).analysis.version == 3
    assert export_frame(sqlite, "net", version=2).equals(before)
    assert export_frame(sqlite, "net").equals(before)


def test_id_of_a_retracted_community_is_not_reused(sqlite):
    ingest_and_analyze(sqlite, build_cliques(0, A))
    ingest_and_analyze(sqlite, build_cliques(1, B))
    retract_batch(sqlite, "net", 2)
    analyze_network(sqlite, "net")
    assert read_communities(sqlite, "net") == {0: {1: set(A)}}
    ingest_and_analyze(sqlite, build_cliques(1, C))
    assert read_communities(sqlite, "net")[1] == {3: set(C)}
    assert execute_operation(sqlite, "versions", network="net").to_records()[-1]["batches"] == "1, 3"


def test_retracting_everything_leaves_a_version_with_no_steps(sqlite):
    ingest_and_analyze(sqlite, build_cliques(0, A))
    retract_batch(sqlite, "net", 1)
    assert analyze_network(sqlite, "net").analysis.version == 2
    assert read_communities(sqlite, "net") == {}
    ingest_and_analyze(sqlite, build_cliques(-5, B))
    assert read_communities(sqlite, "net") == {0: {2: set(B)}}


def test_community_keeps_its_id_after_eviction_from_tracker_memory(sqlite):
    last = MAX_ABSENCE + 4
    ingest_and_analyze(
        sqlite,
        build_cliques(0, A, C)
        + [row for day in range(1, last) for row in build_cliques(day, B)]
        + build_cliques(last, A, B + C[:1]),
    )
    assert read_communities(sqlite, "net")[last] == {2: set(A), 3: {*B, "c0"}}
    with sqlite.read() as connection:
        intervals = connection.exec_driver_sql(
            "SELECT community, from_step, to_step FROM spells WHERE node = 'c0'"
        )
        assert sorted(map(tuple, intervals)) == [(1, 0, last - 1), (3, last, None)]


def test_open_step_is_provisional_until_its_window_closes(database, monkeypatch):
    tomorrow = int(time.time() - FIRST_SECOND) // DAY + 1
    ingest_and_analyze(database, build_cliques(tomorrow - 3, A) + build_cliques(tomorrow, A, B))
    assert ingest_and_analyze(database, build_cliques(tomorrow, C)).analysis.version == 1
    expected = {1: set(A), 2: set(B), 3: set(C)}
    assert read_communities(database, "net")[3] == expected
    assert list(read_communities(database, "net", version=1)) == [0]
    assert count_rows(database, steps.results) == 2

    class FutureDatetime(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=3)

    monkeypatch.setattr("anabranch.storage.schema.columns.datetime", FutureDatetime)
    assert analyze_network(database, "net").analysis.version == 2
    assert read_communities(database, "net", version=2)[3] == expected
    assert (
        execute_operation(database, "versions", network="net").to_records()[-1]["reason"] == "a window closed"
    )


def test_as_of_selects_the_version_at_that_time(sqlite):
    ingest_and_analyze(sqlite, build_cliques(0, A))
    timestamp = datetime.now(UTC).isoformat()
    ingest_and_analyze(sqlite, build_cliques(0, B))
    assert read_communities(sqlite, "net", as_of=timestamp) == {0: {1: set(A)}}


def test_prune_deletes_rows_that_no_retained_version_uses(database):
    rows = build_planted_network(8)
    expected = {}
    for version, day in enumerate([7, 5, 6, 2, 4], 1):
        ingest_and_analyze(database, select_days(rows, day, day))
        expected[version] = read_partitions(database, "net")
    execute_operation(database, "pin", network="net", version=2)
    with pytest.raises(BadInputError):
        execute_operation(database, "prune", network="net")
    assert execute_operation(database, "prune", network="net", before="2020").rows == []
    assert [row[0] for row in execute_operation(database, "prune", network="net", keep=1).rows] == [1, 3, 4]
    assert {version: read_partitions(database, "net", version=version) for version in (2, 5)} == {
        version: expected[version] for version in (2, 5)
    }
    assert count_rows(database, steps.results) == 2 + 5
    with pytest.raises(NotFoundError):
        read_partitions(database, "net", version=3)
    assert ingest_and_analyze(database, select_days(rows, 3, 3)).analysis.version == 6


def test_forget_removes_a_node_from_every_version(database):
    group = [*A, "Wilhelmina"]
    rows = build_cliques(0, group, B) + build_cliques(1, group, B)
    ingest_and_analyze(database, rows)
    execute_operation(database, "forget", network="net", node="Wilhelmina")
    assert read_communities(database, "net") == {step: {1: set(A), 2: set(B)} for step in (0, 1)}
    assert read_communities(database, "net", version=1)[0][1] == {*A, None}
    assert export_frame(database, "net", "edges", version=1).height == 2 * len(build_cliques(0, A, B))
    ingest_and_analyze(database, rows + build_cliques(2, group))
    assert read_communities(database, "net")[2] == {1: set(A)}
    if database.is_sqlite:
        path = Path(str(database))
        assert not any(b"Wilhelmina" in file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    with pytest.raises(NotFoundError):
        execute_operation(database, "forget", network="net", node="Wilhelm")


def test_windows_selects_the_width_at_which_communities_persist(sqlite):
    # The partition changes every third day, so longer windows mix communities.
    periods = [
        build_planted_network(3, seed=period).with_columns(pl.col("time") + 3 * period * DAY)
        for period in range(4)
    ]
    ingest_batch(sqlite, "net", pl.concat(periods))
    result = execute_operation(sqlite, "windows", network="net", widths="1d,1w")
    assert result.facts["best"] == "1d"
    assert result.to_records()[0]["lift"] > 1.5
    ingest_batch(sqlite, "dated", pl.concat(periods).with_columns(pl.col("time") // DAY * DAY))
    assert execute_operation(sqlite, "windows", network="dated", widths="1h,1d,8h").facts["best"] == "1d"


@pytest.mark.parametrize(("window", "cause"), [("1s", "would number 172,801"), ("10", "needs a unit")])
def test_run_with_an_invalid_window_stores_nothing(sqlite, window, cause):
    with pytest.raises(AnabranchError, match=cause):
        run_analysis(
            sqlite,
            build_cliques(0, A) + build_cliques(2, A),
            analysis_options=AnalysisOptions(window=window),
            network="net",
        )
    assert execute_operation(sqlite, "networks").rows == []
