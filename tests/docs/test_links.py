"""The manual's links resolve, and the README links to every page."""

import re

import pytest

from tests.docs.pages import CODE_BLOCK_PATTERN, PAGES, read_page


def list_anchors(path):
    """Return the anchors that GitHub generates for the headings of the Markdown file at `path`."""
    headings = re.findall(r"(?m)^#+ (.*)", CODE_BLOCK_PATTERN.sub("", path.read_text()))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for relative_path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_page(page)):
        target = PAGES[page].parent / relative_path if relative_path else PAGES[page]
        assert target.exists()
        if anchor:
            assert anchor in list_anchors(target)


def test_readme_links_to_every_page():
    readme = read_page("README.md")
    assert [page for page in PAGES if page != "README.md" and f"({page})" not in readme] == []
