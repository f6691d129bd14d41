"""Routes that start jobs. They do not wait: the query `job` reports the progress."""

from typing import Any, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field

from anabranch.service.analysis import AnalysisResult
from anabranch.web.admission import WRITE, require_slot
from anabranch.web.api.ingest import IngestResponse, Uploads
from anabranch.web.api.parameters import (
    Message,
    create_query_annotation,
    create_request_model,
    get_options,
    invoke_action,
)
from anabranch.web.dependencies import Db, NetworkName

router = APIRouter(tags=["jobs"], dependencies=[require_slot(WRITE)])

AnalysisRequest: Any = create_request_model("AnalysisRequest", get_options("analyze"), in_body=True)
RunOptions: Any = create_query_annotation("RunOptions", get_options("run"))


class AnalysisResponse(BaseModel):
    network: str
    analysis: str
    version: int | None = Field(description="The newest version so far.")
    job: int | None = Field(description="Null if the analysis is up to date.")
    notes: list[Message]

    @classmethod
    def from_result(cls, result: AnalysisResult, **extra_fields: object) -> Self:
        analysis = result.analysis
        names = {"network": analysis.network, "analysis": analysis.name, "version": analysis.version or None}
        return cls.model_validate(names | {"job": result.job, "notes": result.notes} | extra_fields)


class RunResponse(AnalysisResponse):
    stored: IngestResponse


@router.post("/networks/{network}/analyze", name="analyze", status_code=202)
def start_analysis(
    database: Db, network: NetworkName, body: AnalysisRequest | None = None
) -> AnalysisResponse:
    """Create an analysis, or bring one up to date. From then on it follows the network's data."""
    result = invoke_action("analyze", database, body or AnalysisRequest(), network=network, detach=True)
    return AnalysisResponse.from_result(result.analysis)


@router.post("/run", name="run", status_code=202)
def start_run(database: Db, files: Uploads, options: RunOptions) -> RunResponse:
    """Analyse exactly these files. Other content under the same name is a 409, unless `replace` is set."""
    result = invoke_action("run", database, options, data=files)
    return RunResponse.from_result(result.analysis, stored=IngestResponse.from_result(result.ingestion))
