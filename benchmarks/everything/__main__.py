"""Time every feature, rank the gaps to its baseline, and list what scales badly at ten times the size.

A full run takes hours; the options select a subset. docs/reference/benchmarks.md states the baselines.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import polars as pl

from benchmarks.everything import interfaces
from benchmarks.everything.features import Workload, iter_features
from benchmarks.everything.shapes import SHAPES
from benchmarks.reporting import create_parser, print_table, time_call
from tests.support.networks import build_planted_network
from tests.support.servers import PostgreSQL

DATABASES = ("sqlite", "postgresql")
CASE_COLUMNS = ("shape", "database", "interface", "feature")
MAX_TABLE_ROWS = 25
MAX_RELATIVE_GROWTH, NOISE_FLOOR_SECONDS = 1.5, 0.1
"""The limit on growth relative to the baseline's, and the duration below which growth is ignored."""


def main() -> None:
    parser = create_parser(__doc__)
    for name, choices in (("shape", SHAPES), ("database", DATABASES), ("interface", interfaces.INTERFACES)):
        parser.add_argument(f"--{name}", nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument("--out", type=Path, help="keep every time in this CSV file")
    arguments, rows = parser.parse_args(), []
    with ExitStack() as stack:
        postgresql = (
            stack.enter_context(PostgreSQL(fsync=True)) if "postgresql" in arguments.database else None
        )
        for shape, size in product(arguments.shape, (1,) if arguments.quick else (1, 10)):
            with tempfile.TemporaryDirectory() as directory:
                workload = Workload(SHAPES[shape], size, Path(directory))
                for database, interface in product(arguments.database, arguments.interface):
                    url = (
                        f"{directory}/{interface}.db"
                        if database == "sqlite"
                        else postgresql.create_database()
                    )
                    case = {"shape": shape, "size": size, "database": database, "interface": interface}
                    rows += [case | measurement for measurement in measure_features(interface, url, workload)]
                    if database == "postgresql":
                        postgresql.drop_database(url)
                    if arguments.out:
                        pl.DataFrame(rows, infer_schema_length=None).write_csv(arguments.out)
    print_report(pl.DataFrame(rows, infer_schema_length=None))


def measure_features(name: str, url: str, workload: Workload) -> Iterator[dict[str, object]]:
    with interfaces.open_interface(name, url) as interface:
        warm_up(interface, workload.directory)
        for feature in iter_features(interface, workload):
            seconds = time_call(feature.run, feature.rounds)[1]
            baseline = feature.baseline + interface.startup_seconds
            yield {
                "feature": feature.name,
                "seconds": seconds,
                "baseline": baseline,
                "megabytes": interface.peak_megabytes,
            }


def warm_up(interface: interfaces.PythonInterface, directory: Path) -> None:
    """Load the compiled kernels in every process that persists between operations."""
    measured_network, interface.network = interface.network, "warm-up"
    build_planted_network(4).write_csv(directory / "warm.csv")
    interface.ingest_file(directory / "warm.csv")
    for settings in ({"hindsight": True}, {"method": "louvain"}):
        interface.analyze_network(window="1d", **settings)
    interface.network = measured_network


def print_report(times: pl.DataFrame) -> None:
    times = times.with_columns(gap=pl.col("seconds") / pl.col("baseline"))
    within_count = times.filter(pl.col("gap") <= 1).height
    print(f"\n{within_count:,} of {times.height:,} times are within their baseline. Each feature's worst:")
    worst = times.sort("gap", descending=True).unique("feature", keep="first", maintain_order=True)
    columns = (*CASE_COLUMNS, "size", "seconds", "baseline", "gap")
    print_table(columns, worst.select(columns).head(MAX_TABLE_ROWS).rows())

    paired_times = times.filter(size=1).join(times.filter(size=10), CASE_COLUMNS, suffix="_10")
    ratios = {
        f"{column} grows": pl.col(f"{column}_10") / pl.col(column)
        for column in ("seconds", "baseline", "megabytes")
    }
    growth = paired_times.filter(pl.col("seconds_10") > NOISE_FLOOR_SECONDS).select(
        *CASE_COLUMNS, "seconds_10", **ratios
    )
    max_growth = MAX_RELATIVE_GROWTH * pl.max_horizontal("baseline grows", 10)
    superlinear = growth.filter((pl.col("seconds grows") > max_growth) | (pl.col("megabytes grows") > 10))
    print(f"\n{superlinear.height:,} of {paired_times.height:,} grow too fast.")
    print_table(
        superlinear.columns, superlinear.sort("seconds grows", descending=True).head(MAX_TABLE_ROWS).rows()
    )


if __name__ == "__main__":
    main()
