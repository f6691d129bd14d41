"""Health and readiness probes, and Prometheus metrics."""

import time
from collections.abc import Iterator

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anabranch.service.monitoring import measure_backlog
from anabranch.storage.database import Database, UnavailableError
from anabranch.storage.schema import REVISION
from anabranch.web.dependencies import Db

router = APIRouter(tags=["operation"])

_LABELED_METHODS = ("GET", "HEAD", "POST")


@router.get("/healthz", name="health")
async def get_health() -> dict[str, str]:
    """Whether the server answers at all."""
    return {"status": "ok"}


@router.get("/readyz", name="readiness")
async def get_readiness(database: Db, request: Request) -> dict[str, str]:
    """Whether the database answers, with the schema of this release. Jobs can wait for the broker."""
    # A dedicated limiter keeps the probe from queuing for a thread behind other requests.
    if (
        await to_thread.run_sync(database.get_schema_revision, limiter=request.app.state.probe_limiter)
        != REVISION
    ):
        raise HTTPException(503, "The database's schema is not that of this release.")
    return {"status": "ready"}


@router.get("/metrics", name="metrics", response_class=Response)
def get_metrics(request: Request) -> Response:
    """Requests, jobs and versions, for Prometheus."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


def create_metrics_registry(database: Database) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_BacklogCollector(database))
    return registry


class TimingMiddleware:
    """Record request durations. Labels are route names, never request data, to bound their cardinality."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self.duration_histogram = Histogram(
            "anabranch_request_seconds", "Time to answer.", ("method", "route", "status"), registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start_time, status = time.perf_counter(), 500

        async def send_and_record_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_and_record_status)
        finally:
            method = scope["method"] if scope["method"] in _LABELED_METHODS else "other"
            route = getattr(scope.get("route"), "name", "other")
            self.duration_histogram.labels(method, route, status).observe(time.perf_counter() - start_time)


class _BacklogCollector(Collector):
    """Collect job and version gauges from the database, so that they cover all workers."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            backlog = measure_backlog(self.database)
        except UnavailableError:
            backlog = None
        yield GaugeMetricFamily("anabranch_database_up", "Whether the database answers.", backlog is not None)
        if backlog is None:
            return
        jobs = GaugeMetricFamily("anabranch_jobs", "Jobs on record.", labels=["status"])
        for status, count in backlog.jobs.items():
            jobs.add_metric([status], count)
        yield jobs
        yield GaugeMetricFamily(
            "anabranch_oldest_job_seconds", "The age of the oldest unfinished job.", backlog.oldest
        )
        label_names = ["network", "analysis"]
        version = GaugeMetricFamily("anabranch_analysis_version", "The newest version.", labels=label_names)
        is_stale = GaugeMetricFamily(
            "anabranch_analysis_behind", "Whether newer data waits.", labels=label_names
        )
        for analysis in backlog.analyses:
            version.add_metric([analysis.network, analysis.name], analysis.version)
            is_stale.add_metric([analysis.network, analysis.name], analysis.is_stale)
        yield from (version, is_stale)
