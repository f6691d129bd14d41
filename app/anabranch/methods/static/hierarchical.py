"""Agglomerative clustering on any node similarity or distance.

The defaults, topological overlap with average linkage, are those of Ravasz et al. 2002.
"""

from dataclasses import dataclass

from anabranch.methods.contract import Method, Result, Step, declare_parameter
from anabranch.methods.roles.linkage import LIMIT, LINKAGE_HELP, LinkageParameters, build_dendrogram
from anabranch.methods.roles.measures import MEASURE_HELP
from anabranch.methods.static.dendrogram_cut import cut_dendrogram


@dataclass(frozen=True)
class Parameters(LinkageParameters):
    measure: str = declare_parameter("overlap", MEASURE_HELP)
    linkage: str = declare_parameter("average", LINKAGE_HELP)


def detect_communities(step: Step, parameters: Parameters) -> Result:
    dendrogram = build_dendrogram("hierarchical", step, parameters)
    return cut_dendrogram(
        step.snapshot.adjacency, dendrogram.merges, parameters, dendrogram.heights, dendrogram.metrics
    )


METHOD = Method(
    purpose="A dendrogram from any measure of likeness, cut at the best modularity.",
    limit=LIMIT,
    parameters=Parameters,
    detect=detect_communities,
)
