"""The demo: a synthetic network with known events, stored and analysed like any other network."""

import polars as pl

from anabranch.generating import demo_scenario, tables
from anabranch.jobs.scheduler import ProgressCallback
from anabranch.readers.options import ReadOptions
from anabranch.service.analysis import AnalysisOptions, AnalysisResult, analyze_network
from anabranch.service.ingestion.attributes import add_attributes
from anabranch.service.ingestion.replacement import ingest_for_run
from anabranch.storage.database import Database

DEMO_NETWORK = "demo"


def create_demo(database: Database, watch: ProgressCallback | None = None) -> AnalysisResult:
    """Each person's true club is stored as the attribute `club`. A second call repeats no work."""
    messages, truth, _ = tables.build_demo_tables()
    if not ingest_for_run(database, messages, ReadOptions(), DEMO_NETWORK).replayed:
        start = pl.from_epoch(tables.START_TIMESTAMP + pl.col("step") * tables.WEEK)
        changes = truth.unique(["node", "community"], keep="first", maintain_order=True)
        add_attributes(database, DEMO_NETWORK, changes.select("node", time=start, club="community"))
    return analyze_network(
        database, DEMO_NETWORK, AnalysisOptions(window=demo_scenario.WINDOW, hindsight=True), watch=watch
    )
