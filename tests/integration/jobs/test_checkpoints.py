"""Record names and array keys are a stored format, from which the jobs of an earlier release resume."""

import sqlalchemy as sa

from anabranch.jobs import scheduler
from anabranch.jobs.plan import Phase
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage.results import records
from anabranch.storage.schema.steps import job_records
from tests.support.networks import build_planted_network


def test_job_records_have_the_released_names_and_keys(sqlite):
    ingest_batch(sqlite, "net", build_planted_network(3))
    analysis_id = analyze_network(sqlite, "net", AnalysisOptions(window="1d", hindsight=True)).analysis.id
    job = analyze_network(sqlite, "net", recompute=True, wait=False).job
    while scheduler.advance_job(sqlite, job).phase != Phase.RECORD:
        pass
    with sqlite.read() as connection:
        keys_by_prefix = {
            name.split()[0]: list(records.read_record(connection, job_records, analysis_id, name))
            for name in connection.scalars(sa.select(job_records.c.name)).all()
        }
    assert keys_by_prefix.pop("later")  # The method defines the keys of these two.
    keys_by_prefix.pop("figures", None)
    assert keys_by_prefix == {
        "revised": ["node", "label", "strength"],
        "memory": ["node", "community", "loyalty", "absence", "current", "label", "steps", "next_id"],
        "ballot": ["new", "old", "weight", "births", "used"],
        "heirlooms": ["pairs"],
    }
