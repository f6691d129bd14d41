"""The results of tabular operations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from anabranch.snapshots.windows import format_time_value

Row = Sequence[Any]


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, booleans, times, None, or lists and dicts of those."""

    columns: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    """Sentences that a reader should see beside the rows."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Values that hold for the whole table."""
    brief: Sequence[str] = field(default=(), kw_only=True)
    """The columns to show on a terminal, where all would be too wide."""

    def to_records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class Answer(Table):
    """One page of a table, and its source."""

    network: str | None = None
    analysis: str | None = None
    version: int | None = None
    next_offset: int | None = None
    """The offset of the next page, if there is one."""

    @property
    def source(self) -> str:
        return describe_source(self.network, self.analysis, self.version) if self.analysis else ""

    def to_json(self) -> dict[str, Any]:
        return {
            "network": self.network,
            "analysis": self.analysis,
            "version": self.version,
            "columns": list(self.columns),
            "rows": [dict(zip(self.columns, map(to_json_value, row), strict=True)) for row in self.rows],
            "notes": list(self.notes),
            "facts": to_json_value(dict(self.facts)),
            "next_offset": self.next_offset,
        }


def describe_source(network: str | None, analysis: str, version: int | None) -> str:
    return f"{network}, analysis {analysis}, version {version}"


def to_json_value(value: Any) -> Any:
    """Convert a cell to a value that JSON can represent."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return format_time_value(value)
    if isinstance(value, list | tuple):
        return [to_json_value(each) for each in value]
    if isinstance(value, dict):
        return {name: to_json_value(each) for name, each in value.items()}
    return value
