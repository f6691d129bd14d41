"""The `louvain` method: Louvain on each snapshot, storing every level of the hierarchy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from anabranch.methods.alignment import align_rows
from anabranch.methods.contract import Memberships, Method, Result, Step, declare_parameter
from anabranch.methods.static.multilevel import run_louvain
from anabranch.methods.validation import check_range


@dataclass(frozen=True)
class Parameters:
    resolution: float = declare_parameter(1.0, "Higher values give smaller communities.")
    warm_start: bool = declare_parameter(False, "Start each step from the communities of the one before.")

    def __post_init__(self) -> None:
        check_range("resolution", self.resolution, 0, above=True)


def detect_communities(search: Callable[..., list[np.ndarray]], step: Step, parameters: Parameters) -> Result:
    nodes, initial_labels = step.snapshot.nodes, None
    if parameters.warm_start and step.previous:
        initial_labels = align_rows(step.previous["nodes"], step.previous["labels"], nodes, missing=-1)
    levels = search(step.snapshot.adjacency, parameters.resolution, step.seed, initial_labels)
    return Result(
        Memberships.from_labels(levels[-1]),
        state={"nodes": nodes, "labels": levels[-1]} if parameters.warm_start else {},
        figures={"levels": len(levels)},
        details={"levels": np.stack(levels)},
    )


METHOD = Method(
    purpose="Fast modularity on each step alone, with a hierarchy of levels.",
    limit="Millions of ties.",
    parameters=Parameters,
    detect=partial(detect_communities, run_louvain),
    temporal=True,
    inline_edge_limit=None,
)
