"""Schemathesis sends valid and invalid requests for the OpenAPI spec. None may cause a server error.

Set FUZZ_EXAMPLES=100 for a longer run.
"""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage.database import open_database
from tests.support.web import API, build_timed_cliques, start_server

# Random names would fail the lookup, and the queries themselves would never run.
VALID_ARGUMENTS = {
    "node": "a0",
    "other": "a1",
    "community": "1",
    "analysis": None,
    "version": None,
    "as_of": None,
}


def test_no_request_gets_a_server_error(postgresql):
    """Use PostgreSQL, which rejects more values than SQLite does."""
    with open_database(url := postgresql.create_database()) as database:
        ingest_batch(database, "chat", build_timed_cliques(["2024-01-01", "2024-01-02", "2024-01-04"]))
        analyze_network(database, "chat", AnalysisOptions(window="1d", method="fast-greedy"))
    with start_server(url, "--no-auth") as address:
        schema = schemathesis.openapi.from_url(f"{address}{API}/openapi.json")
        operations = [result.ok() for result in schema.get_all_operations()]
        # These would remove the data that the other operations need, so they go last.
        operations.sort(key=lambda operation: operation.path.endswith(("/delete", "/rename", "/retract")))
        successful_operations = list(filter(fuzz_operation, operations))
    assert len(successful_operations) > len(operations) / 2


def fuzz_operation(operation):
    """Return whether any request to `operation` succeeded."""
    statuses = set()
    modes = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])

    @given(modes, st.integers(0, 3))
    @settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", 4)),
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def send_request(case, plausibility):
        if plausibility < 3 and case.path_parameters:
            case.path_parameters["network"] = "chat"
        if plausibility < 2 and isinstance(case.query, dict):
            case.query = {name: VALID_ARGUMENTS.get(name, value) for name, value in case.query.items()}
        response = case.call()
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
        statuses.add(response.status_code)

    send_request()
    return min(statuses) < 300
