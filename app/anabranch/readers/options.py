"""The options that control how input is read."""

from dataclasses import dataclass
from typing import Annotated

from anabranch.errors import BadInputError
from anabranch.options import Spec, list_options
from anabranch.snapshots.windows import load_timezone

NONE = "none"
"""In place of a column or separator: there is none, so do not infer one."""
TIME_FORMATS = ("number", "year", "spreadsheet", "s", "ms", "us", "ns")
ATTRIBUTE_OPTIONS = (
    *("time", "time_format", "date_order", "timezone", "at"),
    *("skip_bad_rows", "header", "separator", "quotes", "encoding", "sheet", "decimal"),
)
"""The options that apply to a table of nodes."""


@dataclass(frozen=True)
class ReadOptions:
    """An option that is None is inferred from the input. A column is a name or a position from 1."""

    SECTION = "reading"

    source: Annotated[
        str | None, Spec("The source column: a name, or a position from 1.", metavar="COLUMN")
    ] = None
    target: Annotated[str | None, Spec("The target column; `to+cc` takes several.", metavar="COLUMN")] = None
    time: Annotated[
        str | None,
        Spec("The time column; `date+clock` joins two, `none` ignores time.", metavar="COLUMN"),
    ] = None
    weight: Annotated[
        str | None, Spec("The weight column; `none` counts each row as 1.", metavar="COLUMN")
    ] = None
    kind: Annotated[
        str | None,
        Spec("The column with the kind of interaction, which an analysis can filter on.", metavar="COLUMN"),
    ] = None
    id: Annotated[
        str | None,
        Spec(
            "The column with an id for each interaction. The same id and target mark a repeat.",
            metavar="COLUMN",
        ),
    ] = None
    group: Annotated[
        str | None,
        Spec(
            "The column with a meeting or thread: the people in --source who share one are linked.",
            metavar="COLUMN",
        ),
    ] = None
    together: Annotated[
        str | None,
        Spec("Whether members of a group must share a time to be linked.", choices=("same-time", "any-time")),
    ] = None
    max_group: Annotated[int, "Groups with more people are left out, and counted."] = 50
    recipients: Annotated[
        str | None, "The separator of several targets in one cell, such as `;`, or `none`."
    ] = None
    time_format: Annotated[
        str | None, f"How times are written: {', '.join(TIME_FORMATS)}, or a pattern such as %d.%m.%Y."
    ] = None
    date_order: Annotated[
        str | None, Spec("The order of day, month and year in 01/02/03.", choices=("dmy", "mdy", "ymd"))
    ] = None
    timezone: Annotated[
        str, "The time zone of windows, and of times that name none, such as Europe/Berlin."
    ] = "UTC"
    at: Annotated[str | None, "The time of every row, for a file that has no column for it."] = None
    spells: Annotated[
        str,
        Spec(
            "Whether an edge of a dynamic graph counts throughout its spell or at its start.",
            choices=("throughout", "start"),
        ),
    ] = "throughout"
    negative_weights: Annotated[
        str, Spec("What to do with weights below zero.", choices=("refuse", "drop", "absolute"))
    ] = "refuse"
    skip_bad_rows: Annotated[bool, "Leave out bad rows and count them, instead of storing nothing."] = False
    keep_far_times: Annotated[bool, "Accept times that lie far from all the others."] = False
    header: Annotated[bool | None, "Whether the first row names the columns."] = None
    separator: Annotated[str | None, "The column separator: one character, `tab` or `space`."] = None
    quotes: Annotated[
        str | None,
        Spec(
            "Whether a quoted cell may span lines that look like rows (csv), or every line is a row "
            "(literal).",
            choices=("csv", "literal"),
        ),
    ] = None
    decimal: Annotated[str | None, Spec("The decimal mark in numbers.", choices=("point", "comma"))] = None
    encoding: Annotated[str | None, "The text encoding, such as cp1250."] = None
    sheet: Annotated[str | None, "The sheet of a workbook, or the file in a zip archive."] = None

    def __post_init__(self) -> None:
        for name in ("source", "target", "time", "weight", "kind", "id", "group", "at"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value))
        for option in READ_OPTIONS:
            if option.spec.choices:
                option.parse(getattr(self, option.name))
        if self.max_group < 2:
            raise BadInputError("--max-group must be 2 or more.")
        if self.recipients == "":
            raise BadInputError("--recipients takes the text between recipients, such as ';', or `none`.")
        if self.group and self.target:
            raise BadInputError("Give --group or --target, not both: a group's members are the targets.")
        if self.time_format not in (None, *TIME_FORMATS) and "%" not in str(self.time_format):
            raise BadInputError(
                f"--time-format cannot be {self.time_format!r}. Give {', '.join(TIME_FORMATS)} or a pattern "
                "such as '%d.%m.%Y %H:%M'."
            )
        separator = self.separator_character
        if separator is not None and not (
            len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'
        ):
            raise BadInputError(f"--separator cannot be {separator!r}. Give one character, `tab` or `space`.")
        load_timezone(self.timezone)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise BadInputError(f"There is no encoding {self.encoding!r}. Give one such as cp1250.") from None

    @property
    def separator_character(self) -> str | None:
        return self.separator and {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator, self.separator)


READ_OPTIONS = list_options(ReadOptions)
