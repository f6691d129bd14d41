"""Hindsight: the same filter run from the last step back, joined at each step with what came before it.

Going back, the filter starts with all that was learned by the end. So second thoughts about the
communities reach the early steps, while events, which it meets in reverse, stay where they happened.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from anabranch.methods.alignment import align_rows, find_node_indices
from anabranch.methods.contract import Memberships, Record, Result, Step
from anabranch.methods.temporal.dirichlet import memory, retelling
from anabranch.methods.temporal.dirichlet.arranging import arrange
from anabranch.methods.temporal.dirichlet.beliefs import Beliefs, head_counts, product
from anabranch.methods.temporal.dirichlet.departures import Guide
from anabranch.methods.temporal.dirichlet.filtering import advance
from anabranch.methods.temporal.dirichlet.inference import Fit, Prior, infer
from anabranch.methods.temporal.dirichlet.matching import likeliest
from anabranch.methods.temporal.dirichlet.regrouping import SMALLEST_GROUP
from anabranch.methods.temporal.dirichlet.settings import Settings
from anabranch.methods.temporal.dirichlet.state import Note, State, View
from anabranch.methods.temporal.dirichlet.stretch import Stretch
from anabranch.methods.temporal.dirichlet.ties import Ties

PROVEN = 2.0  # nats
MOST_MIXING = 0.4
"""Where more ties than this ignore communities, single steps would retell mostly noise."""
TOLD = "told"
"""In a record, beside the state: each node's community as it was reported, among lasting relations."""


def revise(step: Step, record: Record, later: Record | None, settings: Settings) -> Result:
    state = forward = State.read(record)
    random = np.random.default_rng(step.seed)
    if later is None:
        view, rows = state.view, find_node_indices(state.nodes, step.snapshot.nodes)
    else:
        after, ties, rows = arrange(
            State.read({key: later[key] for key in later if key != TOLD}), step.snapshot
        )
        forward = forward.taken(find_node_indices(forward.nodes, after.nodes), after.nodes)
        shown = np.append(forward.shown, False)[forward.beliefs.best]
        guide = Guide(forward.beliefs.sure(0.5), forward.notes[:, Note.CREDIT] > PROVEN, shown, forward.bank)
        state = advance(after, ties, settings, random, guide)
        view = _joined(step, ties, forward, state, after)
        if settings.communities and len(np.unique(view.named)) < len(np.unique(state.view.named)):
            view = state.view
    if not state.lasting or state.mixing > MOST_MIXING or settings.communities or (view.names < 0).all():
        return Result(view.memberships(rows), state.record if later else record)
    told = np.full(len(state.nodes), -1, np.int32)
    if later and TOLD in later:
        told = align_rows(later["nodes"], later[TOLD], state.nodes, -1)
    accounts = retelling.Accounts(
        view._replace(least=0.0).named.astype(np.int32), forward.beliefs.sure(0.5), told
    )
    return _retold(step, state, view, accounts, rows, random if settings.resolution == 1 else None)


def _joined(step: Step, ties: Ties, forward: State, backward: State, after: State) -> View:
    """What the two passes say together. `after` is the backward one before this step."""
    view = backward.view
    if backward.lasting and len(forward.remembered.first):
        pool = memory.pooled(ties.size, forward.remembered, backward.remembered)
        fit = infer(pool, Fit.expecting(view.beliefs, view.mixing), ties.degrees > 0, sweeps=8)
        return view._replace(beliefs=fit.beliefs)
    if step.previous is None or (view.names < 0).all():
        return view
    before = State.read(step.previous)
    earlier = before.view.beliefs.rows(find_node_indices(before.nodes, after.nodes))
    return _between(view, ties, (earlier, forward.view.memory), (after.view.beliefs, view.memory))


def _between(view: View, ties: Ties, *sides: tuple[Beliefs, float]) -> View:
    """Infer the step again under the priors from both sides, each a Z with its weight ρ."""
    labels = view.beliefs.sure(0.4)
    (earlier, kept), (later, keeps) = (
        (beliefs.renamed(likeliest(beliefs.sure(0.4), labels, beliefs.span)), weight)
        for beliefs, weight in sides
    )
    sizes = head_counts(view.beliefs.best, len(view.names)) + 1e-3
    centre = product(earlier, kept, later, keeps, sizes / sizes.sum())
    agreed = (centre.sure(0.999) == view.beliefs.sure(0.99)) & (centre.certainty >= 0.999)
    fit = infer(ties, Fit.expecting(view.beliefs, view.mixing, Prior(centre, 1.0, fixed=True)), ~agreed)
    return view._replace(beliefs=fit.beliefs)


def _retold(
    step: Step,
    state: State,
    view: View,
    accounts: retelling.Accounts,
    rows: np.ndarray,
    random: np.random.Generator | None,
) -> Result:
    """Whoever the view leaves out stays out, and whoever it agrees on keeps its strength."""
    snapshots = [step.snapshot, *islice(step.earlier(), retelling.STEPS - 1)]
    told, certainty, named = retelling.retell(
        Stretch.of(snapshots[::-1], state.nodes), accounts, state.named, random
    )
    reported = (view.named >= 0) & (np.bincount(told + 1)[told + 1] >= SMALLEST_GROUP)
    strength = np.where(told == accounts.pooled, np.minimum(view.beliefs.certainty, 1), certainty)
    memberships = Memberships.from_labels(np.where(reported, told, -1)[rows], strength[rows])
    return Result(memberships, {**replace(state, named=named).record, TOLD: told})
