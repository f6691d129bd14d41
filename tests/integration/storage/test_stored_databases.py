"""A stored database of every schema revision upgrades, gives the recorded answers, and accepts more data."""

import polars as pl
import pytest
from alembic.script import ScriptDirectory
from sklearn.metrics import adjusted_rand_score

import anabranch
from anabranch.jobs import scheduler
from anabranch.service import tokens
from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.database import Database
from anabranch.storage.interactions import chunks, nodes
from anabranch.storage.migrator import build_alembic_config
from anabranch.storage.schema.networks import interaction_ids
from anabranch.storage.upgrades import upgrade_database
from tests.support import stored_databases
from tests.support.networks import FIRST_SECOND, select_days
from tests.support.stored_databases import FORGOTTEN, LAST_DAY, LIVE, NAME, NETWORK

REVISIONS = [
    script.revision for script in ScriptDirectory.from_config(build_alembic_config(None)).walk_revisions()
]


def assert_answers_unchanged(client, expected):
    """Compare only the recorded columns, since a later release may add others."""
    for query, actual in stored_databases.collect_answers(client, expected).items():
        assert {column: actual[column] for column in expected[query]} == expected[query], query


@pytest.mark.parametrize("revision", REVISIONS)
def test_stored_database_upgrades_and_accepts_new_data(revision, url, request):
    postgresql = None if url.startswith("sqlite") else request.getfixturevalue("postgresql")
    recorded, rows, truth = stored_databases.restore_database(revision, url, postgresql)
    with Database(url) as database:
        assert upgrade_database(database) == revision
    with anabranch.connect(url) as client:
        assert_answers_unchanged(client, recorded["answers"])
        assert (
            client.nodes(NETWORK, analysis=LIVE, version=3).height == client.networks()["nodes"].item() == 79
        )
        assert tokens.find_token_scope(client.database, recorded["token"]) == "read"
        assert scheduler.wait_for_job(client.database, recorded["job"]).status == "done"

        assert (
            client.ingest(NETWORK, select_days(rows, 0, 6), request_key=stored_databases.KEY, id="id").batch
            == 1
        )
        retained_rows = rows.filter(pl.col("source") != int(FORGOTTEN), pl.col("target") != int(FORGOTTEN))
        assert (
            client.ingest(NETWORK, rows, id="id").added == select_days(retained_rows, LAST_DAY + 1, 99).height
        )
        for analysis in (LIVE, stored_databases.UNFINISHED):
            client.analyze(NETWORK, analysis=analysis)
            actual = client.table(NETWORK, analysis=analysis, step=-1).with_columns(pl.col("node").cast(int))
            joined = actual.join(truth, ["step", "node"])
            assert joined["step"][0] == truth["step"].max()
            assert adjusted_rand_score(joined["community"].fill_null(0), joined["community_right"]) > 0.9
        versions = client.versions(NETWORK, analysis=LIVE)
        assert versions["from_step"][-1] == LAST_DAY + 1
        assert client.community(NETWORK, NAME, analysis=LIVE)["step"].max() > LAST_DAY

        changed_queries = ("ask analyses", "ask batches", "ask versions")
        assert_answers_unchanged(
            client, {key: value for key, value in recorded["answers"].items() if key not in changed_queries}
        )


def test_migration_merges_per_recipient_ids_of_message(url, request):
    postgresql = None if url.startswith("sqlite") else request.getfixturevalue("postgresql")
    stored_databases.restore_database("0001", url, postgresql)
    with Database(url) as database:
        with database.write() as connection:
            # Schema 0001 stored a message to the nodes 1 and 2 under the ids "m" and "m\\x1f1".
            ids, time = ["m", "m\x1f1"], FIRST_SECOND * 10**6
            rows = pl.DataFrame({"source": [0, 0], "target": [1, 2], "time": time, "id": ids})
            rows = rows.cast({"source": pl.Int32, "target": pl.Int32, "time": pl.Int64})
            chunks.insert_chunks(connection, 1, rows, batch=1)
            insert_columns(connection, interaction_ids, {"network_id": 1, "id": ids, "batch": 1})
            source, *targets = nodes.list_labels(connection, 1, [0, 1, 2])
        upgrade_database(database)
    with anabranch.connect(url) as client:
        message = [{"id": "m", "source": source, "target": targets[::-1], "time": FIRST_SECOND}]
        assert client.ingest(NETWORK, message, id="id").repeats == 2
