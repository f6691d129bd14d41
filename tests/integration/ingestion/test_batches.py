"""Ingestion, deduplication and retraction of batches, and node attributes."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from anabranch.errors import BadInputError, ConflictError, NotFoundError
from anabranch.readers.options import ReadOptions
from anabranch.service.catalog import load_operations
from anabranch.service.erasure.forget import forget_node
from anabranch.service.ingestion.attributes import add_attributes, list_attributes
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.ingestion.networks import list_batches, list_networks, retract_batch
from anabranch.service.ingestion.replacement import ingest_for_run
from anabranch.storage import networks
from anabranch.storage.interactions import attributes, nodes, range_scans
from tests.support.readers import TICKS, build_upload


def read_interaction_counts(database, name="net"):
    with database.read() as connection:
        network = networks.get_network(connection, name).id
        labels = nodes.list_labels(connection, network)
        result = range_scans.read_interactions(connection, network)
    weights = np.ones(len(result.time)) if result.weight is None else result.weight
    return Counter(
        (labels[source], labels[target], time // TICKS, weight)
        for source, target, time, weight in zip(*result[:3], weights, strict=True)
    )


def build_records(rows):
    return [dict(zip(("source", "target", "time", "weight", "id"), row, strict=False)) for row in rows]


def replay_history(history):
    """Return the expected interactions: an oracle of the deduplication rules that uses only counters."""
    total, ids = Counter(), set()
    for mode, files in history:
        if mode == "feed":
            for *row, name in files[0]:
                total[tuple(row)] += name is None or name not in ids
                ids.add(name)
            continue
        by_content = Counter()
        for rows in files:
            by_content = by_content + Counter(rows) if mode == "append" else by_content | Counter(rows)
        total = total + by_content if mode == "append" else total | by_content
    return +total


@pytest.mark.parametrize("seed", range(4))
def test_any_history_equals_a_replay_of_its_live_batches(database, seed, set_tuning):
    set_tuning(chunk_rows=7, chunks_per_merge=3, merge_tier_rows=(3, 6), sorted_run_rows=4, merge_rows=4)
    rng, live_batches = random.Random(seed), {}

    def generate_rows():
        return [
            ("a", rng.choice("bc"), rng.randrange(4), rng.choice([1, 1, 2]))
            for _ in range(rng.randint(1, 14))
        ]

    for _ in range(22):
        if len(live_batches) > 2 and rng.random() < 0.35:
            retract_batch(database, "net", number := rng.choice(list(live_batches)))
            del live_batches[number]
        else:
            mode = rng.choice(["file", "file", "file", "append", "feed"])
            if mode == "feed":  # An id always identifies the same interaction.
                files = [
                    [("x", "y", time, 1, rng.choice([None, f"m{time}"])) for _, _, time, _ in generate_rows()]
                ]
                sources = build_records(files[0])
            else:
                files = [generate_rows() for _ in range(rng.randint(1, 2))]
                sources = [
                    build_upload(
                        "from,to,time,weight\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows)
                    )
                    for rows in files
                ]
            result = ingest_batch(database, "net", sources, append=mode != "file", feed=mode == "feed")
            assert result.added + result.repeats == sum(map(len, files))
            live_batches[result.batch] = (mode, files)
        assert read_interaction_counts(database) == replay_history(live_batches.values())
    counts = [batch["interactions"] for batch in list_batches(database, "net") if not batch["retracted"]]
    assert (
        sum(counts) == list_networks(database)[0]["interactions"] == read_interaction_counts(database).total()
    )


def test_duplicates_count_within_a_file_but_not_across_batches(database):
    text = "source,target,time,weight\na,b,1,2\na,b,1,3\n"
    ingest_batch(database, "net", build_upload(text))
    repeated = ingest_batch(database, "net", build_upload(text))
    assert (repeated.added, repeated.repeats, repeated.changed) == (0, 2, None)
    assert sum(row[3] * count for row, count in read_interaction_counts(database).items()) == 5
    assert retract_batch(database, "net", 1).kept == 2


def test_retracting_a_retracted_or_missing_batch_is_an_error(database):
    for _ in range(2):
        ingest_batch(database, "net", build_upload("source,target,time\na,b,1\n"))
    retract_batch(database, "net", 1)
    with pytest.raises(BadInputError, match="already"):
        retract_batch(database, "net", 1)
    with pytest.raises(NotFoundError):
        retract_batch(database, "net", 10**12)


def test_bad_row_in_one_file_stores_no_file(database):
    with pytest.raises(BadInputError):
        ingest_batch(
            database,
            "net",
            [build_upload("from,to,weight\na,b,1\n"), build_upload("from,to,weight\na,b,-2\n")],
        )
    assert list_networks(database) == []


def test_batch_with_incompatible_times_stores_nothing(database):
    ingest_batch(database, "net", build_upload("a,b,2024-01-01\n"))
    for text, cause in [
        ("from,to,time\na,c,5\n", "one kind of time"),
        ("a,c\n", "no time"),
        ("a,c,1970-01-01\n", "lies far"),
    ]:
        with pytest.raises(BadInputError, match=cause):
            ingest_batch(database, "net", build_upload(text))
    assert [(row["batches"], row["nodes"]) for row in list_networks(database)] == [(1, 2)]


def test_concurrent_requests_with_one_key_store_one_batch(database):
    rows = [("a", "b", 1), ("b", "a", 2)]
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(
                lambda order: ingest_batch(
                    database, "net", build_records(rows[::order]), feed=True, request_key="k"
                ),
                [1, -1] * 2,
            )
        )
    assert sorted((result.batch, result.added, result.replayed) for result in results) == [
        (1, 2, False),
        *[(1, 2, True)] * 3,
    ]
    with pytest.raises(ConflictError):
        ingest_batch(
            database, "net", build_records([("b", "a", 1), ("a", "b", 2)]), feed=True, request_key="k"
        )
    assert read_interaction_counts(database).total() == 2


def test_range_scans_filter_by_time_kind_and_batch(database, set_tuning):
    set_tuning(chunks_per_merge=3)
    rng, all_rows = random.Random(1), []
    for batch in range(1, 9):
        rows = [(batch, rng.randrange(100), rng.choice(["call", "text", None])) for _ in range(5)]
        ingest_batch(
            database,
            "net",
            [{"source": "a", "target": "b", "time": time, "kind": kind} for _, time, kind in rows],
            feed=True,
        )
        all_rows += rows
    with database.read() as connection:
        network = networks.get_network(connection, "net").id
        for _ in range(40):
            start, kinds, last_batch = (
                rng.randrange(105),
                rng.choice([(), ("call",), ("fax",)]),
                rng.choice([None, 1, 4]),
            )
            times = sorted(
                time * TICKS
                for batch, time, kind in all_rows
                if batch <= (last_batch or 9) and (not kinds or kind in kinds)
            )
            start, end = start * TICKS, (start + 20) * TICKS
            result = range_scans.read_interactions(connection, network, start, end, kinds, last_batch)
            assert sorted(result.time) == [time for time in times if start <= time < end]
            assert range_scans.find_next_time(connection, network, start, kinds, last_batch) == next(
                (time for time in times if time >= start), None
            )
            assert range_scans.find_time_span(connection, network, kinds, last_batch) == (
                (times[0], times[-1]) if times else None
            )


def test_node_order_depends_only_on_labels(database):
    rows = [(f"n{number}", f"é{number}", 1) for number in range(800)]
    ingest_batch(database, "one", build_records(rows))
    for part in (rows[500:], rows[:500]):
        ingest_batch(database, "two", build_records(part))
    orders = []
    with database.read() as connection:
        for network in networks.list_networks(connection):
            keys = nodes.read_sort_keys(connection, network.id, np.arange(network.node_count))
            assert (
                nodes.read_sort_keys(connection, network.id, np.array([1500, 1100])).tolist()
                == keys[[1500, 1100]].tolist()
            )
            orders.append(nodes.list_labels(connection, network.id, keys.argsort()))
    assert orders[0] == orders[1]
    assert len(set(orders[0])) == 1600


def test_forgotten_node_is_skipped_in_later_batches(database):
    text = "from,to,time\nann,bob,1\nbob,cy,2\ncy,ann,3\n"
    for _ in range(2):
        ingest_batch(database, "net", build_upload(text))
    forget_node(database, "net", "ann")
    retract_batch(database, "net", 1)
    assert "Left out 2 rows" in ingest_batch(database, "net", build_upload(text)).understood.notes[-1]
    assert read_interaction_counts(database) == {("bob", "cy", 2, 1): 1}


def test_run_network_contains_exactly_its_input(database, tmp_path):
    path, other = tmp_path / "calls.csv", tmp_path / "more" / "calls.csv"
    other.parent.mkdir()
    for file in (path, other):
        file.write_text("from,to,time\na,b,1\na,c,2\n")
    assert [ingest_for_run(database, path).replayed for _ in range(2)] == [False, True]
    path.write_text("from,to,time\na,b,1\na,d,2\n")
    assert ingest_for_run(database, path).batch == 2
    assert set(read_interaction_counts(database, "calls")) == {("a", "b", 1, 1), ("a", "d", 2, 1)}
    ingest_for_run(database, path, ReadOptions(source="to", target="from"))
    assert set(read_interaction_counts(database, "calls")) == {("b", "a", 1, 1), ("d", "a", 2, 1)}
    assert ingest_for_run(database, other).network == "calls-2"
    ingest_batch(database, "calls", other)
    assert ingest_for_run(database, path).network == "calls-3"
    with pytest.raises(ConflictError, match="--replace"):
        ingest_for_run(database, path, network="calls")
    assert read_interaction_counts(database, "calls").total() == 4


def get_attribute_scope(connection):
    network = networks.get_network(connection, "net")
    return attributes.AttributeScope(connection, network.id, network.revision, network.time_kind)


def test_static_and_time_varying_attributes_are_stored(database):
    def read_values(name, time=None):
        with database.read() as connection:
            network = networks.get_network(connection, "net").id
            result = attributes.get_values(get_attribute_scope(connection), name, time and time * TICKS)
            return dict(
                zip(nodes.list_labels(connection, network, result["node_id"]), result["value"], strict=True)
            )

    ingest_batch(database, "net", build_upload("from,to,time\n007,bob,1\n"))
    assert (
        add_attributes(database, "net", build_upload("id;class;year\n007;5B;2\nbob;;3\ncy;1A;3\n")).new_nodes
        == 1
    )
    add_attributes(
        database, "net", build_upload("node,time,team\n007,1,red\n007,5,blue\nbob,3,red\nbob,7,\n")
    )
    add_attributes(database, "net", build_upload("007\t6A\n"), names=["class"])
    assert read_values("class") == {"007": "6A", "cy": "1A"}
    assert [read_values("team", time) for time in (2, 5, 7)] == [
        {"007": "red"},
        {"007": "blue", "bob": "red"},
        {"007": "blue"},
    ]
    assert [(row["attribute"], row["changes"]) for row in list_attributes(database, "net")] == [
        ("class", False),
        ("team", True),
        ("year", False),
    ]
    for text, cause in [("node,team\nbob,a\nbob,b\n", "line 3"), ("node,team\nnobody,a\n", "--node")]:
        with pytest.raises(BadInputError, match=cause):
            add_attributes(database, "net", build_upload(text))
    with database.write() as connection:
        network = networks.get_network(connection, "net").id
        node_id = nodes.find_node_id(connection, network, "007")
        assert attributes.get_node_values(get_attribute_scope(connection), node_id, 2 * TICKS) == {
            "class": "6A",
            "team": "red",
            "year": "2",
        }
        attributes.erase_nodes(connection, network, [node_id])
    assert read_values("class") == {"cy": "1A"}


def test_batches_are_listed_and_retracted_through_the_registry(database):
    operations = load_operations()
    for day in (1, 2, 3):
        ingest_batch(database, "net", build_upload(f"a,b,2024-01-0{day}\n"))
    assert operations["retract"].execute(database, network="net", batch="1").rows == [(1, 1, 0)]
    page = operations["batches"].execute(database, network="net", limit=2).to_json()
    assert [bool(row["retracted"]) for row in page["rows"]] == [True, False]
    assert page["next_offset"] == 2
    (network,) = operations["networks"].execute(database).to_records()
    assert (network["interactions"], network["first"]) == (2, "2024-01-02T00:00:00Z")
