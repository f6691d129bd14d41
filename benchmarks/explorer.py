"""Page load times in Chromium, and report size, for 200,000 nodes in 10 steps and for 1,000 small steps.

A load time runs from the request to the first frame after the load event. Each page is the first of its kind
that a newly started server renders.
"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from anabranch.generating import planted, tables
from anabranch.generating.recipe import Recipe
from anabranch.report.html_report import write_report
from anabranch.service.analysis import AnalysisOptions
from anabranch.service.catalog import load_operations
from anabranch.service.ingestion.run import run_analysis
from anabranch.storage.database import open_database
from benchmarks.reporting import create_parser, print_table, time_call
from tests.support.web import start_server


def main() -> None:
    size_divisor = 10 if create_parser(__doc__).parse_args().quick else 1
    recipes = {
        "large": Recipe(nodes=200_000 // size_divisor, steps=10, absence=0.05, upheaval=0.02),
        "long": Recipe(
            nodes=2_000, steps=1_000 // size_divisor, smallest=20, largest=60, mixing=0.2, upheaval=0.04
        ),
    }
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        rows = (
            (name, *row)
            for name, recipe in recipes.items()
            for row in measure_pages(page, Path(directory, name), recipe)
        )
        print_table(("network", "measure", "result", "goal"), rows)


def measure_pages(page: Page, path: Path, recipe: Recipe) -> Iterator[tuple[str, str, str]]:
    report_path = path.with_suffix(".html")
    with open_database(path) as database:
        interactions = tables.tables(planted.planted(recipe)).interactions
        run_analysis(
            database,
            interactions,
            analysis_options=AnalysisOptions(window="1d", hindsight=False),
            network="made",
        )
        _, seconds = time_call(lambda: write_report(database, "made", report_path))
        largest_community = (
            load_operations()["lifespans"].execute(database, network="made", limit=1).rows[0][0]
        )
    yield "report", f"{report_path.stat().st_size / 1e6:.2f} MB, written in {seconds:.1f} s", "5 MB"
    pages = {
        "first page": "",
        "a community": f"/communities/{largest_community}",
        "a node": "/node?node=7",
        "a step": "/steps/5",
    }
    with start_server(path, "--no-auth") as url:
        page.goto(f"{url}/jobs")
        for name, suffix in pages.items():
            _, seconds = time_call(lambda suffix=suffix: load_page(page, f"{url}/networks/made{suffix}"))
            yield name, f"{seconds:.2f} s", "" if suffix else "1 s"


def load_page(page: Page, url: str) -> None:
    assert page.goto(url).ok
    page.evaluate("new Promise(requestAnimationFrame)")


if __name__ == "__main__":
    main()
