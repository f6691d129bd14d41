"""Server-rendered pages. Tests that need a browser are in test_browser.py."""

import html
import re

from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.service.ingestion.networks import retract_batch
from tests.support.web import API, LEFT, MARKUP, RIGHT, build_timed_cliques

BROWSER_HEADERS = {"accept": "text/html"}


def crawl_pages(client, start="/"):
    """Follow one link of each URL pattern, and return the pages' text by URL."""
    pages, pending_urls, seen_patterns = {}, [start], set()
    while pending_urls:
        response = client.get(url := pending_urls.pop(), headers=BROWSER_HEADERS)
        assert response.status_code == 200, url
        pages[url] = response.text
        for link in map(html.unescape, re.findall(r'href="(/[^"]*)"', response.text)):
            if (pattern := re.sub(r"\d+|\?.*", "", link)) not in seen_patterns:
                seen_patterns.add(pattern)
                pending_urls.append(link)
    return pages


def test_every_link_type_resolves(client):
    pages = crawl_pages(client)
    for fragment in ("/communities/", "/steps/", "/node?", "/ask/events", "/versions", "/report", "/jobs/"):
        assert any(fragment in url for url in pages), fragment


def test_names_are_escaped_on_every_page(serving, database):
    name = '<b onclick="x">#1?&é'
    ingest_batch(database, name, build_timed_cliques(groups=[[f"{MARKUP}{node}" for node in LEFT], RIGHT]))
    analyze_network(database, name, AnalysisOptions(window="1", method="louvain"))
    pages = crawl_pages(serving(database))
    assert any("/node?" in url for url in pages)
    for url, text in pages.items():
        if "/report" in url or not url.startswith(API):
            assert "<img src=x" not in text, url
            assert "<b onclick" not in text, url


def test_empty_states_and_missing_resources_show_explanations(serving, sqlite):
    client = serving(sqlite)

    def assert_page_contains(url, expected_text, status=200):
        response = client.get(url, headers=BROWSER_HEADERS)
        assert (response.status_code, expected_text in response.text) == (status, True), url

    assert_page_contains("/", "Drop a file")
    assert_page_contains("/jobs", "no jobs yet")
    ingest_batch(sqlite, "chat", [{"source": "a", "target": "b", "time": time} for time in (1, 5)])
    assert_page_contains("/networks/chat", "no analysis yet")
    analyze_network(sqlite, "chat", AnalysisOptions(window="1", method="cliques"))
    assert_page_contains("/networks/chat", "No communities were found")
    assert_page_contains("/networks/chat/steps/0", "no community")
    assert_page_contains("/networks/chat/steps/2", "no interactions")
    assert_page_contains("/networks/chat/node?node=a", "never in a community")
    assert_page_contains("/networks/chat/search?text=z", "No node matches")
    assert_page_contains("/networks/chat/steps/9", "The steps run from 0 to 4", 404)
    assert_page_contains("/networks/chat/communities/9", "no community", 404)
    assert_page_contains("/networks/chat/ask/forget?node=a", "no page", 404)
    assert_page_contains(f"{API}/networks/chat/report", "No communities were found")
    retract_batch(sqlite, "chat", 1)
    analyze_network(sqlite, "chat")
    assert_page_contains("/networks/chat", "There are no steps")
    ingest_batch(sqlite, "plain", [{"source": "a", "target": "b"}])
    analyze_network(sqlite, "plain", AnalysisOptions(method="louvain"))
    crawl_pages(client, "/networks/plain")


def test_comparison_page_shows_both_versions(serving, sqlite):
    ingest_batch(sqlite, "chat", build_timed_cliques())
    analyze_network(sqlite, "chat", AnalysisOptions(window="1", method="louvain"))
    ingest_batch(sqlite, "chat", build_timed_cliques((4, 5, 6), [LEFT + RIGHT]))
    analyze_network(sqlite, "chat")
    client = serving(sqlite)
    _, old, new = client.get("/networks/chat/compare?version=2&other=1").text.split("<figure")
    assert ('data-event="merge"' in old, 'data-event="merge"' in new) == (False, True)
    old_version_page = client.get("/networks/chat?version=1").text
    assert "The newest is 2" in old_version_page
    assert "/steps/0?analysis=louvain-1&amp;version=1" in old_version_page


def test_short_lived_community_page_opens_zoomed_in(serving, sqlite):
    ingest_batch(
        sqlite, "chat", build_timed_cliques(range(42), [LEFT]) + build_timed_cliques((20, 21), [RIGHT])
    )
    analyze_network(sqlite, "chat", AnalysisOptions(window="1", method="louvain"))
    client = serving(sqlite)

    def get_drawn_steps(url):
        return sorted({int(step) for step in re.findall(r'data-at="(\d+)"', client.get(url).text)})

    assert get_drawn_steps("/networks/chat/communities/2") == list(range(17, 25))
    assert get_drawn_steps(f"/networks/chat/node?node={LEFT[0]}&from_step=5&to_step=7") == [5, 6, 7]
