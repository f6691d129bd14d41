"""The same interactions give the same partitions, for any batching and order."""

import numpy as np
import polars as pl
import pytest

from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.ingestion.networks import retract_batch
from tests.support.networks import (
    build_cliques,
    build_labels,
    build_planted_network,
    read_partitions,
    select_days,
)

SETTINGS = [
    AnalysisOptions(window="1d"),
    AnalysisOptions(window="1d", hindsight=True),
    AnalysisOptions(window="3d", every="1d"),
    AnalysisOptions(window="2d", cumulative=True, method="louvain"),
    AnalysisOptions(window="1d", timezone="Asia/Tokyo", method="fast-greedy"),
    AnalysisOptions(window="1w", every="2d", method="leiden", parameters={"warm_start": True}),
]


@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_partitions_do_not_depend_on_batching_or_arrival_order(database, sqlite, seed):
    rng, options = np.random.default_rng([seed, database.is_sqlite]), SETTINGS[seed]
    rows = build_planted_network(12, nodes=80, seed=seed)
    rows = pl.concat([select_days(rows, 0, 3), select_days(rows, 8, 11)])
    rows = rows.with_columns(weight=rng.integers(1, 30, rows.height) / 10)
    ingest_batch(sqlite, "single", rows)
    analyze_network(sqlite, "single", options)

    # Contiguous time ranges, plus one batch of late rows from any time.
    batch_indices = np.searchsorted(np.sort(rng.choice(rows.height, 4)), np.arange(rows.height))
    batch_indices[rng.random(rows.height) < 0.002] = 5
    valid_batches = [
        part.sample(fraction=1, shuffle=True, seed=seed)
        for index in range(6)
        if (part := rows.filter(batch_indices == index)).height
    ]
    wrong_batches = [
        build_cliques(int(day), [*build_labels("retracted", 4), "1", "2"])
        for day in rng.choice(range(-3, 18), 2, replace=False)
    ]
    all_batches, to_retract = valid_batches + wrong_batches, []
    for index in rng.permutation(len(all_batches)):
        batch_number = ingest_batch(database, "batched", all_batches[index], append=True).batch
        to_retract += [batch_number] * int(index >= len(valid_batches))
        if rng.random() < 0.8:
            analyze_network(database, "batched", options)
    for batch_number in to_retract:
        retract_batch(database, "batched", batch_number)
        analyze_network(database, "batched", options)
    assert read_partitions(database, "batched") == read_partitions(sqlite, "single")
