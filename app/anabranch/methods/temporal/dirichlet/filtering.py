"""One step of the filter, in either direction of time.

1. Hold the known communities against the step's ties (`forecast`, `habits`).
2. Infer memberships from those ties under the prior, and look for events (`inference`, `regrouping`).
3. Among lasting relations, decide which of the changes to believe (`departures`).
4. Add the ties to those remembered, and think again about the communities on all of them (`memory`).
5. Decide which communities to report (`support`, `faint`).
"""

from dataclasses import replace

import numpy as np

from anabranch.methods.temporal.dirichlet import departures, faint, memory, support
from anabranch.methods.temporal.dirichlet.beliefs import Beliefs
from anabranch.methods.temporal.dirichlet.departures import Guide
from anabranch.methods.temporal.dirichlet.forecast import Forecast
from anabranch.methods.temporal.dirichlet.inference import Fit, Prior, infer
from anabranch.methods.temporal.dirichlet.regrouping import Aim, Search
from anabranch.methods.temporal.dirichlet.settings import Settings
from anabranch.methods.temporal.dirichlet.starting import afresh, renamed_after
from anabranch.methods.temporal.dirichlet.state import Note, State
from anabranch.methods.temporal.dirichlet.ties import Pairs, Ties, joined

# Neighbouring groups share more ties than one μ for all allows, so without this they would be lumped.
POOLED_RESOLUTION = 1.75
CREDIT_FADE = 0.9
# What a tie counts between groups that mix at an unusual step, while that is not believed to last.
OUTING_WEIGHT = 0.2


def advance(
    state: State, ties: Ties, settings: Settings, random: np.random.Generator, guide: Guide | None = None
) -> State:
    """From the state before a step to the state after it. With a `guide`, time runs backwards."""
    if not len(ties.indices):
        return state
    return _Step(state, ties, settings, random, guide).run()


class _Step:
    def __init__(
        self, state: State, ties: Ties, settings: Settings, random: np.random.Generator, guide: Guide | None
    ) -> None:
        self.ties, self.settings, self.guide = ties, settings, guide
        self.active = ties.degrees > 0
        self.aim = Aim(random, settings.resolution, settings.communities)
        self.pooled_aim = self.aim._replace(resolution=settings.resolution * POOLED_RESOLUTION)
        # A fixed memory asks for the filter alone.
        self.remembers = memory.affordable(ties) and settings.memory is None
        self.state = (
            state if self.remembers else replace(state, remembered=Pairs.none(), lapsed=state.lapsed[:0])
        )
        self.structured = len(state.names) > 1
        self.forecast = Forecast.of(ties, state.beliefs.sure(0.5), len(state.names))
        self.recall = memory.Recall.of(self.state.remembered, ties)
        if not guide:
            self._keep_score()
        self.lasting = self.remembers and self.state.habits.lasting(state.lasting)

    def run(self) -> State:
        before = self.state
        seen = self._see()
        fit = seen.fit
        persistence = fit.prior.memory if fit.prior else before.memory
        believed = np.ones(self.ties.size, bool)
        if self.lasting and self.structured:
            cohesion = min(self.forecast.cohesion, 1 - before.mixing)
            home, repeated = self.forecast.labels, self.recall.repeated
            believed = departures.believed(seen, home, repeated, cohesion, before.notes, self.guide)
        elif not self.lasting:
            fit.beliefs.odds[~self.active] *= np.float32(persistence)
        if self.remembers:
            state, pool = self._think_again(seen, believed)
        else:
            state, pool = before.holding(fit.beliefs, seen.unused), self.ties
        state = replace(state, memory=persistence, mixing=fit.mean_mixing)
        if self.structured:
            habits = state.habits if self.guide else state.habits.swinging(fit.mean_mixing - before.mixing)
            state = replace(state, habits=habits, mixing=0.7 * before.mixing + 0.3 * fit.mean_mixing)
        return self._reported(state, pool)

    def _keep_score(self) -> None:
        state, ties, recall = self.state, self.ties, self.recall
        pairs, lapsed = state.remembered.where(recall.possible), state.lapsed[recall.possible]
        self.state = replace(
            state, habits=state.habits.counting(pairs, lapsed, recall.tied, ties, self.forecast)
        )
        on_new = self.forecast
        if recall.tied.any():
            new_ties = ties._replace(weights=(~recall.repeated).astype(np.float32))
            on_new = Forecast.of(new_ties, self.forecast.labels, len(state.names))
        fade = np.where(self.active, np.float32(CREDIT_FADE), np.float32(1))
        # The larger a group, the more of the new ties it must hold to be told from a crowd.
        credits = self.forecast.credit(0.25), on_new.credit((1.1 * on_new.shares).clip(0.15, 0.5))
        for note, credit in zip((Note.CREDIT, Note.NEW_CREDIT), credits, strict=True):
            state.notes[:, note] = fade * state.notes[:, note] + credit

    def _see(self) -> Search:
        """The communities as this step shows them."""
        state, ties, forecast = self.state, self.ties, self.forecast
        count = len(state.names)
        weight = state.memory if self.settings.memory is None else self.settings.memory
        dissolved, upheaval = forecast.refuted((1 - state.mixing) * state.memory**2)
        if upheaval or not self.structured or weight == 0:
            return self._start(upheaval)
        centre = (
            state.beliefs.renamed(np.where(dissolved, -1, np.arange(count)))
            if dissolved.any()
            else state.beliefs
        )
        start = Fit.expecting(centre, state.mixing, Prior(centre, weight, self.settings.memory is not None))
        settled = forecast.settled(start)
        search = Search(ties, infer(ties, start.certain_of(settled), ~settled), self.aim, count)
        if self.guide and self.aim.wanted is None:
            search.merge()
            search.restore(self.guide.labels, 1.0 if self.lasting else 0.3)
        else:
            search.improve(3)
        search.changed |= np.append(dissolved, False)[forecast.labels]
        return search

    def _start(self, upheaval: bool) -> Search:
        """Communities from nothing: at first, while none has been found, and when the old ones are void."""
        state, ties, graph = self.state, self.ties, self.ties
        if self.guide:
            found = Search(ties, infer(ties, Fit.of(self.guide.labels, state.mixing), sweeps=2), self.aim)
        else:
            if self.remembers and not upheaval:
                graph = memory.pooled(ties.size, state.remembered, memory.worth_remembering(ties, None, 0, 0))
            found = afresh(graph, self.pooled_aim, thorough=upheaval or _is_round(state.searches))
        old = np.full(ties.size, -1, np.int32) if upheaval else self.forecast.labels
        found = renamed_after(found, old, len(state.names))
        if graph is not ties:
            beliefs = found.fit.beliefs
            on_step = infer(ties, replace(found.fit, prior=Prior(beliefs, 0.95, fixed=True)), sweeps=5)
            found = Search(ties, replace(on_step, beliefs=beliefs, prior=None), self.aim, found.unused)
        found.changed[:] = upheaval
        return found

    def _think_again(self, seen: Search, believed: np.ndarray) -> tuple[State, Ties]:
        """Remember the step's ties, and revise the communities in the light of all that are remembered."""
        state, pool = self._remember(seen, believed)
        beliefs, unused = seen.fit.beliefs, seen.unused
        due = state.unsearched >= (0.1 if self.lasting else 0.5)
        if not self.structured:
            return replace(state, unsearched=0.0, searches=state.searches + 1).holding(beliefs, unused), pool
        if not (due or self.lasting):
            return state.holding(beliefs, unused), pool
        start = beliefs.blended(state.beliefs, believed | (self.forecast.labels < 0))
        fit = infer(pool, Fit.expecting(start, state.mixing), None if due else self.active, sweeps=12)
        revised = np.full(pool.size, self.lasting)
        if due:
            state = replace(state, unsearched=0.0, searches=state.searches + 1)
            search = Search(pool, fit, self.pooled_aim, unused).improve(4)
            beliefs, revised = beliefs.renamed(search.names), revised | search.changed
            if rival := self._better_start(search, state):
                search, revised[:] = renamed_after(rival, search.groups.labels, search.unused), True
            fit, unused = search.fit, search.unused
        return state.holding(fit.beliefs.blended(beliefs, revised & (pool.degrees > 0)), unused), pool

    def _better_start(self, search: Search, state: State) -> Search | None:
        """Search from scratch now and then, in case small changes have led into a dead end.

        Communities that predict ties are kept even where, with many barely seen nodes, their labels cost
        more than they explain.
        """
        unfounded = search.worth < 0 and not support.predictive(state)
        if self.guide or not (unfounded or _is_round(state.searches)):
            return None
        rival = afresh(search.ties, self.pooled_aim, thorough=not unfounded)
        return rival if unfounded or rival.worth > max(search.worth, 0) + 3 else None

    def _remember(self, seen: Search, believed: np.ndarray) -> tuple[State, Ties]:
        state, ties = self.state, self.ties
        # A node's earlier ties speak of the community that it had then, so they go when it moves.
        kept = _stayed(state.beliefs, seen.fit.beliefs) if self.structured else np.ones(ties.size)
        kept = np.where(believed, kept * ~seen.changed, 1)
        known = state.notes[:, Note.SEEN] > 1
        # Faint communities need all the ties that they can get.
        newcomers = (
            0.0
            if self.guide or state.mixing > 0.35
            else float(ties.degrees[~known].sum() / len(ties.indices))
        )
        shares = seen.groups.shares
        usual = state.mixing if self.structured else seen.fit.mean_mixing
        now = memory.worth_remembering(
            ties, seen.fit if seen.groups.occupied > 1 else None, usual, shares @ shares
        )
        if self.forecast.cohesion < 0.6 * (1 - state.mixing):
            away, home = seen.changed & ~believed, self.forecast.labels
            outing = (away[now.first] | away[now.second]) & (home[now.first] != home[now.second])
            now.strength[outing] *= OUTING_WEIGHT
        summed = joined(ties.size, memory.faded(state.remembered, ties, kept, newcomers, self.lasting), now)
        lapsed = memory.still_lapsed(summed, state.remembered, state.lapsed, self.recall)
        unsearched = state.unsearched + float(2 * now.strength.sum() / summed.degrees.sum())
        state = replace(state, remembered=Pairs.of(summed), lapsed=lapsed, unsearched=unsearched)
        return state, memory.as_evidence(summed)

    def _reported(self, state: State, pool: Ties) -> State:
        if self.aim.wanted is not None:
            return replace(state, shown=np.ones(len(state.names), bool))
        if self.guide:
            later = np.append(self.state.shown, False)[self.state.beliefs.best]
            shown = support.supported_in_hindsight(state, self.ties, pool, later | self.guide.shown)
        else:
            shown = support.supported(state, self.ties, pool)
        state = replace(state, shown=shown, lasting=self.lasting)
        return replace(state, bank=self._faint(state))

    def _faint(self, state: State) -> faint.Bank:
        bank = state.bank
        if self.guide and bank.leader is None:
            # Going back, the filters have met these ties before: they cannot earn a place by them.
            return self.guide.bank if self.guide.bank.leader is not None else faint.Bank.idle(self.ties.size)
        certain = bank.leader is None and state.beliefs.certainty[self.active].mean() > 0.96
        plain = state.shown.any() and (
            certain or state.mixing < 0.45 or state.shown.sum() > max(faint.COUNTS) + 1
        )
        if plain or self.settings != Settings() or state.habits.repeating():
            return faint.Bank.idle(self.ties.size)
        return faint.advance(bank, self.ties, self.aim.random)


def _stayed(before: Beliefs, after: Beliefs) -> np.ndarray:
    """How much of each node's belief in its best community is left."""
    left = (after.odds * (after.labels == before.labels[:, :1])).sum(axis=1)
    return np.where(before.best >= 0, np.minimum(left / np.maximum(before.certainty, 1e-6), 1), 1)


def _is_round(number: int) -> bool:
    """0, 1, 2, 4, 8 and so on: ever more rarely."""
    return number & (number - 1) == 0
