"""The parameters of a planted network. Command-line options derive from it, so imports must stay light."""

from dataclasses import dataclass
from typing import Annotated

from anabranch.methods.validation import check_range

MAX_NODES, MAX_EDGES_PER_STEP = 10_000_000, 50_000_000


@dataclass(frozen=True)
class Recipe:
    nodes: Annotated[int, "The number of nodes."] = 5_000
    steps: Annotated[int, "The number of steps."] = 20
    degree: Annotated[float, "The mean number of ties of a node in a step."] = 10.0
    mixing: Annotated[float, "The share of ties that ignore communities; 1 gives pure noise."] = 0.3
    smallest: Annotated[int, "The least size of a community at the start."] = 30
    largest: Annotated[int, "The greatest size of a community at the start."] = 300
    moving: Annotated[float, "The share of nodes that pick a community anew at each step."] = 0.03
    absence: Annotated[float, "The share of nodes that are silent at each step."] = 0.0
    upheaval: Annotated[float, "Births, deaths, merges and splits at each step, per community."] = 0.0
    kept_ties: Annotated[float, "The share of ties that last into the next step."] = 0.0
    bursty: Annotated[bool, "Repeat each tie a heavy-tailed number of times."] = False
    shock: Annotated[int | None, "The step at which everyone is regrouped."] = None
    seed: Annotated[int, "The same seed gives the same network."] = 0

    def __post_init__(self) -> None:
        check_range("nodes", self.nodes, 2, MAX_NODES)
        check_range("steps", self.steps, 1)
        check_range("degree", self.degree, 0, 2 * MAX_EDGES_PER_STEP / self.nodes, above=True)
        check_range("smallest", self.smallest, 2)
        check_range("largest", self.largest, self.smallest)
        check_range("shock", self.shock, 1, self.steps - 1)
        check_range("seed", self.seed, 0)
        for name in ("mixing", "moving", "absence", "upheaval", "kept_ties"):
            check_range(name, getattr(self, name), 0, 1)
