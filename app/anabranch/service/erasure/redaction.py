"""Replace a forgotten label where it occurs in other text, such as another node's attribute."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import partial

import sqlalchemy as sa

from anabranch.formatting import format_count
from anabranch.storage import free_text
from anabranch.storage.interactions import nodes

PLACEHOLDER = "(forgotten)"
_AMBIGUOUS_LABEL = re.compile(r"[0-9]{1,5}|[ -~]{1,2}")
"""Labels that ordinary values equal by chance, as the node 5 does an age, or the node B a class."""
_LIST_ITEM = re.compile(r"[^;,|\s](?:[^;,|]*[^;,|\s])?")


def redact_label(
    connection: sa.Connection, network_id: int, label: str, reference_attributes: Collection[str]
) -> list[str]:
    """Redact `label` in attribute values, community names and file names. Return notes on what was done.

    An ambiguous label is redacted only in `reference_attributes`, which the user says refer to nodes.
    """
    pattern = re.compile(rf"(?<![^\W_]){re.escape(unicodedata.normalize('NFC', label))}(?![^\W_])")
    redact = partial(_redact_text, pattern)
    is_ambiguous = bool(_AMBIGUOUS_LABEL.fullmatch(label))
    redacted_names, kept_names = set(), set()
    for name, value in free_text.list_attribute_values(connection, network_id):
        # A value such as "Ann Lee" that is another node's label refers to that node, and not to "Ann".
        if redact(value) == value or nodes.find_node_id(connection, network_id, value) is not None:
            continue
        if is_ambiguous and name not in reference_attributes:
            kept_names.add(name)
        else:
            free_text.replace_attribute_value(connection, network_id, name, value, redact(value))
            redacted_names.add(name)
    locations = [f"the attribute {name!r}" for name in sorted(redacted_names)]
    if not is_ambiguous:
        counts = {
            "community name{s}": free_text.rewrite_community_names(connection, network_id, redact),
            "batch name{s}": free_text.rewrite_file_names(connection, network_id, redact),
        }
        locations += [format_count(count, noun) for noun, count in counts.items() if count]
    notes = [f"Replaced the label with {PLACEHOLDER} in: {', '.join(locations)}."] if locations else []
    if kept_names:
        notes.append(
            f"Other nodes have the same text as a value of: {', '.join(sorted(kept_names))}. It is short "
            "enough to be a coincidence, and was kept. If an attribute refers to nodes, repeat this with "
            "--in-attributes NAME."
        )
    return notes


def redact_forgotten_labels(
    connection: sa.Connection, network_id: int, values: Sequence[str]
) -> dict[str, str]:
    """Return a replacement for each of `values` that is a forgotten label, or lists one.

    Only a hash of such a label remains, so one inside a sentence cannot be found.
    """
    candidates = {*values, *(item for value in values for item in _LIST_ITEM.findall(value))}
    names = [name for name in candidates if not _AMBIGUOUS_LABEL.fullmatch(name)]
    is_forgotten = nodes.find_forgotten(connection, network_id, names)
    placeholders = {name: PLACEHOLDER for name, matches in zip(names, is_forgotten, strict=True) if matches}
    replacements = {
        value: placeholders.get(value)
        or _LIST_ITEM.sub(lambda item: placeholders.get(item[0], item[0]), value)
        for value in (values if placeholders else ())
    }
    return {value: replacement for value, replacement in replacements.items() if replacement != value}


def _redact_text(pattern: re.Pattern[str], text: str) -> str:
    redacted, match_count = pattern.subn(PLACEHOLDER, unicodedata.normalize("NFC", text))
    return redacted if match_count else text
