"""SVG elements, and plotly's text as SVG text. Any other markup in that text stays text."""

import re
from html import escape, unescape

LINE_HEIGHT, LETTER_WIDTH = 1.3, 0.58  # of the font's size
MARKUP = re.compile(r'(</?b>|</span>|<span style="color:[#\w(), .]+">)')


def node(name: str, content: str = "", **attributes: object) -> str:
    """`stroke_width=2` gives `stroke-width="2"`, and `None` gives nothing."""
    given = {key: value for key, value in attributes.items() if value is not None}
    written = "".join(f' {key.replace("_", "-")}="{_value(given[key])}"' for key in given)
    return f"<{name}{written}>{content}</{name}>"


def text(words: str, x: float, y: float, **attributes: object) -> str:
    """`y` is the middle of the first line."""
    lines = (
        node("tspan", _styled(line), x=x, dy=f"{LINE_HEIGHT if number else 0.35}em")
        for number, line in enumerate(words.split("<br>"))
    )
    return node("text", "".join(lines), y=y, **attributes) if words else ""


def tooltip(words: str) -> str:
    return node("title", escape(_bare(words.replace("<br>", "\n")))) if words else ""


def text_width(words: str, font_size: float) -> float:
    """An estimate, since the reader's font is not known."""
    return len(_bare(words)) * font_size * LETTER_WIDTH


def _value(value: object) -> str:
    return (
        f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else escape(str(value))
    )


def _bare(words: str) -> str:
    return unescape(MARKUP.sub("", words))


def _styled(line: str) -> str:
    parts = []
    for number, part in enumerate(MARKUP.split(line)):
        if number % 2 == 0:
            parts.append(escape(unescape(part)))
        elif part.startswith("</"):
            parts.append("</tspan>")
        elif part == "<b>":
            parts.append('<tspan font-weight="600">')
        else:
            parts.append(part.replace('span style="color:', 'tspan fill="'))
    return "".join(parts)
