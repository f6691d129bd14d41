"""`forget` erases a label completely, or raises an error and can be resumed."""

import subprocess
import sys
import threading
import unicodedata
from pathlib import Path

import polars as pl
import pytest

import anabranch
from anabranch.jobs import maintenance
from anabranch.storage.purging import PurgeIncompleteError
from anabranch.tuning import Tuning, bind_tuning
from tests.support.networks import build_cliques, build_labels
from tests.support.readers import build_upload
from tests.support.servers import wait_until
from tests.support.storage_bytes import collect_statistics, contains_text

NAME, OTHER_LABELS = "Wilhelmina", build_labels("a", 5)


def create_network(db, *labels, network="net"):
    db.ingest(network, build_cliques(0, [*labels, *OTHER_LABELS]))
    db.analyze(network, "1d", method="louvain")


def load_attribute(db, name, values):
    db.attributes("net", pl.DataFrame({"node": OTHER_LABELS[: len(values)], name: values}))


def get_values(db, name, count, **selection):
    return [db.where("net", node, **selection).facts["attributes"][name] for node in OTHER_LABELS[:count]]


def test_label_is_erased_from_values_names_statistics_and_files(db):
    create_network(db, NAME, f"{NAME[:-1]}o")
    db.ingest("net", build_upload("from,to,time\na0,a1,2024-01-02\n", f"mail_{NAME}.csv"))
    load_attribute(db, "manager", [NAME, f"a1; {NAME}", f"reports to {NAME}.", "a0"])
    load_attribute(db, "manager", ["a2"])
    db.name("net", 1, f"{NAME}'s team")
    collect_statistics(db.database)
    assert contains_text(db.database, NAME)
    notes = db.forget("net", NAME).notes
    assert not contains_text(db.database, NAME)
    assert get_values(db, "manager", 4, version=2) == [
        "(forgotten)",
        "a1; (forgotten)",
        "reports to (forgotten).",
        "a0",
    ]
    assert "the attribute 'manager', 1 community name, 1 batch name" in notes[2]


def test_statistics_of_a_table_that_becomes_empty_are_erased(db):
    create_network(db, NAME)
    db.attributes(
        "net", pl.DataFrame({"node": [NAME], "address": "12 Quince Lane", "home": "12 Quince Lane"})
    )
    collect_statistics(db.database)
    db.forget("net", NAME)
    assert not contains_text(db.database, "Quince")


def test_later_attributes_do_not_restore_the_label(db):
    create_network(db, NAME)
    db.forget("net", NAME)
    load_attribute(db, "manager", [NAME, f"a1, {NAME}", "a0"])
    assert get_values(db, "manager", 3) == ["(forgotten)", "a1, (forgotten)", "a0"]


def test_value_that_names_another_node_is_retained(db):
    create_network(db, "Ann", "Ann Lee")
    load_attribute(db, "manager", ["Ann", "Ann Lee", "Annika"])
    db.forget("net", "Ann")
    assert get_values(db, "manager", 3) == ["(forgotten)", "Ann Lee", "Annika"]


def test_short_label_is_erased_only_from_named_attributes(db):
    create_network(db, "17")
    for name in ("age", "manager"):
        load_attribute(db, name, ["17"])
    assert "value of: age, manager" in db.forget("net", "17").notes[2]
    db.forget("net", "17", in_attributes="manager")
    assert get_values(db, "age", 1) + get_values(db, "manager", 1) == ["17", "(forgotten)"]


@pytest.mark.parametrize("stored_count", [1, 3])
def test_every_unicode_form_is_erased_and_rejected_later(db, stored_count):
    forms = ["Nguy\u00ea\u0303n", "Nguye\u0302\u0303n", "Nguy\u1ec5n"]  # Mixed, NFD and NFC.
    assert len({unicodedata.normalize("NFC", form) for form in forms}) == 1
    create_network(db, *forms[:stored_count])
    db.forget("net", forms[-1])
    assert (
        db.ingest("net", [{"source": name, "target": "a0", "time": "2024-01-02"} for name in forms]).added
        == 0
    )
    assert not contains_text(db.database, "Nguy")


def test_other_networks_with_the_label_are_reported(db):
    for network in ("net", "other"):
        create_network(db, NAME, network=network)
    create_network(db, network="unrelated")
    result = db.forget("net", NAME)
    assert result.facts["other_networks"] == ["other"]
    assert result.notes[-1].endswith("were not changed: other.")


def test_upgrade_backup_is_reported(sqlite):
    create_network(db := anabranch.Client(sqlite), NAME)
    Path(f"{sqlite}.before-0002").touch()
    assert "sqlite.db.before-0002 was not changed" in db.forget("net", NAME).notes[-1]


@pytest.mark.parametrize("resumed_by", ["forget", "background"])
def test_open_reader_fails_the_erasure_until_it_is_resumed(db, resumed_by):
    create_network(db, NAME)
    with db.database.read() as reader, bind_tuning(Tuning(purge_timeout_seconds=0.2)):
        reader.exec_driver_sql("SELECT count(*) FROM jobs").all()
        with pytest.raises(PurgeIncompleteError, match="still reading"):
            db.forget("net", NAME)
    assert contains_text(db.database, NAME)
    if resumed_by == "forget":
        assert db.forget("net", NAME)["status"].to_list() == ["done"]
    else:
        maintenance.start_purge_thread(db.database, stop_event := threading.Event())
        wait_until(lambda: count_pending_purges(db.database) == 0)
        stop_event.set()
    assert not contains_text(db.database, NAME)


def count_pending_purges(database):
    with database.read() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM pending_purges").scalar()


def test_full_disk_fails_the_erasure_and_db_purge_finishes_it(tmp_path):
    path = tmp_path / "full.db"
    with anabranch.connect(path) as db:
        create_network(db, NAME)
        db.ingest("large", [{"source": f"{n:0>200}", "target": "b"} for n in range(10_000)])
    # The limit on a file's size lets the erasure commit to the log, but not VACUUM copy the database there.
    program = (
        "import resource, sys; from anabranch.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)); main()"
    )
    command = ["forget", "net", NAME, "--detach", "--db", path]
    failed = subprocess.run([sys.executable, "-c", program, *command], capture_output=True, text=True)
    assert (failed.returncode, "`anabranch db purge`" in failed.stderr) == (1, True), failed.stderr
    subprocess.run([sys.executable, "-m", "anabranch", "db", "purge", "--db", path], check=True)
    with anabranch.connect(path) as db:
        assert not contains_text(db.database, NAME)
