"""The options that many operations share."""

from dataclasses import dataclass
from typing import Annotated

from anabranch.options import Spec, list_options

TABLE_NAMES = ("memberships", "spells", "communities", "events", "flows", "edges")
EXPORT_FORMATS = ("csv", "tsv", "parquet", "json", "jsonl", "gexf", "graphml")

NetworkName = Annotated[str, "The network's name."]
AnalysisName = Annotated[str | None, Spec("The analysis; by default the network's default.", "NAME")]


@dataclass(frozen=True, kw_only=True)
class VersionOptions:
    SECTION = "analysis and version"

    analysis: AnalysisName = None
    version: Annotated[int | None, "The version; by default the newest."] = None
    as_of: Annotated[
        str | None, Spec("Answer from the version that was the newest at this date or time.", "TIME")
    ] = None


@dataclass(frozen=True, kw_only=True)
class _NetworkOptions:
    network: NetworkName


@dataclass(frozen=True, kw_only=True)
class _StepOptions:
    SECTION = "step"

    step: Annotated[int | None, "The step; a negative one counts from the end. By default the last."] = None
    at: Annotated[str | None, Spec("Select the step that contains this time.", "TIME")] = None


@dataclass(frozen=True, kw_only=True)
class _PeriodOptions:
    SECTION = "period"

    from_step: Annotated[int | None, "The first step to include."] = None
    to_step: Annotated[int | None, "The last step to include."] = None
    since: Annotated[str | None, Spec("Start at the step that contains this time.", "TIME")] = None
    until: Annotated[str | None, Spec("End at the step that contains this time.", "TIME")] = None


@dataclass(frozen=True, kw_only=True)
class _PageOptions:
    SECTION = "rows"

    limit: Annotated[int | None, "The maximum number of rows."] = None
    offset: Annotated[int, "The number of rows to skip."] = 0


VIEW_OPTIONS = [list_options(_NetworkOptions)[0]._replace(positional=True), *list_options(VersionOptions)]
STEP_OPTIONS, PERIOD_OPTIONS, PAGE_OPTIONS = map(list_options, (_StepOptions, _PeriodOptions, _PageOptions))
