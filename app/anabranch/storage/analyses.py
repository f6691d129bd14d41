"""Analyses: their settings and their progress."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import count
from typing import Any

import sqlalchemy as sa

from anabranch.errors import NotFoundError
from anabranch.snapshots.windows import Windowing
from anabranch.storage.schema.analyses import analyses, jobs
from anabranch.storage.schema.columns import get_utc_now
from anabranch.storage.schema.networks import networks


@dataclass(frozen=True)
class AnalysisSettings:
    """Everything but the data that determines an analysis's results."""

    windowing: Windowing
    method: str
    parameters: dict[str, Any]
    seed: int
    hindsight: bool
    kinds: tuple[str, ...] = ()

    @property
    def reads_attributes(self) -> bool:
        return bool(self.parameters.get("attributes"))

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(serialize_settings(self), sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Analysis:
    id: int
    name: str
    network_id: int
    network: str
    settings: AnalysisSettings
    version: int
    revision: int
    network_revision: int
    recompute_from: int | None
    open_step: int | None
    closes_at: datetime | None
    paused: bool
    next_community: int
    is_default: bool
    created_at: datetime

    @property
    def is_stale(self) -> bool:
        """Whether a job would have work to do."""
        return (
            not self.version
            or self.revision < self.network_revision
            or self.recompute_from is not None
            or (self.closes_at is not None and self.closes_at <= get_utc_now())
        )


_COLUMN_FIELDS = [field.name for field in fields(Analysis) if field.name != "settings"]
_ANALYSES = sa.select(
    analyses, networks.c.name.label("network"), networks.c.revision.label("network_revision")
).join(networks)
_BY_ID = _ANALYSES.where(analyses.c.id == sa.bindparam("id"))
_DEFAULT = _ANALYSES.where(analyses.c.network_id == sa.bindparam("network"), analyses.c.is_default)
_UPDATE = analyses.update().where(analyses.c.id == sa.bindparam("analysis_id"))


def serialize_settings(settings: AnalysisSettings) -> dict[str, Any]:
    """Return the stored column values. The fingerprint hashes these keys, so they must not change."""
    windowing = settings.windowing
    return {
        "windowing": {
            "time_kind": windowing.time_kind,
            "width": windowing.width,
            "every": windowing.every,
            "cumulative": windowing.cumulative,
            "timezone": windowing.timezone,
        },
        "method": settings.method,
        "parameters": settings.parameters,
        "seed": settings.seed,
        "hindsight": settings.hindsight,
        "kinds": settings.kinds,
    }


def deserialize_settings(data: Mapping[Any, Any]) -> AnalysisSettings:
    windowing = data["windowing"]
    return AnalysisSettings(
        windowing=Windowing(
            time_kind=windowing["time_kind"],
            width=windowing["width"],
            every=windowing["every"],
            cumulative=windowing["cumulative"],
            timezone=windowing["timezone"],
        ),
        method=data["method"],
        parameters=data["parameters"],
        seed=data["seed"],
        hindsight=data["hindsight"],
        kinds=tuple(data["kinds"]),
    )


def get_analysis(connection: sa.Connection, analysis_id: int) -> Analysis:
    if row := connection.execute(_BY_ID, {"id": analysis_id}).first():
        return _deserialize_analysis(row)
    raise NotFoundError("The analysis has just been deleted.")


def list_analyses(connection: sa.Connection, network_id: int | None) -> list[Analysis]:
    """Return the analyses of a network, or of all: the default first, then the most recently requested."""
    query = _ANALYSES if network_id is None else _ANALYSES.where(analyses.c.network_id == network_id)
    query = query.order_by(analyses.c.is_default.desc(), analyses.c.requested_at.desc())
    return [_deserialize_analysis(row) for row in connection.execute(query)]


def find_default_analysis(connection: sa.Connection, network_id: int) -> Analysis | None:
    row = connection.execute(_DEFAULT, {"network": network_id}).first()
    return _deserialize_analysis(row) if row else None


def set_default_analysis(connection: sa.Connection, analysis: Analysis) -> None:
    """The caller holds the network's lock."""
    is_selected = analyses.c.id == analysis.id
    update = analyses.update().where(
        analyses.c.network_id == analysis.network_id, analyses.c.is_default != is_selected
    )
    connection.execute(update.values(is_default=is_selected))


def delete_analysis(connection: sa.Connection, analysis_id: int) -> None:
    """Delete an analysis. Foreign keys cascade to its versions, steps and events."""
    # A worker locks its job and then the analysis. The same order here avoids a deadlock.
    connection.execute(jobs.delete().where(jobs.c.analysis_id == analysis_id))
    connection.execute(analyses.delete().where(analyses.c.id == analysis_id))


def select_analysis_by_name(candidates: Sequence[Analysis], network_name: str, name: str) -> Analysis:
    for analysis in candidates:
        if analysis.name == name:
            return analysis
    names = ", ".join(analysis.name for analysis in candidates) or "none"
    raise NotFoundError(f"{network_name} has no analysis {name[:100]!r}. It has: {names}.")


def request_analysis(connection: sa.Connection, network_id: int, settings: AnalysisSettings) -> Analysis:
    """Find or create the analysis with `settings`, and unpause it. The caller holds the network's lock."""
    analysis = find_analysis_by_settings(connection, network_id, settings)
    analysis_id = analysis.id if analysis else _insert_analysis(connection, network_id, settings)
    update_analysis(connection, analysis_id, requested_at=get_utc_now(), paused=False)
    return get_analysis(connection, analysis_id)


def find_analysis_by_settings(
    connection: sa.Connection, network_id: int, settings: AnalysisSettings
) -> Analysis | None:
    query = _ANALYSES.where(
        analyses.c.network_id == network_id, analyses.c.fingerprint == settings.fingerprint
    )
    row = connection.execute(query).first()
    return _deserialize_analysis(row) if row else None


def update_analysis(connection: sa.Connection, analysis_id: int, **values: Any) -> None:
    connection.execute(_UPDATE, {"analysis_id": analysis_id, **values})


def lock_analysis(connection: sa.Connection, analysis_id: int) -> Analysis:
    """Lock the analysis's row until the transaction ends, and return its current state."""
    connection.execute(sa.select(analyses.c.id).filter_by(id=analysis_id).with_for_update(key_share=True))
    return get_analysis(connection, analysis_id)


def _insert_analysis(connection: sa.Connection, network_id: int, settings: AnalysisSettings) -> int:
    windowing = settings.windowing
    stem = settings.method if windowing.time_kind == "none" else f"{settings.method}-{windowing.width}"
    used_names = set(connection.scalars(sa.select(analyses.c.name).filter_by(network_id=network_id)))
    candidate_names = (stem if suffix == 1 else f"{stem}-{suffix}" for suffix in count(1))
    values = serialize_settings(settings) | {
        "network_id": network_id,
        "name": next(name for name in candidate_names if name not in used_names),
        "fingerprint": settings.fingerprint,
        "requested_at": get_utc_now(),
    }
    return connection.execute(analyses.insert().returning(analyses.c.id), values).scalar_one()


def _deserialize_analysis(row: sa.Row[Any]) -> Analysis:
    data = row._mapping
    return Analysis(settings=deserialize_settings(data), **{name: data[name] for name in _COLUMN_FIELDS})
