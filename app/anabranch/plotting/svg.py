"""SVG element builders. All text and attribute values are escaped.

Figures use presentation attributes instead of CSS, so they render identically under a strict content security
policy, in a notebook and in a vector editor.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

from anabranch.writers.destination import open_atomic

TEXT_COLOR, MUTED_COLOR, GRID_COLOR = "#1c2430", "#5b6573", "#e3e6ea"
NEUTRAL_COLOR, ALERT_COLOR = "#c3c8cf", "#cc3311"
# Paul Tol's colorblind-safe "muted" scheme, plus a blue that is distinguishable from its nine colors.
PALETTE = (
    "#6677ee", "#332288", "#44aa99", "#cc6677", "#ddcc77",
    "#88ccee", "#882255", "#117733", "#aa4499", "#999933",
)  # fmt: skip
DEFAULT_WIDTH = 1200
FONT_SIZE, _ID_FONT_SIZE = 12, 10

type LinkResolver = Callable[[str, Any], str | None]
"""Maps a kind ("community", "step" or "node") and a key to a URL, or to None for no link."""

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def resolve_no_link(kind: str, key: Any) -> None:
    return None


@dataclass(frozen=True, repr=False)
class Figure:
    """An SVG document. Notebooks display it inline, and `save` writes it to a file."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        with open_atomic(path) as file:
            file.write(self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __html__(self) -> str:
        return self.svg


def build_figure(description: str, width: float, height: float, elements: Iterable[str]) -> Figure:
    size: dict[str, Any] = {"width": width, "height": height}
    return Figure(
        render_element(
            "svg",
            render_element("rect", **size, fill="white"),
            *elements,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width:.0f} {height:.0f}",
            **size,
            role="group",
            aria_label=description,
            font_family="Inter, Helvetica, Arial, sans-serif",
            font_size=FONT_SIZE,
            fill=TEXT_COLOR,
        )
    )


def draw_placeholder(message: str) -> Figure:
    text = render_text(300, 30, message, "middle", fill=MUTED_COLOR, font_size=14)
    return build_figure(message, 600, 60, [text])


def render_element(tag: str, *children: str, tooltip: str | None = None, **attributes: Any) -> str:
    """`children` are markup. Underscores in attribute names become hyphens, and None values are omitted."""
    markup = "".join(
        f' {name.replace("_", "-")}="{_format_value(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    content = (f"<title>{_format_value(tooltip)}</title>" if tooltip else "") + "".join(children)
    return f"<{tag}{markup}>{content}</{tag}>" if content else f"<{tag}{markup}/>"


def render_text(
    x: float,
    y: float,
    text: object,
    anchor: str | None = None,
    halo: bool = False,
    community: int | None = None,
    **attributes: Any,
) -> str:
    """Center `text` vertically on `y`. `halo` adds a white outline, and `community` appends that id."""
    if halo:
        attributes.update(stroke="white", stroke_width=3, stroke_linejoin="round", paint_order="stroke")
    baseline = y + 0.35 * attributes.get("font_size", FONT_SIZE)
    if suffix := _format_id_suffix(community):
        suffix = render_element("tspan", suffix, fill=MUTED_COLOR, font_size=_ID_FONT_SIZE, font_weight=400)
    content = _format_value(text) + suffix
    return render_element("text", content, x=x, y=baseline, text_anchor=anchor, **attributes)


def render_caption(x: float, y: float, text: str, anchor: str | None = None) -> str:
    return render_text(x, y, text, anchor, fill=MUTED_COLOR, font_size=11)


def render_line(
    x1: float, y1: float, x2: float, y2: float, stroke: str = GRID_COLOR, **attributes: Any
) -> str:
    return render_element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **attributes)


def render_path(path_data: str | None, **attributes: Any) -> str:
    return render_element("path", d=path_data, **attributes)


def render_rect(x: float, y: float, width: float, height: float, **attributes: Any) -> str:
    return render_element("rect", x=x, y=y, width=width, height=height, **attributes)


def render_circle(x: float, y: float, radius: float, **attributes: Any) -> str:
    return render_element("circle", cx=x, cy=y, r=radius, **attributes)


def render_group(*children: str, href: str | None = None, **attributes: Any) -> str:
    return render_element("a" if href else "g", *children, href=href, **attributes)


def get_color(community: int | None) -> str:
    """The color depends only on the id, so it is stable across steps, figures and versions."""
    return PALETTE[community % len(PALETTE)] if community and community > 0 else NEUTRAL_COLOR


def estimate_text_width(text: str) -> float:
    """Return the width in pixels for a wide font, because the client's font is unknown."""
    return sum(map(_estimate_character_width, text))


def estimate_id_width(community: int | None) -> float:
    return estimate_text_width(_format_id_suffix(community)) * _ID_FONT_SIZE / FONT_SIZE


def truncate_text(text: str, max_width: float) -> str:
    """Fit `text` into `max_width` pixels with an ellipsis, preferably cutting at a comma."""
    if estimate_text_width(text) <= max_width:
        return text
    text = text[: int(max_width)]
    while text and estimate_text_width(text) + FONT_SIZE > max_width:
        text = text[:-1]
    complete_names = text.rpartition(", ")[0]
    return f"{complete_names if len(complete_names) > len(text) / 2 else text.rstrip(', ')}…"


def _format_id_suffix(community: int | None) -> str:
    """Colors repeat and labels can be similar, so only the id identifies a community unambiguously."""
    return f" #{community}" if community and community > 0 else ""


def _estimate_character_width(character: str) -> float:
    if character in "MWmw@" or unicodedata.east_asian_width(character) in "WF":
        return FONT_SIZE
    if character in " ,.:;'!|iljtfrIJ":
        return 0.33 * FONT_SIZE
    return FONT_SIZE * (0.6 if character.islower() else 0.64 if character.isdigit() else 0.72)


def _format_value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}".rstrip("0").rstrip(".")
    return escape(_INVALID_XML_CHARACTERS.sub("\ufffd", str(value)))
