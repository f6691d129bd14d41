"""`run` replaces only batches from the same source, unless `replace` is set."""

import polars as pl
import pytest

from anabranch.errors import AnabranchError, ConflictError
from tests.support.networks import build_cliques, build_labels
from tests.support.readers import build_upload

JANUARY, FEBRUARY = (
    pl.DataFrame(build_cliques(0, build_labels("a", 4))),
    pl.DataFrame(build_cliques(31, build_labels("b", 5))),
)
SETTINGS = {"window": "1d", "method": "louvain"}


def write_file(path, rows):
    rows.write_csv(path)
    return path


def get_sizes(db):
    return dict(db.networks().select("network", "interactions").rows())


def test_other_path_requires_replace(db, tmp_path):
    january, february = write_file(tmp_path / "jan.csv", JANUARY), write_file(tmp_path / "feb.csv", FEBRUARY)
    db.run(january, network="chat", **SETTINGS)
    for other in (february, FEBRUARY):
        with pytest.raises(
            ConflictError, match=r"jan\.csv, 6 interactions.*`anabranch ingest`.*`replace=True`"
        ):
            db.run(other, network="chat", **SETTINGS)
    assert get_sizes(db) == {"chat": 6}
    assert (
        f"Replaced batch 1 ({january}, 6 interactions)."
        in db.run(february, network="chat", replace=True, **SETTINGS).lines
    )
    assert get_sizes(db) == {"chat": 10}


def test_upload_of_the_same_name_requires_replace(db):
    db.run(build_upload(JANUARY.write_csv(), "export.csv"), **SETTINGS)
    assert db.run(build_upload(JANUARY.write_csv(), "export.csv"), **SETTINGS).batch == 1
    with pytest.raises(ConflictError):
        db.run(build_upload(FEBRUARY.write_csv(), "export.csv"), **SETTINGS)
    db.run(build_upload(FEBRUARY.write_csv(), "export.csv"), replace=True, **SETTINGS)
    assert get_sizes(db) == {"export": 10}


def test_python_object_replaces_one_under_the_same_name(db):
    db.run(JANUARY, network="chat", **SETTINGS)
    assert (
        "Replaced batch 1 (the data frame, 6 interactions)."
        in db.run(FEBRUARY, network="chat", **SETTINGS).lines
    )


def test_ingested_batches_are_replaced_only_on_request(db):
    for rows in (JANUARY, JANUARY.with_columns(source=pl.lit("z"))):
        db.ingest("chat", rows)
    with pytest.raises(ConflictError):
        db.run(FEBRUARY, network="chat", **SETTINGS)
    assert "batch 2 (" in repr(db.run(FEBRUARY, network="chat", replace=True, **SETTINGS))
    assert db.networks().select("interactions", "nodes", "batches").row(0) == (10, 5, 1)


def test_same_path_still_updates_its_network_after_a_rename(db, tmp_path):
    db.run(write_file(tmp_path / "chat.csv", JANUARY), **SETTINGS)
    db.rename("chat", "club")
    assert db.run(write_file(tmp_path / "chat.csv", FEBRUARY), **SETTINGS).version == 2
    assert get_sizes(db) == {"club": 10}


def test_replacement_is_reported_even_if_the_analysis_fails(db):
    db.run(JANUARY, network="chat", **SETTINGS)
    with pytest.raises(AnabranchError, match=r"no interactions of the kind 'fax'.*Replaced batch 1"):
        db.run(FEBRUARY, network="chat", only_kind="fax", **SETTINGS)
