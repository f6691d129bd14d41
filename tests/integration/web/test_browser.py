"""The explorer and the report in headless Chromium."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from anabranch.report.html_report import write_report
from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.tokens import create_token
from anabranch.storage.database import open_database
from tests.support.servers import skip_unless_ci
from tests.support.web import LEFT, MARKUP, RIGHT, build_timed_cliques, format_csv, start_server

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_unless_ci("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="module")
def site(demo_file, tmp_path_factory):
    path = shutil.copy(demo_file, tmp_path_factory.mktemp("site"))
    with open_database(path) as database:
        token = create_token(database, "ann", "write")
    with start_server(path, "--require-tokens") as url:
        yield url, token


@pytest.fixture
def page(browser, site):
    """A signed-in page. A script error, a CSP violation or an external request fails the test."""
    url, token = site
    violations = []
    with browser.new_context(base_url=url) as context:
        context.add_cookies([{"name": "anabranch_token", "value": token, "url": url}])
        page = context.new_page()
        page.on("pageerror", violations.append)
        page.on(
            "console", lambda message: "Content Security" in message.text and violations.append(message.text)
        )
        allowed_prefixes = (url, "file:", "data:", "blob:")
        page.on(
            "request",
            lambda request: request.url.startswith(allowed_prefixes) or violations.append(request.url),
        )
        yield page
    assert violations == []


def test_sign_in_redirects_to_requested_page(page, site):
    page.context.clear_cookies()
    page.goto("/networks/demo/steps/3")
    for token, heading in (("wrong", "Sign in"), (site[1], "Step 3")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text(heading)


def test_keyboard_navigates_to_community_node_and_step(page):
    page.goto("/networks/demo")
    page.locator("figure a[data-communities='1']").focus()
    expect(page.locator("figure a[data-communities='2']")).to_have_class("dimmed")
    page.keyboard.press("Enter")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text(MARKUP)
    page.get_by_label("Name", exact=True).fill("")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).not_to_contain_text(MARKUP)
    page.wait_for_load_state()
    member = page.locator("td a[href*='/node']").first.inner_text()
    page.keyboard.press("/")
    page.keyboard.type(f"{member}\n")
    expect(page.locator("h1")).to_contain_text(member)
    expect(page.locator("[data-path] circle").first).to_be_visible()
    page.goto("/networks/demo/steps/3")
    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_contain_text("Step 4")


def test_dragging_timeline_zooms_and_updates_url(page):
    page.goto("/networks/demo")
    page.locator("[data-step='2']").drag_to(page.locator("[data-step='6']"))
    expect(page).to_have_url(re.compile("from_step=2&to_step=6"))
    expect(page.locator("[data-step]")).to_have_count(5)
    page.get_by_role("link", name="All steps").click()
    expect(page.locator("[data-step]")).to_have_count(14)


def test_dropped_file_is_previewed_and_analyzed(page):
    page.goto("/new")
    data_transfer = page.evaluate_handle(
        """text => {
            const data = new DataTransfer();
            data.items.add(new File([text], "club.csv"));
            return data;
        }""",
        format_csv(build_timed_cliques(["01/02/2024", "02/02/2024", "03/02/2024"])),
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": data_transfer})
    expect(page.locator("#preview")).to_contain_text("`date_order`")
    page.get_by_label("date order").select_option("dmy")
    expect(page.locator("#preview")).to_contain_text("168 interactions among 16 nodes")
    for window in ("soon", "1d"):
        page.get_by_label("Window").fill(window)
        page.get_by_role("button", name="Analyse").click()
        if window == "soon":
            expect(page.get_by_role("alert")).to_contain_text("not a length of time")
    expect(page.locator(".lead")).to_contain_text("16 nodes in 3 steps of 1d")
    expect(page.locator("figure a[data-communities]")).to_have_count(2)


def test_report_opens_from_file_and_downloads_svg(page, story, tmp_path):
    write_report(story, "demo", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".events").first).to_contain_text("merged into")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as SVG").first.click()
    assert ElementTree.parse(download.value.path()).getroot().get("aria-label").startswith("Alluvial")


def test_report_search_finds_node_and_highlights_path(page, sqlite, tmp_path):
    moving_node = f"{MARKUP}</script> +%é"
    ingest_batch(
        sqlite,
        "chat",
        build_timed_cliques((1, 2), [[*LEFT, moving_node], RIGHT])
        + build_timed_cliques((3,), [LEFT, [*RIGHT, moving_node]]),
    )
    analyze_network(sqlite, "chat", AnalysisOptions(window="1", method="louvain"))
    write_report(sqlite, "chat", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_label("Find a node").fill("nobody")
    expect(page.locator("#lookup output")).to_contain_text("No node")
    page.get_by_label("Find a node").fill("ONERROR")
    page.keyboard.press("Enter")
    expect(page.locator("#node-history h2 span")).to_have_text(moving_node)
    page.reload()
    expect(page.locator("#node-history td + td")).to_have_text(
        ["step 0, 1", "step 1, 2", "step 2, 3", "step 2, 3"]
    )
    tooltips = sorted(
        tooltip.rpartition(": ")[2] for tooltip in page.locator(".visited title").all_text_contents()
    )
    assert tooltips == [f"9 at step {step}" for step in range(3)]
    expect(page.locator("img")).to_have_count(0)


def test_api_reference_loads_without_external_requests(page):
    page.goto("/docs")
    expect(page.locator("[data-path='/api/v1/networks/{network}/history']")).to_be_visible()


def upload_file(page, name, rows):
    page.goto("/new")
    page.set_input_files(
        "#files", {"name": name, "mimeType": "text/csv", "buffer": format_csv(rows).encode()}
    )
    expect(page.locator("#preview")).to_contain_text("interactions among")


def upload_and_analyze(page, name, rows):
    upload_file(page, name, rows)
    page.get_by_label("Method").select_option("louvain")
    page.get_by_role("button", name="Analyse").click()


def test_upload_requires_confirmation_to_replace_data(page):
    upload_and_analyze(page, "export.csv", build_timed_cliques([1, 2]))
    expect(page.locator(".lead")).to_contain_text("2 steps")
    page.once("dialog", lambda dialog: dialog.dismiss())
    upload_and_analyze(page, "export.csv", build_timed_cliques([1, 2, 3]))
    expect(page.get_by_role("alert")).to_contain_text("Nothing was replaced")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Analyse").click()
    expect(page.locator(".lead")).to_contain_text("3 steps")
    expect(page.locator("#flash")).to_contain_text("Replaced batch 1 (export.csv, 112 interactions).")


def test_upload_adds_to_a_network_and_counts_overlapping_rows_once(page):
    upload_and_analyze(page, "growing.csv", build_timed_cliques([1, 2]))
    expect(page.locator(".lead")).to_contain_text("2 steps")
    upload_file(page, "more.csv", build_timed_cliques([2, 3]))
    page.get_by_label("Destination").select_option("growing")
    page.get_by_role("button", name="Analyse").click()
    expect(page.locator(".lead")).to_contain_text("3 steps")
    expect(page.locator("#flash")).to_contain_text("56 rows had come before, and count once.")


def test_network_and_analysis_are_managed_in_the_explorer(page):
    upload_and_analyze(page, "draft.csv", build_timed_cliques())
    expect(page.locator(".lead")).to_contain_text("3 steps")
    page.get_by_label("Method").select_option("leiden")
    page.get_by_role("button", name="Analyse").click()
    expect(page).to_have_url(re.compile("analysis=leiden-1"))
    page.get_by_role("link", name="Manage").click()
    page.on("dialog", lambda dialog: dialog.accept())
    for action, message in [
        ("Make louvain-1 the default", "is now louvain-1"),
        ("Delete leiden-1", "Deleted the analysis"),
    ]:
        page.get_by_role("button", name=action).click()
        expect(page.locator("#flash")).to_contain_text(message)
    page.get_by_label("New name").fill("final <b>")
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("link", name="final <b>").click()
    page.get_by_role("link", name="Manage").click()
    page.get_by_role("button", name="Delete the network").click()
    expect(page.locator("#flash")).to_contain_text("Deleted the network final <b>, with 168 interactions")
    expect(page.get_by_role("link", name="final <b>")).to_have_count(0)


def test_back_button_shows_no_page_after_signing_out(page):
    for url in ("/networks/demo/steps/3", "/networks/demo"):
        page.goto(url)
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url("/")
    for url in ("/networks/demo", "/networks/demo/steps/3"):
        page.go_back()
        expect(page).to_have_url(url)
        expect(page.locator("h1")).to_have_text("Sign in")
