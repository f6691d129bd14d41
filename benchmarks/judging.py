"""Latency of the evaluation queries on a stored analysis, at two network sizes a factor of ten apart."""

import tempfile
from functools import partial
from pathlib import Path

from anabranch.generating.planted import planted
from anabranch.generating.recipe import Recipe
from anabranch.generating.tables import tables
from anabranch.service.analysis import AnalysisOptions
from anabranch.service.catalog import load_operations
from anabranch.service.ingestion.run import run_analysis
from anabranch.storage.database import open_database
from benchmarks.reporting import create_parser, print_table, time_call

QUERIES: dict[str, tuple[str, dict[str, object]]] = {
    **{
        f"similar, {measure}": ("similar", {"node": "7", "measure": measure})
        for measure in ("cosine", "pearson", "katz", "catrege")
    },
    "quality": ("quality", {}),
    "quality, 4 samples": ("quality", {"samples": 4}),
    "clustering, first page": ("clustering", {"limit": 100}),
    "blockmodel": ("blockmodel", {}),
    "compare": ("compare", {"against_version": 1}),
    "cut, first page": ("cut", {"level": 1, "limit": 100}),
}


def time_queries(node_count: int) -> list[float]:
    rows = tables(planted(Recipe(nodes=node_count, steps=1))).interactions
    with tempfile.TemporaryDirectory() as directory, open_database(Path(directory, "judging.db")) as database:
        run_analysis(
            database, rows, analysis_options=AnalysisOptions(window="1d", method="louvain"), network="net"
        )
        calls = [
            partial(load_operations()[name].execute, database, network="net", **arguments)
            for name, arguments in QUERIES.values()
        ]
        return [time_call(call, rounds=2)[1] for call in calls]


def main() -> None:
    sizes = (200, 2_000) if create_parser(__doc__).parse_args().quick else (20_000, 200_000)
    columns = [time_queries(node_count) for node_count in sizes]
    print_table(
        ["question", *(f"{node_count:,} nodes, s" for node_count in sizes)],
        zip(QUERIES, *columns, strict=True),
    )


if __name__ == "__main__":
    main()
