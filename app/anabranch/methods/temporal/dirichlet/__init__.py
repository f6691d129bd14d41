"""The default method: a block model for each snapshot, under a Dirichlet prior centred on Z(t-1).

`filtering` holds the outline of a step; docs/explanation/dirichlet.md explains the model.
"""

import numpy as np

from anabranch.methods.contract import Method, Result, Step
from anabranch.methods.temporal.dirichlet.arranging import arrange
from anabranch.methods.temporal.dirichlet.filtering import advance
from anabranch.methods.temporal.dirichlet.hindsight import revise
from anabranch.methods.temporal.dirichlet.settings import Settings
from anabranch.methods.temporal.dirichlet.state import State


def detect(step: Step, settings: Settings) -> Result:
    state, ties, rows = arrange(State.read(step.previous), step.snapshot)
    state = advance(state, ties, settings, np.random.default_rng(step.seed))
    view = state.view
    figures = {"memory": view.memory, "mixing": view.mixing, "lasting": float(state.lasting)}
    return Result(view.memberships(rows), state.record, figures)


METHOD = Method(
    purpose="Communities that last and change, with nothing to tune. It reports only what the data supports.",
    limit="Millions of ties in a step.",
    parameters=Settings,
    detect=detect,
    revise=revise,
    temporal=True,
    lasting_labels=True,
    inline_edge_limit=None,
)
