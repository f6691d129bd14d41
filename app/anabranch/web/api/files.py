"""Routes that return files: exports, figures and the report."""

import io
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from anabranch.service.figures import FIGURES, draw_figure
from anabranch.service.registry import Cost, Operation
from anabranch.web.admission import require_slot
from anabranch.web.api.parameters import create_query_annotation, get_options, invoke_action
from anabranch.web.dependencies import Db, NetworkName

router = APIRouter(tags=["files"], dependencies=[require_slot(Cost.SCAN)])

_CHUNK_BYTES = 1 << 20
_BYTES, _SVG = "application/octet-stream", "image/svg+xml"

ExportOptions: Any = create_query_annotation("ExportOptions", get_options("export"))
ReportOptions: Any = create_query_annotation("ReportOptions", get_options("report"))


def _describe_response(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/networks/{network}/export", name="export", **_describe_response(_BYTES))
def download_export(database: Db, network: NetworkName, options: ExportOptions) -> Response:
    """A whole table, or the graph, as a file; by default CSV. It holds every step, unless one is given."""
    file_format = options.format or "csv"
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        # Buffered, so that a slow client holds no transaction open and a failure sends no partial file.
        result = invoke_action("export", database, options, network=network, out=file, format=file_format)
    except BaseException:
        file.close()
        raise
    headers = {"content-length": str(file.tell()), "anabranch-source": quote(result.export.source, " ,")}
    headers |= _build_attachment_header(f"{network}-{options.what}.{file_format}")
    return StreamingResponse(_iter_chunks(file), 200, headers, _BYTES)


@router.get("/networks/{network}/report", name="report", **_describe_response(_BYTES))
def download_report(database: Db, network: NetworkName, options: ReportOptions) -> Response:
    """One self-contained HTML file."""
    invoke_action("report", database, options, network=network, out=(buffer := io.BytesIO()))
    return Response(buffer.getvalue(), 200, _build_attachment_header(f"{network}.html"), _BYTES)


def _create_figure_endpoint(figure: Operation) -> Callable[..., Response]:
    options_type = create_query_annotation(f"{figure.name.title()}Figure", figure.arguments)

    def download_figure(database: Db, network: NetworkName, options: options_type) -> Response:  # type: ignore[valid-type]
        return Response(draw_figure(database, network, figure.name, **dict(options)).svg, media_type=_SVG)

    return download_figure


for _figure in FIGURES.values():
    router.add_api_route(
        f"/networks/{{network}}/figures/{_figure.name}.svg",
        _create_figure_endpoint(_figure),
        name=f"figure_{_figure.name}",
        summary=_figure.summary,
        description=_figure.description,
        **_describe_response(_SVG),
    )


def _iter_chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _build_attachment_header(filename: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(filename, '')}"}
