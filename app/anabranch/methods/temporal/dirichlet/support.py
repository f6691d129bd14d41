"""Which labels are communities that the data supports, and which only name the rest."""

import numpy as np

from anabranch.methods.temporal.dirichlet.evidence import Groups, by_label, grouped, worth
from anabranch.methods.temporal.dirichlet.regrouping import SMALLEST_GROUP
from anabranch.methods.temporal.dirichlet.state import Note, State
from anabranch.methods.temporal.dirichlet.ties import Ties

TELLING = 3.0  # nats, for one community
CONVINCING = 8.0  # for all together
LEAST_CONTRAST, GIANT_COHESION = 0.15, 0.6
"""A giant is a community if the others hold this share of all tie ends, and it keeps this much to itself."""


def supported(state: State, ties: Ties, pool: Ties) -> np.ndarray:
    """By label. `pool` is the graph that the labels were fitted to, and `ties` the step's own.

    Summed steps can show groups that no step has, such as people who are active in the same weeks. So a
    group has to predict the ties of single steps, or stand out in this one.
    """
    count, credit = len(state.names), _total(state, Note.CREDIT)
    groups = grouped(pool, state.beliefs.best, count)
    plain = predictive(state)
    if not plain and len(pool.indices) == len(ties.indices):
        plain = worth(pool, groups) > 0
    elif not plain:
        plain = worth(ties, grouped(ties, state.beliefs.best, count)) > 0
    return _without_leftovers((credit > TELLING) | (plain & (credit > -TELLING)), state, ties, pool, groups)


def predictive(state: State) -> bool:
    """Whether the communities, taken together, have foretold the ties of recent steps."""
    return bool(state.notes[:, Note.CREDIT].sum() > CONVINCING)


def supported_in_hindsight(state: State, ties: Ties, pool: Ties, shown: np.ndarray) -> np.ndarray:
    """By label: most members are `shown` in a community by the forward pass, then or later.

    Hindsight has seen the ties that it goes back over, so predicting them would prove nothing.
    """
    groups = grouped(pool, state.beliefs.best, len(state.names))
    return _without_leftovers(
        by_label(state.beliefs.best, shown - 0.5, len(state.names)) > 0, state, ties, pool, groups
    )


def _without_leftovers(shown: np.ndarray, state: State, ties: Ties, pool: Ties, groups: Groups) -> np.ndarray:
    """A loose group is only what the others leave over if it dwarfs them, or says nothing of new ties."""
    density, cohesion = groups.density, groups.cohesion(pool)
    # In a tight group most ties are old ones, so new ties have to go elsewhere.
    loose = (density < 0.25) & (cohesion < 0.5)
    runner_up = np.sort(np.append(groups.shares, [0, 0]))[-2]
    giant = (groups.shares > 0.4) & (groups.shares > 4 * runner_up)
    shown = shown & (groups.sizes >= SMALLEST_GROUP) & ~(loose & (_total(state, Note.NEW_CREDIT) < -TELLING))
    if groups.shares[shown & ~giant].sum() > LEAST_CONTRAST:
        giant &= cohesion < GIANT_COHESION
    if giant.any():
        # With nothing to be told apart from, only a near clique is a community.
        now = grouped(ties, state.beliefs.best, len(state.names)).density
        shown = np.where(giant, (np.minimum(density, now) > 0.7) & (groups.sizes >= SMALLEST_GROUP), shown)
    return shown


def _total(state: State, note: Note) -> np.ndarray:
    return by_label(state.beliefs.sure(0.5), state.notes[:, note].astype(np.float64), len(state.names))
