"""Input shapes that stress different components, each at size factors 1 and 10."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from anabranch.generating import planted, tables
from anabranch.generating.recipe import Recipe

SEED = 2027


@dataclass(frozen=True)
class Shape:
    rows: Callable[[int], pl.DataFrame]
    """Returns source, target and time columns, sorted by time, for a size factor."""
    settings: dict[str, object] = field(default_factory=lambda: {"window": "1d"})
    span: int | None = 1
    """The number of days in a step, or None for cumulative windows."""
    daily_versions: bool = False


def _generate_interactions(**recipe: float) -> pl.DataFrame:
    defaults = {"absence": 0.1, "upheaval": 0.03, "kept_ties": 0.2, "degree": 8, "seed": SEED}
    return tables.tables(planted.planted(Recipe(**defaults | recipe))).interactions


def _generate_tiny_steps(step_count: int) -> pl.DataFrame:
    """Shift the times into the past, because future steps stay open and create no versions."""
    rows = _generate_interactions(
        nodes=60, steps=step_count, smallest=10, largest=20, mixing=0.1, moving=0.001, upheaval=0
    )
    return rows.with_columns(pl.col("time") - step_count * tables.DAY)


def _generate_hubs(size: int) -> pl.DataFrame:
    """Return interactions of which a third target one of five nodes."""
    rows, rng = _generate_interactions(nodes=5_000 * size, steps=8), np.random.default_rng(SEED)
    hub = rng.integers(5, size=rows.height, dtype=np.int32)
    return rows.with_columns(target=np.where(rng.random(rows.height) < 1 / 3, hub, rows["target"]))


def _generate_long_ids(size: int) -> pl.DataFrame:
    node_count = 5_000 * size
    names = [
        f"https://example.org/people/{uuid.uuid5(uuid.NAMESPACE_URL, str(n))}/{'ü' * 60}"
        for n in range(node_count)
    ]
    rows = _generate_interactions(nodes=node_count, steps=8)
    return rows.with_columns(pl.Series(names).gather(rows[end]).alias(end) for end in ("source", "target"))


SHAPES = {
    "tiny-steps": Shape(lambda size: _generate_tiny_steps(100 * size)),
    "huge-step": Shape(lambda size: _generate_interactions(nodes=40_000 * size, steps=1)),
    "hubs": Shape(_generate_hubs),
    "long-ids": Shape(_generate_long_ids),
    "sliding": Shape(
        lambda size: _generate_interactions(nodes=2_000, steps=12 * size), {"window": "1w", "every": "1d"}, 7
    ),
    "cumulative": Shape(
        lambda size: _generate_interactions(nodes=2_000, steps=6 * size),
        {"window": "1d", "cumulative": True},
        None,
    ),
    "versions": Shape(lambda size: _generate_tiny_steps(200 * size), daily_versions=True),
}
