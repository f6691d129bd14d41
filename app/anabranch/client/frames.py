"""The return types of the Python interface."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from types import MappingProxyType
from typing import Any

import polars as pl

from anabranch.operations.results import ActionResult
from anabranch.service.answers import Answer


class Frame(pl.DataFrame):
    """A Polars frame with the notes, facts and source of an answer. Derived frames have none of them."""

    network: str | None = None
    analysis: str | None = None
    version: int | None = None
    next_offset: int | None = None
    notes: Sequence[str] = ()
    facts: Mapping[str, Any] = MappingProxyType({})
    _caption: Sequence[str] = ()

    @classmethod
    def from_answer(cls, answer: Answer) -> Frame:
        frame = cls(
            [
                _build_series(name, [row[index] for row in answer.rows])
                for index, name in enumerate(answer.columns)
            ]
        )
        for name in ("network", "analysis", "version", "next_offset", "notes", "facts"):
            setattr(frame, name, getattr(answer, name))
        frame._caption = [*answer.notes, *([f"From {answer.source}."] if answer.source else [])]
        return frame

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *self._caption])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self, **options: Any) -> str:
        return super()._repr_html_(**options) + "".join(f"<p>{escape(line)}</p>" for line in self._caption)


@dataclass(frozen=True, repr=False)
class Outcome:
    """The result of an action. Its `repr` is the text that the command line prints."""

    network: str
    lines: Sequence[str]
    analysis: str | None = field(default=None, kw_only=True)
    version: int | None = field(default=None, kw_only=True)
    job: int | None = field(default=None, kw_only=True)
    batch: int | None = field(default=None, kw_only=True)
    added: int | None = field(default=None, kw_only=True)
    repeats: int | None = field(default=None, kw_only=True)

    @classmethod
    def from_result(cls, result: ActionResult, lines: Sequence[str]) -> Outcome:
        fields: dict[str, Any] = {}
        if ingestion := result.ingestion:
            fields |= {"batch": ingestion.batch, "added": ingestion.added, "repeats": ingestion.repeats}
        if update := result.analysis:
            fields |= {
                "analysis": update.analysis.name,
                "version": update.analysis.version,
                "job": update.job,
            }
        return cls(result.network, lines, **fields)

    def __repr__(self) -> str:
        return "\n".join(self.lines).strip()


def _build_series(name: str, values: list[Any]) -> pl.Series:
    """Polars would type a column of dicts by its first, and drop the other rows' keys."""
    keys = dict.fromkeys(key for value in values if isinstance(value, dict) for key in value)
    if keys:
        return pl.DataFrame(
            [_build_series(key, [(value or {}).get(key) for value in values]) for key in keys]
        ).to_struct(name)
    return pl.Series(name, values, strict=False)
