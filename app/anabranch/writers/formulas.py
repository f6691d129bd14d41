"""Protection against formula injection in files that are opened as spreadsheets."""

import re

FORMULA_PREFIX_PATTERN = r"^(?:\s*[-=+@＝＋－＠]|[\t\r])"
# Handles, telephone numbers and negative numbers cannot call a function or reference a cell.
SAFE_VALUE_PATTERN = r"^(?:@[\w.-]*(?:@[\w.-]+)?|[-+][0-9 ().-]*|[-+][0-9.]+[eE][-+]?[0-9]+)$"


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return (
        f"'{cell}"
        if re.match(FORMULA_PREFIX_PATTERN, cell) and not re.fullmatch(SAFE_VALUE_PATTERN, cell)
        else cell
    )
