"""Match column names against the conventional names of each role."""

import re
import unicodedata
from collections.abc import Container, Sequence
from functools import lru_cache

ENDPOINT_NAMES = [
    (set(sources.split()), set(targets.split()))
    for sources, targets in [
        (
            "from sender caller calling mailfrom",
            "to recipient recipients receiver receivers callee called mailto",
        ),
        ("source src origin", "target targets dst dest destination tgt trg sink"),
        (
            "author actor ego follower rater reviewer giver mentioner retweeter",
            "alter partner contact friend followee followed following ratee reviewee mention mentions "
            "mentioned replyto inreplyto parentauthor retweeted",
        ),
        ("head von de absender quelle", "tail an nach para empfanger ziel"),
    ]
]
_LETTER_PAIRS = [("u", "v"), ("i", "j"), ("a", "b"), ("x", "y")]

# In order of preference; names in one set have equal rank.
TIME_NAMES = [
    {"time", "timestamp", "datetime", "when", "ts", "t", "unixtime", "unixtimestamp", "epoch", "edgetime"},
    {
        "date",
        "sentat",
        "sent",
        "createdat",
        "created",
        "createdutc",
        "start",
        "starttime",
        "startdate",
        "onset",
    },
    {"datum", "zeit", "fecha", "data"},
    {"step", "timestep", "season", "wave", "period", "round", "snapshot", "book", "episode"},
    {"year", "month", "week", "day", "quarter"},
]
WEIGHT_NAMES = [
    {"weight", "weights", "w", "edgeweight", "strength", "gewicht", "peso", "poids"},
    {"count", "n", "frequency", "freq", "value", "rating", "sign", "interactions", "numinteractions"},
]
KIND_NAMES = [{"kind", "interactiontype", "edgetype", "layer"}, {"type", "relation", "relationship"}]
GROUP_NAMES = [
    {"meeting", "thread", "conversation", "session", "paper"},
    {"event", "group", "channel", "room", "topic"},
]
PERSON_NAMES = [
    {"node", "person", "user", "member", "participant", "attendee", "author", "actor", "sender"},
    {"name"},
]

_GENERIC_SUFFIX = r"(?:id|ids|name|label|node|user|email|address|account|number|screenname)"


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Reduce `name` to lower-case letters and digits, without accents or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", unicodedata.normalize("NFKD", name).lower())


@lru_cache(maxsize=4096)
def stem_name(name: str) -> str:
    """Normalize `name` and strip generic affixes: `FromNodeId` and `from_user` both become `from`."""
    unprefixed = re.sub(r"^(?:id|user|node)(?=from|to$|source|target)", "", normalize_name(name))
    return re.sub(rf"(?<=.){_GENERIC_SUFFIX}+$", "", unprefixed)


def find_best_matches(
    header: Sequence[str], ranked_names: Sequence[set[str]], excluded: Container[int] = ()
) -> list[int]:
    """Return the indices in `header`, except `excluded`, that match `ranked_names` at the best rank."""
    for names in ranked_names:
        for normalize in (normalize_name, stem_name):
            indices = [
                index
                for index, name in enumerate(header)
                if normalize(name) in names and index not in excluded
            ]
            if indices:
                return indices
    return []


def find_endpoint_columns(
    header: Sequence[str], *, allow_short_names: bool = True
) -> tuple[list[int], list[int]]:
    """Return the indices in `header` of the candidate source columns, and of the candidate target columns.

    Names such as `u` or `user1` could be node ids, so pass `allow_short_names` only for a confirmed header.
    """
    all_source_names = set().union(*(pair[0] for pair in ENDPOINT_NAMES), PERSON_NAMES[0])
    all_target_names = set().union(*(pair[1] for pair in ENDPOINT_NAMES))
    for source_names, target_names in [*ENDPOINT_NAMES, (all_source_names, all_target_names)]:
        sources, targets = (
            find_best_matches(header, [source_names]),
            find_best_matches(header, [target_names]),
        )
        if sources and targets:
            return sources, targets
    names = list(map(normalize_name, header))
    pairs = [(name, re.sub(r"1(?=\D*$)", "2", name)) for name in names if re.fullmatch(r"\D{2,}1\D*", name)]
    pairs += [
        (name, name[:-1] + "b") for name in names if re.fullmatch(r"(node|user|person|id|actor)a", name)
    ]
    pairs += [
        (name, target + name.removeprefix(source))
        for source, target in (("source", "target"), ("src", "dst"), ("sender", "receiver"), ("from", "to"))
        for name in names
        if name.startswith(source)
    ]
    if allow_short_names:
        pairs += _LETTER_PAIRS
    else:
        pairs = [pair for pair in pairs if re.match("node|character|id|vertex|source", pair[0])]
    for source, target in pairs:
        if source in names and target in names:
            return [names.index(source)], [names.index(target)]
    return [], []


def has_endpoint_names(cells: Sequence[str], *, allow_short_names: bool = False) -> bool:
    return bool(find_endpoint_columns(cells, allow_short_names=allow_short_names)[0])


def has_time_keyword(name: str) -> bool:
    return bool(re.search(r"time|date|year|month|week", normalize_name(name)))


def is_header(cells: Sequence[str]) -> bool:
    """Return whether the names in `cells` alone identify the row as a header."""
    roles = (TIME_NAMES, WEIGHT_NAMES, GROUP_NAMES, PERSON_NAMES)
    role_count = sum(bool(find_best_matches(cells, ranked_names)) for ranked_names in roles)
    starts_with_node = bool(cells) and stem_name(cells[0]) in ("node", "id", "name", "person")
    return has_endpoint_names(cells, allow_short_names=role_count > 0) or role_count >= 2 or starts_with_node
