"""Format counts, and make users' text safe to print."""


def format_count(count: int, phrase: str) -> str:
    """Return `count` and `phrase`, in which {s} marks the plural suffix."""
    return f"{count:,} {phrase.replace('{s}', 's' * (count != 1))}"


def escape_unprintable(text: str) -> str:
    """Escape the control characters in `text`, so that a terminal does not interpret them."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
