"""Queries on a version return the same results as at publication, or an error if it was pruned."""

from datetime import UTC, datetime

import polars as pl
import pytest
import sqlalchemy as sa

from anabranch.errors import NotFoundError
from anabranch.storage.schema.networks import attributes
from tests.support.networks import build_cliques, build_labels

A, B = build_labels("a", 5), build_labels("b", 4)


def add_version(db, rows):
    db.ingest("net", rows)
    db.analyze("net", "1d", method="louvain")
    return datetime.now(UTC).isoformat()


def load_teams(db, team, **options):
    return db.attributes("net", pl.DataFrame({"node": A, "team": team}), **options)


def get_team(db, **selection):
    return db.where("net", "a0", **selection).facts["attributes"].get("team")


def test_pruned_version_never_resolves_to_another(db):
    times = [add_version(db, build_cliques(day, A)) for day in range(4)]
    db.pin("net", version=2)
    db.prune("net", keep=1)
    assert [db.timeline("net", as_of=times[index]).version for index in (1, 3)] == [2, 4]
    for selection in ({"as_of": times[0]}, {"as_of": times[2]}, {"version": 1}, {"version": 3}):
        with pytest.raises(NotFoundError, match="was pruned"):
            db.timeline("net", **selection)
    with pytest.raises(NotFoundError, match="no version from 2020"):
        db.timeline("net", as_of="2020")


def test_attributes_create_a_version_without_changing_old_ones(db):
    add_version(db, build_cliques(0, A))
    for team in ("red", "blue", "blue"):
        load_teams(db, team)
    assert [get_team(db, version=version) for version in (1, 2, 3, None)] == [None, "red", "blue", "blue"]
    assert db.makeup("net", 1, "team", version=2)["value"].to_list() == ["red"]
    assert db.versions("net")["reason"].to_list() == ["first analysis", *["attributes changed"] * 2]
    assert db.analyses("net")["state"].to_list() == ["up to date"]


def test_attributes_loaded_during_a_job_reach_the_next_version(db):
    add_version(db, build_cliques(0, A))
    db.cancel(db.analyze("net", recompute=True, detach=True).job)
    assert "after its next update" in repr(load_teams(db, "red"))
    db.analyze("net")
    assert (get_team(db, version=1), get_team(db)) == (None, "red")


def test_prune_deletes_attribute_values_that_no_version_uses(db):
    add_version(db, build_cliques(0, A))
    for team in ("red", "green", "blue"):
        load_teams(db, team)
    db.pin("net", version=2)
    db.prune("net", keep=1)
    with db.database.read() as connection:
        assert set(connection.scalars(sa.select(attributes.c.value))) == {"red", "blue"}


def test_version_lists_only_nodes_in_its_batches(db):
    add_version(db, build_cliques(0, A))
    add_version(db, build_cliques(1, B))
    db.retract("net", 1)
    db.analyze("net")
    assert [db.nodes("net", version=version)["node"].to_list() for version in (1, 2, 3)] == [A, A + B, B]
    assert db.nodes("net", limit=2, offset=1)["node"].to_list() == B[1:3]
    assert db.networks()["nodes"].item() == len(B)
    with pytest.raises(NotFoundError, match="no node 'b0'"):
        db.history("net", "b0", version=1)


def test_emptied_network_accepts_another_time_kind(db):
    add_version(db, build_cliques(0, A))
    load_teams(db, "red", at="2023-01-01")
    db.retract("net", 1)
    assert db.networks().select("nodes", "time").row(0) == (0, None)
    db.ingest("net", [row | {"time": 2_000_000_000} for row in build_cliques(0, A)], time_format="number")
    assert db.analyze("net", method="louvain").analysis != "louvain-1d"
    assert (len(db.communities("net")), get_team(db)) == (1, None)
    db.analyze("net", analysis="louvain-1d")
    assert db.timeline("net", analysis="louvain-1d").is_empty()
    assert get_team(db, analysis="louvain-1d", version=2) == "red"
    assert db.batches("net")["first"].to_list() == ["2024-01-01T00:00:00Z", "2000000000"]
