"""The manual's pages and their fenced code blocks."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
CODE_BLOCK_PATTERN = re.compile(r'(?ms)^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$')


class CodeBlock(NamedTuple):
    language: str
    source_path: str  # The block's `title`: the source file that it creates or edits, or "" for none.
    text: str


def read_page(page):
    return PAGES[page].read_text()


def read_code_blocks(page):
    return [CodeBlock(*groups) for groups in CODE_BLOCK_PATTERN.findall(read_page(page))]
