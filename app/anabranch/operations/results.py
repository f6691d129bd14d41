"""The return value of the operations that store, analyse or export data."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from anabranch.service.analysis import AnalysisResult
    from anabranch.service.export import ExportResult
    from anabranch.service.ingestion.attributes import AttributeResult
    from anabranch.service.ingestion.batches import IngestResult


class ActionResult(NamedTuple):
    network: str
    ingestion: IngestResult | None = None
    analysis: AnalysisResult | None = None
    attributes: AttributeResult | None = None
    export: ExportResult | None = None
