"""Queries that evaluate a partition: internal metrics, significance, and agreement with a reference."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from anabranch.errors import BadInputError
from anabranch.methods import registry
from anabranch.methods.alignment import align_rows
from anabranch.methods.contract import Memberships, Step
from anabranch.methods.validation import check_range
from anabranch.metrics.modularity import compute_membership_modularity, compute_primary_labels
from anabranch.service.queries.hierarchies import get_step_metrics
from anabranch.service.queries.overview import get_core_labels
from anabranch.service.queries.partitions import read_stored_partition
from anabranch.service.registry import Cost, Page, Table, query
from anabranch.service.view import Period, StepSelection, View, load_view
from anabranch.snapshots.graph import Snapshot
from anabranch.storage.interactions import attributes
from anabranch.storage.queries import communities
from anabranch.storage.queries.scope import list_result_ids
from anabranch.tracking.membership import NO_COMMUNITY, MembershipTable

MAX_SAMPLE_COUNT = 999

type NodeLabelling = tuple[np.ndarray, np.ndarray]
"""Node ids and their labels. A negative label means unassigned."""


@query(
    "quality", "methods", cost=lambda arguments: Cost.COMPUTATION if arguments.get("samples") else Cost.SCAN
)
def evaluate_quality(
    view: View,
    *,
    when: StepSelection,
    samples: Annotated[int | None, "Test against chance, on this many rewired copies of the step."] = None,
) -> Table:
    """A step's modularity and clustering, the figures of each community, and a test against chance.

    The test runs the method on the step alone and on copies whose ties are shuffled with every node keeping
    its number of them. p is the share of the copies whose modularity is as high.
    """
    from anabranch.metrics.clustering import compute_clustering

    check_range("samples", samples, 2, MAX_SAMPLE_COUNT)
    snapshot = view.read_snapshot(when.step)
    adjacency, partition = snapshot.adjacency, read_stored_partition(view, when.step, snapshot)
    coefficients, transitivity = compute_clustering(adjacency)
    records = communities.list_communities(view.scope, view.get_result(when.step).id, Page())
    records = sorted(records, key=lambda record: record.community)
    community_ids = [record.community for record in records]
    partition = partition._replace(label=np.searchsorted(community_ids, partition.label).astype(np.int32))
    labels = view.get_community_labels(community_ids)
    coefficient_sums = np.bincount(partition.label, coefficients[partition.node])
    columns = {
        "community": community_ids,
        "label": [labels[community] for community in community_ids],
        "size": [record.size for record in records],
        "density": [record.density for record in records],
        "conductance": [record.conductance for record in records],
        "clustering": (coefficient_sums / np.bincount(partition.label)).tolist(),
        "core": get_core_labels(view, records),
    }
    facts: dict[str, Any] = {
        "step": view.get_step_number(when.step),
        "modularity": compute_membership_modularity(adjacency, partition),
        "mean_clustering": float(coefficients.mean()),
        "transitivity": transitivity,
        **get_step_metrics(view, when.step),
    }
    if registry.load_method(view.analysis.settings.method).overlapping:
        from anabranch.methods.overlapping import affiliation

        model = affiliation.fit(adjacency, partition)
        columns["tie_chance"], facts["background_chance"] = model.chances.tolist(), model.background
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: -row[2])
    if samples is not None:
        facts |= _run_significance_test(view, snapshot, samples)
    return Table(list(columns), rows, _build_quality_notes(facts), facts)


@query("clustering", "methods")
def list_clustering_coefficients(view: View, *, when: StepSelection) -> Table:
    """Each node's clustering coefficient at a step: the share of its pairs of neighbours that are tied."""
    from anabranch.metrics.clustering import compute_clustering

    snapshot = view.read_snapshot(when.step)
    coefficients, transitivity = compute_clustering(snapshot.adjacency)
    degrees = np.diff(snapshot.adjacency.indptr)
    order = np.argsort(-degrees, kind="stable")
    node_labels = view.get_node_labels(snapshot.nodes[order])
    rows = list(zip(node_labels, degrees[order].tolist(), coefficients[order].tolist(), strict=True))
    facts = {
        "step": view.get_step_number(when.step),
        "mean_clustering": float(coefficients.mean()),
        "transitivity": transitivity,
    }
    return Table(("node", "ties", "clustering"), rows, facts=facts)


@query("compare", "methods")
def compare_partitions(
    view: View,
    *,
    period: Period,
    against: Annotated[str | None, "Another analysis of the network."] = None,
    against_version: Annotated[int | None, "Its version or, alone, another version of this analysis."] = None,
    attribute: Annotated[str | None, "A node attribute, in place of an analysis."] = None,
) -> Table:
    """How far the communities agree, step by step, with another analysis or with a node attribute.

    Only nodes known to both sides count. A node in no community stands alone, and one in several counts in
    its strongest. Where windows differ, a step is held against the other analysis's step at its start.
    """
    from anabranch.metrics.agreement import compute_agreement

    if (attribute is None) == (against is None and against_version is None):
        raise BadInputError("Say what to compare with: give either `against`, an analysis, or `attribute`.")
    steps = [row.step for row in list_result_ids(view.scope, period.first, period.last)]
    if attribute is None:
        other_view = load_view(
            view.connection, view.network.name, against or view.analysis.name, against_version
        )
        title = f"{other_view.analysis.name}, version {other_view.version.number}"
        references = _iter_analysis_labels(view, other_view, steps)
    else:
        title, references = attribute, _iter_attribute_labels(view, attribute, steps)
    rows: list[tuple[Any, ...]] = []
    labellings = map(_get_primary_labels, view.iter_memberships(steps))
    for step, (node_ids, labels), reference in zip(steps, labellings, references, strict=True):
        is_shared = np.isin(node_ids, reference[0])
        if (shared_count := int(is_shared.sum())) > 1:
            scores = compute_agreement(labels[is_shared], align_rows(*reference, node_ids[is_shared]))
            rows.append((*view.get_step_cells(step), shared_count, scores.nmi, scores.ami, scores.ari))
    columns = ("step", "start", "nodes", "nmi", "ami", "ari")
    means = {f"mean_{columns[i]}": sum(row[i] for row in rows) / len(rows) for i in (3, 4, 5) if rows}
    note = "No step has two nodes that both sides know."
    if rows:
        note = "Against {}: mean NMI {:.3f}, AMI {:.3f}, ARI {:.3f}.".format(title, *means.values())
    return Table(columns, rows, [note], {"against": title, **means})


def _build_quality_notes(facts: dict[str, Any]) -> list[str]:
    templates = [
        "Step {step}: modularity {modularity:.3f}, mean clustering {mean_clustering:.3f}, "
        "transitivity {transitivity:.3f}."
    ]
    if "cophenetic_correlation" in facts:
        templates.append("The dendrogram's cophenetic correlation is {cophenetic_correlation:.3f}.")
    if "p" in facts:
        templates.append(
            "On this step alone the method reaches modularity {modularity_alone:.3f}, and on rewired copies "
            "{chance_mean:.3f} ± {chance_deviation:.3f}: "
            + ("p = {p:.3g}." if facts["z"] is None else "z = {z:.1f}, p = {p:.3g}.")
        )
    else:
        templates.append("To test this against chance, give `samples`, such as 99.")
    return [template.format(**facts) for template in templates]


def _run_significance_test(view: View, snapshot: Snapshot, samples: int) -> dict[str, float | None]:
    from anabranch.metrics.significance import compute_significance

    settings = view.analysis.settings
    if settings.parameters.get("attributes") or settings.parameters.get("directed"):
        raise BadInputError(
            "Rewiring cannot test an analysis that uses attributes or directions. Drop `samples`."
        )
    detect = registry.load_method(settings.method).detect
    parameters = registry.parse_parameters(settings.method, settings.parameters)
    result = compute_significance(
        snapshot, lambda graph: detect(Step(graph), parameters).memberships, samples
    )
    return {
        "modularity_alone": result.modularity,
        "chance_mean": result.null_mean,
        "chance_deviation": result.null_deviation,
        "z": result.z,
        "p": result.p,
    }


def _get_primary_labels(table: MembershipTable) -> NodeLabelling:
    node_ids, node_indices = np.unique(table.node, return_inverse=True)
    labels = compute_primary_labels(Memberships(node_indices, table.community, table.strength), len(node_ids))
    return node_ids, np.where(labels == NO_COMMUNITY, -1, labels)


def _iter_analysis_labels(view: View, other_view: View, steps: list[int]) -> Iterator[NodeLabelling]:
    """Yield the labelling that `other` has at the start time of each of `view`'s `steps`."""
    if view.windowing != other_view.windowing:
        steps = [other_view.windowing.get_step(view.windowing.get_start(step)) for step in steps]
    return map(_get_primary_labels, other_view.iter_memberships(steps))


def _iter_attribute_labels(view: View, name: str, steps: list[int]) -> Iterator[NodeLabelling]:
    """Yield the values of attribute `name` at the end of each of `steps`, as integer labels."""
    attributes.check_attribute_exists(view.attributes, name)
    is_time_varying = attributes.is_dated(view.attributes, name)

    @lru_cache(1)
    def read_labelling(time: int | None) -> NodeLabelling:
        values = attributes.get_values(view.attributes, name, time)
        return values["node_id"].to_numpy(), values["value"].rank("dense").to_numpy().astype(np.int64)

    return (read_labelling(view.get_last_tick(step) if is_time_varying else None) for step in steps)
