"""The NetworKit baseline as a script: read interactions, and write daily communities with stable ids.

python -m benchmarks.networkit_script INTERACTIONS.csv COMMUNITIES.csv
"""

import sys

import networkit
import numpy as np
import polars as pl

DAY = 86_400
MIN_JACCARD = 0.3


def detect_communities(rows: pl.DataFrame) -> pl.DataFrame:
    endpoints = ("source", "target")
    edges = rows.group_by(low=pl.min_horizontal(endpoints), high=pl.max_horizontal(endpoints)).len()
    nodes = pl.concat([edges["low"], edges["high"]]).unique().sort().to_numpy()
    node_index = np.zeros(nodes[-1] + 1, np.uint64)
    node_index[nodes] = np.arange(len(nodes))
    coordinates = node_index[edges["low"].to_numpy()], node_index[edges["high"].to_numpy()]
    weights = edges["len"].to_numpy().astype(float)
    graph = networkit.GraphFromCoo((weights, coordinates), n=len(nodes), weighted=True)
    labels = networkit.community.PLM(graph).run().getPartition().getVector()
    return pl.DataFrame({"node": nodes, "community": np.array(labels, np.int64)})


def carry_ids(partition: pl.DataFrame, previous_partition: pl.DataFrame) -> pl.DataFrame:
    """Give each community of `partition` the id of its best Jaccard match in `previous_partition`."""
    current, previous = (
        frame.with_columns(size=pl.len().over("community")) for frame in (partition, previous_partition)
    )
    overlaps = (
        current.join(previous, on="node").group_by("community", "community_right", "size", "size_right").len()
    )
    jaccard = pl.col("len") / (pl.col("size") + pl.col("size_right") - pl.col("len"))
    matches = overlaps.filter(jaccard >= MIN_JACCARD).sort(jaccard, descending=True)
    matches = matches.unique("community", maintain_order=True).unique("community_right")
    return partition.with_columns(
        pl.col("community").replace(matches["community"], matches["community_right"])
    )


def main(input_path: str, output_path: str) -> None:
    rows = pl.read_csv(input_path).with_columns(day=pl.col("time") // DAY)
    steps: list[pl.DataFrame] = []
    for step, day_rows in enumerate(rows.partition_by("day")):
        partition = detect_communities(day_rows).with_columns(pl.col("community") + (step << 32), step=step)
        steps.append(carry_ids(partition, steps[-1]) if steps else partition)
    pl.concat(steps).write_csv(output_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
