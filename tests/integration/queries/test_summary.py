import polars as pl

import anabranch
from tests.support.networks import (
    DAY,
    FIRST_SECOND,
    build_planted_network,
)


def test_verdict_distinguishes_structure_from_noise(sqlite):
    client = anabranch.Client(sqlite)
    random_edges = pl.select(pl.int_range(6000).alias("row")).select(
        source=pl.col("row").hash(1) % 200,
        target=pl.col("row").hash(2) % 200,
        time=FIRST_SECOND + pl.col("row") % 6 * DAY,
    )
    assert "no better than chance" in str(client.run(random_edges, "1d", network="noise", method="louvain"))
    assert "clear structure" in str(
        client.run(build_planted_network(4), "1d", network="groups", method="louvain")
    )
