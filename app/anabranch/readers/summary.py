"""The summary of how the input was interpreted, which users can check."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from anabranch.formatting import format_count
from anabranch.snapshots.windows import TICKS_PER_SECOND, format_time_value


@dataclass(frozen=True)
class ReadSummary:
    """The field names are keys of stored batches and of HTTP responses, so they must not change."""

    files: list[str]
    columns: dict[str, str]
    """The column title for each role."""
    time_kind: str
    time_meaning: str
    first_time: int
    last_time: int
    rows: int
    nodes: int
    skipped: int = 0
    notes: list[str] = field(default_factory=list)

    def format_lines(self) -> list[str]:
        files = self.files[0] if len(self.files) == 1 else f"{len(self.files):,} files"
        first, last = (format_ticks(time, self.time_kind) for time in (self.first_time, self.last_time))
        span = f"{first} to {last} ({self.time_meaning})"
        if self.time_kind == "none":
            span = "none, so there is one step"
        interactions, nodes = format_count(self.rows, "interaction{s}"), format_count(self.nodes, "node{s}")
        return [
            f"Read {interactions} among {nodes} from {files}.",
            f"Columns: {format_roles(self.columns)}.",
            f"Time: {span}.",
            *self.notes,
        ]


def format_roles(titles: dict[str, str]) -> str:
    return ", ".join(f"{role} = {title}" for role, title in titles.items())


def format_ticks(ticks: int, time_kind: str) -> str:
    if time_kind != "calendar":
        return f"{ticks / TICKS_PER_SECOND:.6f}".rstrip("0").removesuffix(".")
    return format_time_value(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks))
