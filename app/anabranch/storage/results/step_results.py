"""The published result of a step: its communities, flows and assignments."""

from collections import Counter
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from anabranch.storage.backends.bulk import insert_columns
from anabranch.storage.queries.scope import IDS, MAX_IDS_PER_QUERY, ResultKey
from anabranch.storage.results import records
from anabranch.storage.schema.steps import (
    assignments,
    build_draft_filter,
    build_version_filter,
    community_steps,
    flows,
    result_records,
    results,
)
from anabranch.tracking.flows import Flows, Moves
from anabranch.tracking.membership import NO_COMMUNITY
from anabranch.tracking.memory import Memory

if TYPE_CHECKING:
    from anabranch.tracking.measures import Measures


def write_communities(
    connection: sa.Connection, analysis_id: int, result_id: int, community_ids: np.ndarray, measures: Measures
) -> None:
    columns = {
        "result_id": result_id,
        "analysis_id": analysis_id,
        "community": community_ids,
        "size": measures.size,
        "strength": measures.strength,
        "ties": measures.ties,
        "inner_weight": measures.inner_weight,
        "outer_weight": measures.outer_weight,
        "density": measures.density,
        "conductance": measures.conductance,
        "core": [" ".join(str(node) for node in core if node >= 0) for core in measures.core.tolist()],
    }
    insert_columns(connection, community_steps, columns)


def write_moves(
    connection: sa.Connection, analysis_id: int, result_id: int, moves: Moves, step_flows: Flows
) -> None:
    assignment_columns = {
        "result_id": result_id,
        "analysis_id": analysis_id,
        "node_id": moves.node,
        "community": moves.community,
        "previous": moves.previous,
        "strength": moves.strength.astype(np.float64).round(4),
    }
    insert_columns(connection, assignments, assignment_columns)
    flow_columns = {
        "result_id": result_id,
        "source": step_flows.source,
        "target": step_flows.target,
        "size": step_flows.size,
        "arrived": step_flows.arrived,
    }
    insert_columns(connection, flows, flow_columns)


def read_memory(connection: sa.Connection, result_id: int) -> dict[str, np.ndarray]:
    return records.read_record(connection, result_records, result_id, "memory")


def read_last_memberships(
    connection: sa.Connection, analysis_id: int, node_ids: np.ndarray, absence: int
) -> Memory:
    """Return the last communities of `node_ids`, by replaying all of their assignments in the draft."""
    query = (
        sa.select(assignments.c.node_id, assignments.c.previous, assignments.c.community)
        .join(results)
        .where(assignments.c.analysis_id == analysis_id, build_draft_filter(results))
        .where(assignments.c.node_id.in_(IDS))
    )
    net_joins: Counter[tuple[int, int]] = Counter()
    for id_batch in batched(node_ids.tolist(), MAX_IDS_PER_QUERY, strict=False):
        for node_id, previous, community in connection.execute(query, {"ids": id_batch}):
            net_joins[node_id, previous] -= 1
            net_joins[node_id, community] += 1
    pairs = sorted(pair for pair, count in net_joins.items() if count > 0 and pair[1] != NO_COMMUNITY)
    member_ids, community_ids = np.array(pairs, np.int32).reshape(-1, 2).T
    return Memory.from_assignments(member_ids, community_ids, absence)


def find_latest_step(connection: sa.Connection, analysis_id: int, version: int) -> int | None:
    """Return the last step that has a result, either in `version` or provisional."""
    is_visible = sa.or_(build_version_filter(results, version), results.c.added_in.is_(None))
    query = sa.select(results.c.step).where(results.c.analysis_id == analysis_id, is_visible)
    return connection.scalar(query.order_by(results.c.step.desc()).limit(1))


def find_superseded_result(connection: sa.Connection, analysis_id: int, draft: int, step: int) -> ResultKey:
    """Among the results that `draft` replaces, return the one at `step`, else the next, else the last."""
    candidates: list[ResultKey] = []
    for is_superseded in (results.c.replaced_in == draft, results.c.added_in.is_(None)):
        query = sa.select(results.c.step, results.c.id).limit(1)
        query = query.where(results.c.analysis_id == analysis_id, is_superseded)
        row = connection.execute(query.where(results.c.step >= step).order_by(results.c.step)).first()
        if row := row or connection.execute(query.order_by(results.c.step.desc())).first():
            candidates.append(ResultKey(*row))
    return min(candidates, key=lambda key: (key.step < step, abs(key.step - step)))
