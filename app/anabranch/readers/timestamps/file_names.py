"""Derive times from file names, for input with one file for each step."""

import re
from collections.abc import Sequence
from pathlib import PurePath

_DATE = r"(?<!\d)(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)|(?<!\d)(\d{4})[-_.](\d\d?)(?:[-_.](\d\d?))?(?!\d)"


def infer_file_times(names: Sequence[str]) -> tuple[list[str], str]:
    """Return a time for each of `names`, and its origin: a date, the only varying number, or the position."""
    matches = [re.search(_DATE, PurePath(name).name) for name in names]
    if all(matches):
        dates = [[int(group) for group in match.groups() if group] for match in matches if match]
        if all(1800 < year < 2200 and 1 <= month <= 12 for year, month, *_ in dates):
            return [
                f"{year}-{month:02}-{(*day, 1)[0]:02}" for year, month, *day in dates
            ], "the date in its name"
    numbers = [re.findall(r"[0-9]+", name) for name in names]
    if len(set(map(len, numbers))) == 1:
        varying = [list(column) for column in zip(*numbers, strict=True) if len(set(column)) > 1]
        if len(varying) == 1:
            return varying[0], "the number in its name"
    return [str(position) for position in range(1, len(names) + 1)], "its place in the list"
