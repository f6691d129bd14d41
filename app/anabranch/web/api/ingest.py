"""Routes that store interactions and attributes."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Header, Request, Response, UploadFile
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from anabranch.errors import BadInputError
from anabranch.readers.limits import get_upload_row_limit
from anabranch.readers.options import READ_OPTIONS, ReadOptions
from anabranch.readers.sources.files import Upload
from anabranch.readers.summary import ReadSummary, format_ticks
from anabranch.service.ingestion.attributes import list_attributes
from anabranch.service.ingestion.batches import IngestResult, preview_input
from anabranch.web.admission import WRITE, require_slot
from anabranch.web.api.parameters import Message, create_query_annotation, get_options, invoke_action
from anabranch.web.dependencies import Db, NetworkName

router = APIRouter(tags=["data"], dependencies=[require_slot(WRITE)])

_LABEL = {"type": ["string", "integer"]}
_INTERACTION = {
    "type": "object",
    "required": ["source", "target"],
    "properties": {
        "source": _LABEL,
        "target": _LABEL,
        "time": {"type": ["string", "number"], "description": "ISO 8601, or a number."},
        "weight": {"type": "number"},
        "id": _LABEL | {"description": "The same id and target mark a repeat."},
    },
}
_BATCH = {
    "schema": {"type": "array", "minItems": 1, "items": _INTERACTION},
    "example": [{"source": "ann", "target": "bob", "time": "2024-03-01T09:30:00Z"}],
}
_RECORD_OPTION_NAMES = {
    *("source", "target", "time", "weight", "kind", "id"),
    *("time_format", "timezone", "skip_bad_rows", "keep_far_times"),
}


class ReadSummaryResponse(BaseModel):
    """How the input was read."""

    columns: dict[str, str]
    time_kind: str
    first_time: str
    last_time: str
    rows: int
    nodes: int
    skipped: int
    lines: list[Message] = Field(description="The same, and any notes, as sentences.")

    @classmethod
    def from_summary(cls, summary: ReadSummary) -> ReadSummaryResponse:
        times = {
            end: format_ticks(getattr(summary, end), summary.time_kind) for end in ("first_time", "last_time")
        }
        return cls.model_validate(vars(summary) | times | {"lines": summary.format_lines()})


class IngestResponse(BaseModel):
    network: str
    batch: int
    added: int
    repeats: int
    replayed: bool = Field(description="Whether the same batch was stored before, so that nothing was done.")
    understood: ReadSummaryResponse
    replaced: list[str] = Field(description="The batches that `run` retracted.")
    lines: list[Message] = Field(description="What was read, stored and replaced, as sentences.")

    @classmethod
    def from_result(cls, result: IngestResult) -> IngestResponse:
        return cls.model_validate(
            vars(result)
            | {
                "understood": ReadSummaryResponse.from_summary(result.understood),
                "lines": result.format_lines(),
            }
        )


async def _read_json_body(request: Request) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send a batch as application/json, or files to ingest/files.")
    return await request.body()


async def _collect_uploads(
    request: Request, files: Annotated[list[UploadFile], File(description="Files in any format.")]
) -> list[Upload]:
    byte_count = sum(file.size or 0 for file in files)
    max_rows = min(get_upload_row_limit(byte_count), request.app.state.settings.max_upload_rows)
    return [
        Upload("".join(filter(str.isprintable, each.filename or "")) or "upload", each.file, max_rows)
        for each in files
    ]


Uploads = Annotated[list[Upload], Depends(_collect_uploads)]
RequestKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A request with a key that came before stores nothing."),
]
PreviewOptions: Any = create_query_annotation("PreviewOptions", READ_OPTIONS)
IngestOptions: Any = create_query_annotation("IngestOptions", get_options("ingest"))
RecordOptions: Any = create_query_annotation(
    "RecordOptions", [option for option in READ_OPTIONS if option.name in _RECORD_OPTION_NAMES]
)
AttributeOptions: Any = create_query_annotation("AttributeOptions", get_options("attributes"))
_INGEST_RESPONSES: dict[str, Any] = {
    "status_code": 201,
    "responses": {200: {"model": IngestResponse, "description": "A replay."}},
}


@router.post(
    "/networks/{network}/ingest",
    name="ingest",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BATCH}}},
    **_INGEST_RESPONSES,
)
def ingest_records(
    database: Db,
    network: NetworkName,
    body: Annotated[bytes, Depends(_read_json_body)],
    options: RecordOptions,
    response: Response,
    key: RequestKey = None,
) -> IngestResponse:
    """Store a list of interactions as one batch, atomically. The network is created if necessary."""
    result = invoke_action(
        "ingest", database, options, network=network, data=_parse_records(body), request_key=key
    )
    return _build_response(result.ingestion, response)


@router.post("/networks/{network}/ingest/files", **_INGEST_RESPONSES)
def ingest_files(
    database: Db,
    network: NetworkName,
    files: Uploads,
    options: IngestOptions,
    response: Response,
    key: RequestKey = None,
) -> IngestResponse:
    """Store files as one batch. Unless `append` is false, only a request key or an id marks a repeat."""
    result = invoke_action("ingest", database, options, network=network, data=files, request_key=key)
    return _build_response(result.ingestion, response)


@router.post("/preview", name="preview")
def preview_files(files: Uploads, options: PreviewOptions) -> ReadSummaryResponse:
    """Report how files are read, and store nothing."""
    return ReadSummaryResponse.from_summary(preview_input(files, ReadOptions(**dict(options))))


@router.post("/networks/{network}/attributes")
def store_attributes(
    database: Db, network: NetworkName, files: Uploads, options: AttributeOptions
) -> dict[str, Any]:
    """Store node attributes from files."""
    return vars(invoke_action("attributes", database, options, network=network, data=files).attributes)


@router.get("/networks/{network}/attributes", name="attributes")
def get_attributes(database: Db, network: NetworkName) -> list[dict[str, Any]]:
    """The attributes that a network's nodes have."""
    return list_attributes(database, network)


def _parse_records(body: bytes) -> list[dict[str, Any]]:
    """The reader checks the cells, a column at a time. Numbers stay as written, since they may be ids."""
    try:
        records = json.loads(body, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"The body is not JSON: {error}.") from None
    # The reader would take a list of texts for paths on this machine.
    if not (isinstance(records, list) and set(map(type, records)) == {dict}):
        raise BadInputError(
            'Send a list of interactions, such as [{"source": "a", "target": "b", "time": 1}].'
        )
    return records


def _build_response(result: IngestResult, response: Response) -> IngestResponse:
    response.status_code = 200 if result.replayed else 201
    return IngestResponse.from_result(result)
