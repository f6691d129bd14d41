"""The label cache of a feed must never return a stale node id."""

import sqlite3
from contextlib import closing

import numpy as np

from anabranch.service.erasure.forget import forget_node
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage import networks
from anabranch.storage.database import open_database
from anabranch.storage.interactions import nodes, range_scans


def send_pairs(database, *pairs, time=1):
    return ingest_batch(
        database, "net", [{"source": a, "target": b, "time": time} for a, b in pairs], feed=True
    )


def read_pairs(database):
    with database.read() as connection:
        network = networks.get_network(connection, "net").id
        rows, labels = (
            range_scans.read_interactions(connection, network),
            nodes.list_labels(connection, network),
        )
    return sorted((labels[a], labels[b]) for a, b in zip(rows.source, rows.target, strict=True))


def test_two_servers_with_small_caches_agree_on_ids(database, url, set_tuning):
    set_tuning(max_cached_labels=30, read_ahead_factor=1)
    rng, sent = np.random.default_rng(0), []
    with open_database(url) as other:
        for batch in range(16):
            pairs = [(f"a{a}", f"a{b}") for a, b in rng.integers(4 * batch + 4, size=(5, 2))]
            send_pairs(other if batch % 3 == 0 else database, *pairs)
            sent += pairs
    assert read_pairs(database) == sorted(sent)


def test_node_forgotten_by_another_process_is_rejected(database, url):
    for _ in range(2):
        send_pairs(database, ("ann", "bob"), ("bob", "cy"))
    with open_database(url) as other:
        forget_node(other, "net", "ann")
    assert send_pairs(database, ("ann", "cy"), ("cy", "bob")).added == 1
    assert read_pairs(database) == [("bob", "cy"), ("bob", "cy"), ("cy", "bob")]


def test_cache_survives_a_backup_restore_under_a_running_server(sqlite, tmp_path):
    def copy_database(source, target):
        with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
            reader.backup(writer)

    send_pairs(sqlite, ("a", "b"))
    copy_database(str(sqlite), tmp_path / "backup.db")
    for _ in range(2):
        send_pairs(sqlite, ("c", "d"))
    copy_database(tmp_path / "backup.db", str(sqlite))
    with open_database(str(sqlite)) as other:
        send_pairs(other, ("x", "y"))
    send_pairs(sqlite, ("c", "d"))
    assert read_pairs(sqlite) == [("a", "b"), ("c", "d"), ("x", "y")]
