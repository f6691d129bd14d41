"""The classic and overlapping methods against their peers, on one step each.

Both sides start from their own in-memory graph representation. Real networks are used if ../shared has them.
"""

import gzip
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import cache, partial

import igraph
import networkit
import networkx as nx
import numpy as np

from anabranch.generating.planted import Recipe, planted
from anabranch.generating.steps import PlantedStep
from anabranch.methods import registry
from anabranch.methods.contract import Memberships, Step
from anabranch.methods.overlapping.covers import cover, flattened
from anabranch.metrics.modularity import compute_modularity
from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.matrices import build_incidence_matrix, list_edges
from benchmarks.reporting import SHARED_DIRECTORY, create_parser, print_table, time_call

with redirect_stdout(io.StringIO()):  # CDlib lists its missing extras on import.
    from cdlib import algorithms as cdlib

STATIC_DIRECTORY = SHARED_DIRECTORY / "data" / "static"
CDLIB_RUN_COUNT = 3  # Its BigCLAM is initialized randomly, and its F1 varies by about 0.05.
Rows = Iterator[Sequence[object]]


def time_method(name: str, graph: Snapshot, rounds: int = 3, **values: object) -> tuple[Memberships, float]:
    detect, parameters = registry.load_method(name).detect, registry.parse_parameters(name, values)
    detect(Step(generate_snapshot(100)), parameters)  # Compiles.
    _ = graph.adjacency
    return time_call(lambda: detect(Step(graph), parameters).memberships, rounds)


@cache
def generate_snapshot(node_count: int, **recipe: float) -> Snapshot:
    return next(planted(Recipe(nodes=node_count, **recipe))).snapshot


@cache
def load_snapshot(name: str) -> Snapshot:
    """Load a real network without duplicate edges, keeping the file's node ids."""
    path = STATIC_DIRECTORY / (
        "dblp-edges.tsv.gz" if name == "DBLP" else f"ego-facebook/{name.split()[1]}.edges"
    )
    source, target = np.unique(np.sort(np.loadtxt(path, np.int64), axis=1), axis=0).T
    return PlantedStep(source, target, np.zeros(target.max() + 1)).snapshot


def filter_available(*names: str) -> tuple[str, ...]:
    return names if STATIC_DIRECTORY.is_dir() else ()


def to_networkx(graph: Snapshot) -> nx.Graph:
    return nx.Graph(np.column_stack(list_edges(graph.adjacency)[:2]).tolist())


def measure_modularity_methods(quick: bool) -> Rows:
    graphs = {"planted": generate_snapshot(5_000 if quick else 200_000, absence=0.05)}
    graphs |= {name: load_snapshot(name) for name in filter_available("ego 0" if quick else "DBLP")}
    for title, graph in graphs.items():
        low, high, weight = list_edges(graph.adjacency)
        endpoints = low.astype(np.uint64), high.astype(np.uint64)
        peer_graph = networkit.GraphFromCoo((weight, endpoints), n=len(graph.nodes), weighted=True)
        for name, peer in (
            ("louvain", networkit.community.PLM),
            ("leiden", networkit.community.ParallelLeiden),
        ):
            memberships, seconds = time_method(name, graph)
            partition, peer_seconds = time_call(
                lambda peer=peer, peer_graph=peer_graph: peer(peer_graph).run().getPartition(), 3
            )
            scores = (
                compute_modularity(graph.adjacency, labels)
                for labels in (memberships.label, np.array(partition.getVector()))
            )
            yield (
                name,
                peer.__name__,
                title,
                seconds,
                peer_seconds,
                peer_seconds / seconds,
                *(f"{q:.4f}" for q in scores),
            )


def measure_overlapping_methods(quick: bool) -> Rows:
    graphs = {"planted": generate_snapshot(300 if quick else 5_000, largest=60)}
    graphs |= {name: load_snapshot(name) for name in filter_available(*() if quick else ("ego 0",))}
    for title, graph in graphs.items():
        peer_graph = to_networkx(graph)
        for k in (3, 4):
            seconds = time_method("clique-percolation", graph, k=k)[1]
            peer_seconds = time_call(partial(list, nx.community.k_clique_communities(peer_graph, k)))[1]
            yield (
                f"clique-percolation, k = {k}",
                "NetworkX",
                title,
                seconds,
                peer_seconds,
                peer_seconds / seconds,
            )
        seconds = time_method("link-clustering", graph)[1]
        peer_seconds = time_call(partial(cdlib.hierarchical_link_community, peer_graph))[1]
        yield "link-clustering", "CDlib", title, seconds, peer_seconds, peer_seconds / seconds


def load_ground_truth(name: str) -> Memberships:
    if name == "DBLP":
        groups = json.loads(gzip.decompress((STATIC_DIRECTORY / "dblp-groups.json.gz").read_bytes()))[
            "communities"
        ]
    else:
        lines = (STATIC_DIRECTORY / f"ego-facebook/{name.split()[1]}.circles").read_text().splitlines()
        groups = [[int(node) for node in line.split()[1:]] for line in lines]
    (node, group), ids = flattened(groups), load_snapshot(name).nodes
    is_present = np.isin(node, ids)
    return cover(np.searchsorted(ids, node[is_present]), group[is_present])


def compute_mean_f1(memberships: Memberships, truth: Memberships, node_count: int) -> float:
    """Return each group's F1 with its best match, averaged within each cover and then over the two."""
    f1_scores = (
        build_incidence_matrix(memberships, node_count).T @ build_incidence_matrix(truth, node_count)
    ).tocoo()
    f1_scores.data *= 2 / (
        np.bincount(memberships.label)[f1_scores.row] + np.bincount(truth.label)[f1_scores.col]
    )
    return float(f1_scores.max(axis=0).mean() + f1_scores.max(axis=1).mean()) / 2


def measure_bigclam(quick: bool) -> Rows:
    for name in filter_available(
        *("ego 414",) if quick else ("ego 0", "ego 348", "ego 414", "ego 1912", "DBLP")
    ):
        graph, truth = load_snapshot(name), load_ground_truth(name)
        memberships, seconds = time_method("bigclam", graph, rounds=1)
        peer: Sequence[object] = ("", "")
        if name != "DBLP":  # CDlib's matrices are dense.
            np.random.seed(0)
            runs = [time_call(partial(cdlib.big_clam, to_networkx(graph))) for _ in range(CDLIB_RUN_COUNT)]
            scores = [
                compute_mean_f1(cover(*flattened(run.communities)), truth, len(graph.nodes))
                for run, _ in runs
            ]
            peer = min(peer_seconds for _, peer_seconds in runs), float(np.mean(scores))
        yield (
            name,
            memberships.label.max() + 1,
            seconds,
            compute_mean_f1(memberships, truth, len(graph.nodes)),
            *peer,
        )


def measure_wrapper_overhead(quick: bool) -> Rows:
    """Time each wrapper against a direct igraph call, from the same arrays to a list of groups."""
    calls = {
        "girvan-newman": (200, lambda g, w: g.community_edge_betweenness(weights=w).as_clustering()),
        "fast-greedy": (5_000, lambda g, w: g.community_fastgreedy(w).as_clustering()),
        "walktrap": (3_000, lambda g, w: g.community_walktrap(w).as_clustering()),
    }
    for name, (node_count, call) in calls.items():
        graph = generate_snapshot(node_count // 4 if quick else node_count)
        low, high, weight = list_edges(graph.adjacency)
        edges = np.column_stack([low, high])
        igraph_seconds = time_call(
            lambda c=call, e=edges, w=weight: c(igraph.Graph(e.tolist()), w.tolist()), 3
        )[1]
        seconds = time_method(name, graph)[1]
        yield name, len(graph.nodes), seconds, igraph_seconds, f"{seconds / igraph_seconds - 1:+.0%}"


def main() -> None:
    speed_header = ["method", "peer", "graph", "ours, s", "peer, s", "times as fast"]
    suites = {
        "modularity": (measure_modularity_methods, [*speed_header, "our modularity", "the peer's"]),
        "overlap": (measure_overlapping_methods, speed_header),
        "bigclam": (
            measure_bigclam,
            ["bigclam on", "communities", "ours, s", "our F1", "CDlib, s", "CDlib's F1"],
        ),
        "wrappers": (measure_wrapper_overhead, ["method", "nodes", "ours, s", "igraph alone, s", "added"]),
    }
    parser = create_parser(__doc__)
    parser.add_argument("--only", choices=suites)
    arguments = parser.parse_args()
    for name, (measure, header) in suites.items():
        if arguments.only in (None, name):
            print_table(header, measure(arguments.quick))


if __name__ == "__main__":
    main()
