"""Ingest an input and analyse it, as `run` does."""

import dataclasses
from functools import partial
from typing import TYPE_CHECKING

from anabranch.errors import AnabranchError
from anabranch.jobs.scheduler import ProgressCallback
from anabranch.readers.options import ReadOptions
from anabranch.readers.summary import ReadSummary
from anabranch.service.analysis import AnalysisOptions, AnalysisResult, analyze_network, resolve_settings
from anabranch.service.ingestion.batches import IngestResult
from anabranch.service.ingestion.replacement import ingest_for_run
from anabranch.snapshots.windows import Windowing
from anabranch.storage import networks
from anabranch.storage.database import Database

if TYPE_CHECKING:
    from anabranch.readers.interactions import ProgressCallback as Progress
    from anabranch.readers.sources.inputs import Inputs


def run_analysis(
    database: Database,
    inputs: Inputs,
    options: ReadOptions | None = None,
    analysis_options: AnalysisOptions | None = None,
    *,
    network: str | None = None,
    replace: bool = False,
    progress: Progress | None = None,
    wait: bool = True,
    watch: ProgressCallback | None = None,
) -> tuple[IngestResult, AnalysisResult]:
    """Analyse exactly these inputs, by default with hindsight. A second call repeats no work."""
    options, analysis_options = options or ReadOptions(), analysis_options or AnalysisOptions()
    analysis_options = dataclasses.replace(
        analysis_options,
        hindsight=analysis_options.hindsight is not False,
        timezone=analysis_options.timezone or options.timezone,
    )
    analysis_options.validate()
    ingestion = ingest_for_run(
        database,
        inputs,
        options,
        network,
        progress,
        partial(_check_window, analysis_options),
        replace=replace,
    )
    try:
        return ingestion, _analyze_stored_data(database, ingestion.network, analysis_options, wait, watch)
    except AnabranchError as error:  # The replacement is committed, so the error must report it.
        raise type(error)(" ".join([str(error), *ingestion.describe_replacement()])) from error


def _analyze_stored_data(
    database: Database,
    network: str,
    analysis_options: AnalysisOptions,
    wait: bool,
    watch: ProgressCallback | None,
) -> AnalysisResult:
    notes: list[str] = []
    if analysis_options.window is None:  # Selected from the data, and never reused from an earlier run.
        with database.read() as connection:
            settings, notes = resolve_settings(
                connection, networks.get_network(connection, network), analysis_options
            )
        analysis_options = dataclasses.replace(analysis_options, window=settings.windowing.width)
    result = analyze_network(database, network, analysis_options, wait=wait, watch=watch)
    return dataclasses.replace(result, notes=notes or result.notes)


def _check_window(analysis_options: AnalysisOptions, summary: ReadSummary) -> None:
    if analysis_options.window:
        overlap = analysis_options.every, analysis_options.cumulative
        windowing = Windowing.from_options(
            summary.time_kind, analysis_options.window, *overlap, analysis_options.timezone or "UTC"
        )
        windowing.check_span(summary.first_time, summary.last_time)
