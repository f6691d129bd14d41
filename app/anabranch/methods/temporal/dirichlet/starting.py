"""Find communities with no earlier ones to go by."""

import numpy as np

from anabranch.methods.static.multilevel import run_louvain
from anabranch.methods.temporal.dirichlet.evidence import worth
from anabranch.methods.temporal.dirichlet.inference import Fit, infer
from anabranch.methods.temporal.dirichlet.matching import inherited
from anabranch.methods.temporal.dirichlet.regrouping import HOPELESS, SMALL, Aim, Search
from anabranch.methods.temporal.dirichlet.ties import Ties, weight_towards

PIECE_SHARE, PIECE_DENSITY, PIECE_COHESION = 0.05, 0.05, 0.65
"""A group above the first and below the others may be just a piece of a larger one."""


def afresh(ties: Ties, aim: Aim, thorough: bool) -> Search:
    """The best partition that Louvain starts lead to; one label for all, where none beats chance."""
    small = len(ties.indices) < SMALL
    resolutions = ((1.0, 2.0, 4.0) if thorough else (2.0,)) if small else (np.sqrt(ties.size) / 8,)
    free = aim._replace(wanted=None)
    searches = [_from_louvain(ties, resolution, free) for resolution in resolutions]
    best = max(
        searches,
        key=lambda search: (search.worth > 0, worth(ties, search.groups, 1 / aim.resolution)),
    )
    if aim.wanted is not None:
        return Search(ties, best.fit, aim).improve(1)
    if -HOPELESS * ties.size < best.worth <= 0 and aim.resolution > 1:
        # Where the data cannot pay for fine groups, it may for coarser ones.
        best = Search(ties, best.fit, aim._replace(resolution=1.0)).improve(3)
    if best.worth > 0:
        return _with_the_crowd_whole(best)
    # A few tight groups in a formless crowd pay only if the crowd is left whole.
    return Search(ties, Fit.of(np.zeros(ties.size, np.int32), 0.5), aim).improve(3)


def renamed_after(search: Search, old: np.ndarray, unused: int) -> Search:
    """The same partition under the labels of `old` where they match, and others from `unused` up."""
    names = inherited(search.groups.labels, search.unused, old, unused)
    return Search(search.ties, search.fit.renamed(names), search.aim, unused)


def _with_the_crowd_whole(search: Search) -> Search:
    """Real groups can pay for a partition that also cuts a formless one up, which no single merge undoes.

    A sparse group can always be cut thinly, so its pieces must pay the full price of their labels.
    """
    ties, groups = search.ties, search.groups
    pieces = (groups.shares > PIECE_SHARE) & (groups.density < PIECE_DENSITY)
    pieces &= groups.cohesion(ties) < PIECE_COHESION
    if not 2 <= pieces.sum() < groups.occupied:
        return search
    names = np.where(pieces, pieces.argmax(), np.arange(len(pieces))).astype(np.int32)
    fit = infer(ties, search.fit.renamed(names), sweeps=10)
    rival = Search(ties, fit, search.aim._replace(resolution=1.0)).improve(3)
    return rival if rival.worth > search.worth else search


def _from_louvain(ties: Ties, resolution: float, aim: Aim) -> Search:
    labels = run_louvain(ties.adjacency, resolution, aim.seed())[-1]
    labels[ties.degrees == 0] = -1
    doubtful = 2 * weight_towards(ties, labels, labels) < ties.degrees + 3
    fit = infer(ties, Fit.of(labels).certain_of(~doubtful), doubtful, sweeps=10)
    return Search(ties, fit, aim).improve(8)
