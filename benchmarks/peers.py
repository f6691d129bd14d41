"""Baseline methods from other libraries. Each returns a label for each node of each snapshot."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import igraph
import infomap
import leidenalg
import numpy as np
import scipy.sparse

from anabranch.snapshots.graph import Snapshot
from anabranch.snapshots.matrices import list_edges

Labels = list[np.ndarray]
MAX_MULTISLICE_NODES = 30_000  # Summed over steps. Above this, one setting takes up to ten minutes.


def iter_configurations(snapshots: list[Snapshot]) -> Iterator[tuple[str, Callable[[], Labels]]]:
    """Yield the name and the runner of each baseline, once for each parameter setting."""
    yield "Leiden per step", partial(run_decayed_leiden, snapshots, 0.0, 1.0)
    for decay, resolution in product((0.3, 0.6, 0.9), (0.5, 1.0, 2.0, 4.0, 8.0)):
        yield "Leiden on a fading sum", partial(run_decayed_leiden, snapshots, decay, resolution)
    for rate in (0.25, 0.6):
        yield "multilayer Infomap", partial(run_multilayer_infomap, snapshots, rate)
    is_small = sum(len(snapshot.nodes) for snapshot in snapshots) <= MAX_MULTISLICE_NODES
    for coupling in (0.5, 1.0, 2.0) if is_small else ():
        yield "multislice Leiden", partial(run_multislice_leiden, snapshots, coupling)


def run_decayed_leiden(snapshots: list[Snapshot], decay: float, resolution: float) -> Labels:
    """Run Leiden at each step on S(t) = `decay` · S(t−1) + A(t), where A(t) is the adjacency matrix."""
    random.seed(0)
    node_count = max(snapshot.nodes.max() for snapshot in snapshots) + 1
    decayed_sum, labels = scipy.sparse.coo_array((node_count, node_count)), []
    for snapshot in snapshots:
        low, high, weight = _list_log_weighted_edges(snapshot)
        decayed_sum = (
            decayed_sum * decay
            + scipy.sparse.coo_array((weight, (snapshot.nodes[low], snapshot.nodes[high])), decayed_sum.shape)
        ).tocoo()
        decayed_sum.eliminate_zeros()
        graph = igraph.Graph(node_count, np.column_stack(decayed_sum.coords))
        labels.append(
            np.array(graph.community_leiden("modularity", decayed_sum.data, resolution).membership)[
                snapshot.nodes
            ]
        )
    return labels


def run_multislice_leiden(snapshots: list[Snapshot], coupling: float) -> Labels:
    slices = []
    for snapshot in snapshots:
        *endpoints, weight = _list_log_weighted_edges(snapshot)
        attributes = {
            "vertex_attrs": {"id": snapshot.nodes.tolist()},
            "edge_attrs": {"weight": weight.tolist()},
        }
        slices.append(igraph.Graph(len(snapshot.nodes), np.column_stack(endpoints), **attributes))
    quality = leidenalg.RBConfigurationVertexPartition
    return [
        np.array(membership)
        for membership in leidenalg.find_partition_temporal(slices, quality, coupling, seed=0)[0]
    ]


def run_multilayer_infomap(snapshots: list[Snapshot], rate: float) -> Labels:
    optimizer = infomap.Infomap(
        two_level=True, silent=True, multilayer_relax_rate=rate, multilayer_relax_limit=1
    )
    for layer, snapshot in enumerate(snapshots):
        low, high, weight = _list_log_weighted_edges(snapshot)
        for link in zip(
            snapshot.nodes[low].tolist(), snapshot.nodes[high].tolist(), weight.tolist(), strict=True
        ):
            optimizer.add_multilayer_intra_link(layer, *link)
    optimizer.run()
    modules = np.full((len(snapshots), max(snapshot.nodes.max() for snapshot in snapshots) + 1), -1)
    for node in optimizer.nodes:
        modules[node.layer_id, node.node_id] = node.module_id
    return [row[snapshot.nodes] for row, snapshot in zip(modules, snapshots, strict=True)]


def _list_log_weighted_edges(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the edges with weights log2(1 + w). Raw counts degrade the baselines on bursty data."""
    low, high, weight = list_edges(snapshot.adjacency)
    return low, high, np.log2(1 + weight)
