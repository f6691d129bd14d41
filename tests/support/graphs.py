"""Small graphs for the tests of methods, and conversions from NetworkX."""

from collections import Counter, defaultdict
from itertools import combinations

import networkx as nx
import numpy as np

from anabranch.methods import registry
from anabranch.methods.contract import Step
from anabranch.snapshots.graph import Snapshot


def build_graph(arcs, size=None):
    """From (source, target) or (source, target, weight), over the nodes 0 to size - 1."""
    weights = Counter()
    for source, target, *weight in arcs:
        weights[source, target] += weight[0] if weight else 1
    pairs = np.array(sorted(weights), np.int32).reshape(-1, 2)
    nodes = np.arange(pairs.max() + 1 if size is None else size, dtype=np.int32)
    return Snapshot(nodes, *pairs.T.copy(), np.array([weights[pair] for pair in sorted(weights)], float))


def from_networkx(graph):
    return build_graph(graph.edges(data="weight", default=1), len(graph))


def parse_one_based_edges(text):
    return build_graph([int(end) - 1 for end in edge.split("-")] for edge in text.split())


def build_clique(nodes):
    return list(combinations(nodes, 2))


def build_random_graph(seed, size=24, probability=0.2, *, weighted=False, directed=False, loops=False):
    rng, graph = np.random.default_rng(seed), nx.gnp_random_graph(size, probability, seed, directed)
    graph.add_edges_from((node, node) for node in range(0, size if loops else 0, 3))
    if weighted:
        nx.set_edge_attributes(graph, {edge: rng.choice([0.3, 1, 2.7]) for edge in graph.edges}, "weight")
    return graph


def run_method(name, graph, **values):
    return registry.load_method(name).detect(Step(graph), registry.parse_parameters(name, values))


def list_groups(result):
    """The communities of a result, or of an array of labels, as sorted lists in sorted order."""
    pairs = enumerate(result) if isinstance(result, np.ndarray) else zip(*result.memberships[:2], strict=True)
    members = defaultdict(list)
    for node, label in pairs:
        members[label].append(int(node))
    return sorted(members.values())


def sort_groups(sets):
    return sorted(map(sorted, sets))


BARBELL = parse_one_based_edges("1-2 1-3 2-3 3-4 4-5 4-6 5-6")
CLASSROOM_EDGES = "1-3 1-4 1-5 2-3 2-4 2-5 3-5 4-5 5-6 6-7 6-8 7-8"
CLASSROOM = parse_one_based_edges(CLASSROOM_EDGES)
KARATE = build_graph(nx.karate_club_graph().edges)


def generate_friendship_steps(rng, truth, friendly=0.4):
    """For each row of clubs: friendships last while two share a club, and show at half the steps."""
    pairs = np.array(build_clique(range(truth.shape[1])))
    thresholds = rng.random(len(pairs))
    for clubs in truth:
        friends = thresholds < np.where(clubs[pairs[:, 0]] == clubs[pairs[:, 1]], friendly, 1 / len(clubs))
        yield build_graph(pairs[friends & (rng.random(len(pairs)) < 0.5)].tolist(), len(clubs))
