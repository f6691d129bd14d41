"""The demo network: weekly messages among the fictional members of a town's clubs."""

from collections.abc import Iterator

import numpy as np

from anabranch.generating.steps import PlantedStep, TrueEvent, sample_edges

WEEK_COUNT, WINDOW = 14, "1w"
WEEKLY_MESSAGES_PER_NODE, MIXING = 9, 0.07

CLUBS = ("Choir", "Band", "Runners", "Rowers", "Gardeners", "Chess club", "Trail runners", "Film club")
CHOIR, BAND, RUNNERS, ROWERS, GARDENERS, CHESS, TRAIL, FILM = range(len(CLUBS))
_INITIAL_SIZES = {CHOIR: 24, BAND: 15, RUNNERS: 38, ROWERS: 22, GARDENERS: 18, CHESS: 16, FILM: 17}
_TRAIL_SIZE = 15

_GIVEN_NAMES = (
    "Ada Bruno Chiara Dev Elif Farid Greta Hugo Imani Jonas Keiko Luis Maya Nils Olga Pablo Quinn Rosa Sami "
    "Tomas Uma Viktor Wanda Xavi Yara Zoltan Amara Boris Carmen"
)
_FAMILY_NAMES = (
    "Alder Birch Cedar Dune Elm Fern Glen Heath Isle Juniper Kestrel Larch Moss Nettle Oakley Pike Quarry "
    "Reed Sorrel Thorn Upland Vale Wren"
)

SYNOPSIS = """\
150 made-up people in a town's clubs exchange messages for 14 weeks. This is what really happens:
  step  3  the band joins the choir
  step  6  the trail runners split from the runners
  step  8  newcomers start a film club
  step 10  the gardeners return, after five silent weeks
Five people also change clubs. The analysis sees only who wrote to whom, and when."""

EVENTS = {
    3: TrueEvent("merge", CHOIR, BAND),
    6: TrueEvent("split", RUNNERS, TRAIL),
    8: TrueEvent("birth", FILM),
    10: TrueEvent("resurgence", GARDENERS),
}
_GARDENERS_INACTIVE_WEEKS = range(5, 10)
_MOVES = {
    2: (ROWERS, CHESS),
    5: (RUNNERS, ROWERS),
    9: (CHOIR, FILM),
    11: (CHESS, GARDENERS),
    12: (ROWERS, TRAIL),
}


def list_person_names() -> list[str]:
    """Return a name for each node. The two lists have coprime lengths, so the names are unique."""
    given_names, family_names = _GIVEN_NAMES.split(), _FAMILY_NAMES.split()
    node_count = sum(_INITIAL_SIZES.values())
    return [
        f"{given_names[node % len(given_names)]} {family_names[node % len(family_names)]}"
        for node in range(node_count)
    ]


def generate_demo_steps(seed: int = 0) -> Iterator[PlantedStep]:
    """Yield one step per week. Community labels are indices in `CLUBS`."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(list(_INITIAL_SIZES), list(_INITIAL_SIZES.values())).astype(np.int32)
    node_weights = rng.integers(3, 7, len(truth))
    pending = truth == FILM
    for week in range(WEEK_COUNT):
        truth, event = truth.copy(), EVENTS.get(week)
        match event:
            case TrueEvent("merge", survivor, absorbed):
                truth[truth == absorbed] = survivor
            case TrueEvent("split", parent, int(child)):
                truth[np.flatnonzero(truth == parent)[-_TRAIL_SIZE:]] = child
            case TrueEvent("birth"):
                pending[:] = False
        if week in _MOVES:
            old_club, new_club = _MOVES[week]
            truth[rng.choice(np.flatnonzero(truth == old_club))] = new_club
        active = ~pending & ~((truth == GARDENERS) & (week in _GARDENERS_INACTIVE_WEEKS))
        edge_count = WEEKLY_MESSAGES_PER_NODE * active.sum()
        source, target = sample_edges(rng, truth, node_weights * active, edge_count, MIXING)
        yield PlantedStep(source, target, truth, (event,) if event else ())
