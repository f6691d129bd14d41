"""Infer which columns hold the source, the target, the time and the other roles."""

import re
from dataclasses import dataclass, fields
from typing import NoReturn

import numpy as np
import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers.inference import column_names
from anabranch.readers.inference.column_names import find_best_matches, normalize_name, stem_name
from anabranch.readers.inference.column_values import (
    compute_jaccard_index,
    extract_numbers,
    is_calendar_time,
    is_increasing,
    is_numeric,
    is_row_number,
    is_time_of_day,
)
from anabranch.readers.options import NONE, ReadOptions
from anabranch.readers.table import ColumnIndices, Table, cast_to_text

type _Roles = dict[str, ColumnIndices]
"""The roles decided so far. An empty tuple means that the table has no such column."""


@dataclass(frozen=True)
class ColumnRoles:
    """The column indices of each role. The time and the target may span several columns."""

    source: ColumnIndices = ()
    target: ColumnIndices = ()
    group: ColumnIndices = ()
    time: ColumnIndices = ()
    weight: ColumnIndices = ()
    kind: ColumnIndices = ()
    id: ColumnIndices = ()


def infer_column_roles(table: Table, options: ReadOptions) -> ColumnRoles:
    """Assign roles by `options`, the file format, the column names and the values, in that precedence."""
    roles: _Roles = {}
    for field in fields(ColumnRoles):
        if (value := getattr(options, field.name)) is not None:
            roles[field.name] = resolve_column_option(table, value, field.name)
    if len(_get_assigned(roles)) < sum(map(len, roles.values())):
        raise BadInputError(f"{table.name}: one column was given two roles. {_describe_columns(table)}")
    if options.at:
        roles.setdefault("time", ())
    if roles.get("group"):
        roles["target"] = ()
    for role, index in table.fixed_roles.items():
        if index not in _get_assigned(roles):
            roles.setdefault(role, (index,))
    if table.header:
        _assign_by_name(table, table.header, roles)
    elif table.fixed_roles:
        roles.setdefault("time", ())
    else:
        _assign_by_position(table, roles)
    if not roles.get("source") or not (roles.get("target") or roles.get("group")):
        _raise_missing_endpoints(table)
    return ColumnRoles(**roles)


def resolve_column_option(table: Table, value: str, role: str) -> ColumnIndices:
    """Return the columns that `value` selects for `role`: a name, a 1-based position, or `a+b`."""
    header = table.header or []
    for normalize in (str, normalize_name):
        key = normalize(value)
        matches = tuple(index for index, name in enumerate(header) if key and normalize(name) == key)
        if len(matches) > 1:
            raise BadInputError(
                f"{table.name} has several columns named {value!r}. Give --{role} a position."
            )
        if matches and (normalize is str or "+" not in value):
            return matches
    if value.lower() == NONE:
        return ()
    if re.fullmatch(r"[0-9]{1,6}", value) and 1 <= int(value) <= table.width:
        return (int(value) - 1,)
    if "+" in value and role in ("time", "target"):
        return tuple(
            index for term in value.split("+") for index in resolve_column_option(table, term.strip(), role)
        )
    raise BadInputError(f"{table.name} has no column {value!r} for --{role}. {_describe_columns(table)}")


def _get_assigned(roles: _Roles) -> set[int]:
    return {index for indices in roles.values() for index in indices}


def _list_unassigned(table: Table, roles: _Roles) -> list[int]:
    """Return the indices of the non-empty columns that have no role."""
    assigned = _get_assigned(roles)
    return [index for index in range(table.width) if index not in assigned and len(table.sample[index])]


def _describe_columns(table: Table) -> str:
    if table.header:
        titles = (table.get_column_title(index)[:40] for index in range(min(table.width, 30)))
        return f"Its columns are: {', '.join(titles)}."
    return f"It has no header, and {table.width} column{'s' * (table.width != 1)}."


def _raise_missing_endpoints(table: Table) -> NoReturn:
    if table.width < 2 and table.is_file:
        raise BadInputError(
            f"{table.name} seems to have one column, but an interaction needs a source and a target. "
            "If it uses an unusual delimiter, give --separator."
        )
    raise BadInputError(
        f"Cannot tell which columns of {table.name} are the source and the target. "
        f"{_describe_columns(table)} "
        "Give --source and --target (or --source and --group, for people in meetings)."
    )


def _select_candidate(table: Table, role: str, indices: list[int]) -> ColumnIndices:
    """Return at most one of `indices`, or raise. `from_id` is preferred to the non-unique `from_name`."""
    if len(indices) <= 1:
        return tuple(indices)
    titles = list(map(table.get_column_title, indices))
    ids = [
        index for index, title in zip(indices, titles, strict=True) if normalize_name(title).endswith("id")
    ]
    if len(ids) == 1 and len(set(map(stem_name, titles))) == 1:
        return (ids[0],)
    raise BadInputError(f"{table.name}: the {role} could be {' or '.join(titles)}. Give --{role}.")


def _assign_by_name(table: Table, header: list[str], roles: _Roles) -> None:
    def assign_role(role: str, indices: list[int]) -> None:
        if role not in roles and (
            candidates := [index for index in indices if index not in _get_assigned(roles)]
        ):
            roles[role] = _select_candidate(table, role, candidates)

    def match_unassigned(ranked_names: list[set[str]]) -> list[int]:
        return find_best_matches(header, ranked_names, _get_assigned(roles))

    sources, targets = column_names.find_endpoint_columns(header)
    if "target" in roles or "source" in roles:
        source_names, target_names = zip(*column_names.ENDPOINT_NAMES, strict=True)
        sources = sources or find_best_matches(header, [*source_names, *column_names.PERSON_NAMES])
        targets = targets or find_best_matches(header, target_names)
    assign_role("source", sources)
    assign_role("target", targets)
    if "target" not in roles and match_unassigned(column_names.GROUP_NAMES):
        assign_role("source", match_unassigned(column_names.PERSON_NAMES))
        if "source" in roles:
            assign_role("group", match_unassigned(column_names.GROUP_NAMES))
            roles["target"] = ()
    if "time" not in roles:
        roles["time"] = find_time_by_name(table, _get_assigned(roles)) or _find_time_by_values(table, roles)
        unassigned = [] if roles["time"] else _list_unassigned(table, roles)
        possible_times = [index for index in unassigned if column_names.has_time_keyword(header[index])]
        if possible_times and is_numeric(table.sample[possible_times[0]]):
            title = header[possible_times[0]]
            raise BadInputError(
                f"{table.name}: {title} may be the time. Give --time {title!r} or --time none."
            )
    if not roles.get("group"):
        for rank, names in enumerate(column_names.WEIGHT_NAMES):
            matches = match_unassigned([names])
            assign_role(
                "weight", [index for index in matches if rank == 0 or is_numeric(table.sample[index])]
            )
    kinds = match_unassigned(column_names.KIND_NAMES)[:1]
    # Gephi's `Type` column holds the edge direction.
    if kinds and str(table.sample[kinds[0]].first()).lower() not in ("directed", "undirected"):
        assign_role("kind", kinds)
    if missing := [role for role in ("source", "target") if role not in roles]:
        remaining = [
            index
            for index in _list_unassigned(table, roles)
            if header[index] and not is_row_number(table, index)
        ]
        if len(remaining) == len(missing):
            roles.update({role: (index,) for role, index in zip(missing, remaining, strict=True)})


def find_time_by_name(table: Table, excluded: set[int]) -> ColumnIndices:
    """Return the columns, other than `excluded`, whose names identify them as the time."""
    header = table.header or []
    matches_by_rank = [find_best_matches(header, [names], excluded) for names in column_names.TIME_NAMES]
    if not (best_matches := next(filter(None, matches_by_rank), None)):
        return ()
    year, month, day = (find_best_matches(header, [{name}], excluded) for name in ("year", "month", "day"))
    if best_matches is matches_by_rank[-1] and year and month:
        return (year[0], month[0], *day[:1])
    all_matches = [index for matches in matches_by_rank for index in matches]
    if len(all_matches) > 1:
        times_of_day = [index for index in all_matches if is_time_of_day(table.sample[index])]
        dates = [
            index
            for index in all_matches
            if index not in times_of_day and is_calendar_time(table.sample[index])
        ]
        if times_of_day and dates:
            return (dates[0], times_of_day[0])
        if dates and not set(dates) & set(best_matches):  # Next to a date, `time` may be a duration.
            return _select_candidate(table, "time", [*best_matches, *dates])
    return _append_time_of_day(table, _select_candidate(table, "time", best_matches), excluded)


def _find_time_by_values(table: Table, roles: _Roles) -> ColumnIndices:
    unassigned = _list_unassigned(table, roles)
    candidates = [index for index in unassigned if is_calendar_time(table.sample[index])]
    textual = [index for index in candidates if not is_numeric(table.sample[index])]
    if len(candidates) > 1 and not table.header and "source" not in roles:  # Long ids resemble Unix times.
        candidates = [index for index in candidates if index not in unassigned[:2]] or candidates
    return _append_time_of_day(
        table, _select_candidate(table, "time", textual or candidates), _get_assigned(roles)
    )


def _append_time_of_day(table: Table, indices: ColumnIndices, excluded: set[int]) -> ColumnIndices:
    """If `indices` is a date column and the next column holds times of day, return both."""
    if not indices or (next_index := indices[0] + 1) >= table.width or next_index in excluded:
        return indices
    dates = table.sample[indices[0]]
    if dates.dtype in (pl.String, pl.Date) and is_time_of_day(table.sample[next_index]):
        first_date = str(dates.cast(pl.String).first())
        if ":" not in first_date and not first_date.isdigit():
            return (*indices, next_index)
    return indices


def _assign_by_position(table: Table, roles: _Roles) -> None:
    """Assign roles without a header. SNAP has `u v t`, KONECT `u v w t`, and SocioPatterns `t i j ...`."""
    missing = [role for role in ("source", "target") if role not in roles]
    if len(missing) == 2 and _is_node_list(table):
        raise BadInputError(
            f"{table.name} looks like a list of nodes and their attributes: "
            "load it with `anabranch attributes`. If it does hold interactions, give --source and --target."
        )
    has_extra_columns = len(_list_unassigned(table, roles)) > len(missing)
    if has_extra_columns and "time" not in roles and (time_indices := _find_time_by_values(table, roles)):
        roles["time"] = time_indices
    unassigned = _list_unassigned(table, roles)
    if missing and len(unassigned) > 2 and table.width > 3 and unassigned[0] == 0 and is_row_number(table, 0):
        unassigned = unassigned[1:]
    if (
        len(missing) == 2
        and len(unassigned) > 2
        and "time" not in roles
        and _is_time_first(table, unassigned)
    ):
        roles["time"], unassigned = (unassigned[0],), unassigned[1:]
    roles.update({role: (index,) for role, index in zip(missing, unassigned, strict=False)})
    remaining = unassigned[len(missing) :]
    if not remaining or roles.get("group"):
        return
    third = table.sample[remaining[0]]
    if "time" in roles:
        if is_numeric(third) and (not roles["time"] or remaining[0] < roles["time"][0]):
            roles.setdefault("weight", (remaining[0],))
    elif len(remaining) == 1 and is_numeric(third):
        roles["time" if "weight" in roles else _classify_numeric_column(table, remaining[0])] = (
            remaining[0],
        )
    elif (
        len(remaining) == 2
        and is_numeric(third)
        and is_increasing(table.sample[remaining[1]])
        and not is_increasing(third)
    ):
        roles["time"] = (remaining[1],)
        roles.setdefault("weight", (remaining[0],))
    elif any(cast_to_text(table.sample[index]).str.contains(r"\d").any() for index in remaining):
        raise BadInputError(
            f"Cannot tell which column of {table.name} is the time. {_describe_columns(table)} "
            "Give --source, --target and --time as positions from 1, or --time none."
        )


def _is_node_list(table: Table) -> bool:
    """Return whether `table` has unique numeric ids followed only by categorical text, such as a class."""
    ids, *others = table.sample
    if len(ids) < 30 or ids.n_unique() < len(ids) or not others or not is_numeric(ids):
        return False
    is_text = all(len(cells) and not is_numeric(cells) and not is_calendar_time(cells) for cells in others)
    if not is_text or 4 * others[0].n_unique() >= len(ids):
        return False
    return not any(compute_jaccard_index(others[0], cells) for cells in others[1:])


def _is_time_first(table: Table, indices: list[int]) -> bool:
    """Return whether the first three `indices` are `t i j`, given that source and target share their ids."""
    first, second, third = (table.sample[index] for index in indices[:3])
    if not is_numeric(first) or is_increasing(third):
        return False
    if not is_numeric(second) and not is_numeric(third):
        return True
    left_overlap, right_overlap = compute_jaccard_index(first, second), compute_jaccard_index(second, third)
    if right_overlap > 2 * left_overlap and right_overlap > 0.1:
        return True
    if is_increasing(first) and right_overlap >= left_overlap > 0:
        raise BadInputError(
            f"{table.name} has no header, and its time could be the first column or the third. "
            "Give --source, --target and --time as positions from 1."
        )
    return False


def _classify_numeric_column(table: Table, index: int) -> str:
    """Return the role of column `index`, "time" or "weight". Raise `BadInputError` if it is ambiguous."""
    values = extract_numbers(table.sample[index])
    if (values == 1).all():
        return "weight"
    is_natural = (values % 1 == 0).all() and values.min() >= 0
    if np.median(values) >= 10_000 or (is_natural and (values.min() == 0 or (np.diff(values) >= 0).all())):
        return "time"
    raise BadInputError(
        f"{table.name} has no header, and column {index + 1} could be a time or a weight. "
        f"Give --time {index + 1} or --weight {index + 1}."
    )
