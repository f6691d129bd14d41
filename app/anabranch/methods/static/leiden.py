"""The `leiden` method: Leiden on each snapshot, storing every level of the hierarchy."""

from dataclasses import replace
from functools import partial

from anabranch.methods.static import louvain
from anabranch.methods.static.multilevel import run_leiden

METHOD = replace(
    louvain.METHOD,
    purpose="Like louvain, but every community is connected.",
    detect=partial(louvain.detect_communities, run_leiden),
)
