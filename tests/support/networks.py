"""Small networks to feed in, and the answers in forms that compare."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import polars as pl

from anabranch.generating.planted import planted
from anabranch.generating.recipe import Recipe
from anabranch.generating.tables import tables
from anabranch.service.catalog import load_operations
from anabranch.service.export import export_frame

FIRST_SECOND, DAY = 1_704_067_200, 86_400


def build_labels(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def build_cliques(day, *groups):
    """Rows in which every two members of each group meet, some days after 1 January 2024."""
    time = FIRST_SECOND + day * DAY
    return [{"source": a, "target": b, "time": time} for group in groups for a, b in combinations(group, 2)]


def build_planted_network(steps, nodes=120, seed=0, upheaval=0.1):
    """Daily interactions of groups that lose members, merge and split."""
    recipe = Recipe(
        nodes=nodes, steps=steps, smallest=15, largest=40, absence=0.1, upheaval=upheaval, seed=seed
    )
    return tables(planted(recipe)).interactions


def execute_operation(database, name, /, **arguments):
    return load_operations()[name].execute(database, **arguments)


def read_communities(database, network, **which):
    """{step: {id: members}}, where nodes in no community are under None."""
    found = defaultdict(lambda: defaultdict(set))
    rows = export_frame(database, network, **which).select("step", "community", "node")
    for step, community, node in rows.iter_rows():
        found[step][community].add(node)
    return {step: dict(groups) for step, groups in found.items()}


def read_partitions(database, network, **which):
    """Everything in an answer but the ids: each group's step, members and strengths."""
    rows = export_frame(database, network, **which).sort("node")
    groups = rows.group_by("step", "start", "community").agg("node", "strength")
    return {
        (step, start, community is None, tuple(nodes), tuple(strengths))
        for step, start, community, nodes, strengths in groups.iter_rows()
    }


def select_days(rows, first, last):
    """The rows of some days, both included."""
    return rows.filter(((pl.col("time") - FIRST_SECOND) // DAY).is_between(first, last))


def build_days(day_numbers, *groups):
    """Return the rows of `cliques` for each of `day_numbers`."""
    return [row for day in day_numbers for row in build_cliques(day, *groups)]


def build_random_edges(node_count, edge_count, time=1):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(node_count, size=(2, edge_count))
    return pl.DataFrame({"source": sources, "target": targets, "time": time})
