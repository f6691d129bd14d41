"""Interaction ids and request keys identify a duplicate only if the content is the same."""

import pytest

from anabranch.errors import ConflictError
from anabranch.service.ingestion.batches import ingest_batch
from tests.support.readers import build_upload

MESSAGE = {"id": "m1", "source": "a", "target": "b", "time": 1, "weight": 1, "kind": "mail"}


def send_rows(db, *rows, request_key=None):
    return ingest_batch(db.database, "net", list(rows), feed=True, request_key=request_key)


def count_interactions(db):
    return sum(db.networks()["interactions"])


def test_one_id_may_have_several_targets(db):
    text = "id,from,to,date\nm1,a,b,2024-01-01\nm1,a,c,2024-01-01\nm1,a,b,2024-01-01\n"
    outcome = db.ingest("net", build_upload(text), id="id")
    assert (outcome.added, outcome.repeats) == (2, 1)


def test_recipients_are_matched_by_name_in_any_order_and_layout(db):
    db.ingest("net", build_upload("id,from,to,time\nm1,a,b;c,1\n"), id="id")
    outcome = db.ingest("net", build_upload("id,from,to,time\nm1,a,d;c,1\nm1,a,b,1\n"), id="id")
    assert (outcome.added, outcome.repeats) == (1, 2)


@pytest.mark.parametrize("in_one_batch", [True, False])
@pytest.mark.parametrize(("field", "value"), [("source", "z"), ("time", 2), ("weight", 3), ("kind", "call")])
def test_existing_id_with_different_content_is_a_conflict(db, field, value, in_one_batch):
    if not in_one_batch:
        send_rows(db, MESSAGE)
    rows = [MESSAGE] * in_one_batch + [MESSAGE | {"id": "m2"}, MESSAGE | {field: value}]
    with pytest.raises(ConflictError, match=f"'m1' came before with another {field}"):
        send_rows(db, *rows)
    assert count_interactions(db) == (not in_one_batch)


def test_id_is_retained_until_its_last_target_is_retracted(db):
    for target in "bc":
        send_rows(db, MESSAGE | {"target": target})
    db.retract("net", 1)
    assert send_rows(db, MESSAGE | {"target": "c"}).repeats == 1
    with pytest.raises(ConflictError):
        send_rows(db, MESSAGE | {"time": 2})
    for batch in (2, 3):
        db.retract("net", batch)
    assert send_rows(db, MESSAGE | {"time": 2}).added == 1


@pytest.mark.parametrize("field", ["kind", "id"])
def test_request_digest_depends_on_the_row_of_each_text_value(db, field):
    first, second = MESSAGE, MESSAGE | {"id": "m2", "kind": "call", "target": "c"}
    send_rows(db, first, second, request_key="k")
    assert send_rows(db, second, first, request_key="k").replayed
    with pytest.raises(ConflictError, match="request key"):
        send_rows(db, first | {field: second[field]}, second | {field: first[field]}, request_key="k")


def test_request_key_of_a_retracted_batch_stores_again(db):
    send_rows(db, MESSAGE, request_key="k")
    db.retract("net", 1)
    outcomes = [send_rows(db, MESSAGE, request_key="k") for _ in range(2)]
    assert [(outcome.batch, outcome.replayed) for outcome in outcomes] == [(2, False), (2, True)]
    assert count_interactions(db) == 1
