"""One HTML page that needs nothing but a browser, runs no script, and prints whole."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

from splitlab.views import html
from splitlab.views.html import tag
from splitlab.views.svg import svg
from splitlab.views.theme import Figure

HERE = Path(__file__).parent
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
WIDE = 1_000  # pixels, for several charts side by side


def chart(figure: Figure, width: int = WIDE) -> str:
    return f"<figure>{svg(figure, width)}</figure>"


def page(title: str, sections: Mapping[str, str], lead: str = "") -> str:
    """HTML under the title, and under each heading. The page's policy allows no request."""
    body = "\n".join(f"{tag('h2', heading)}\n{part}" for heading, part in sections.items())
    css = "".join((HERE / name).read_text("utf-8") for name in ("widgets.css", "report.css"))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{css}</style>{html.CSS}
</head>
<body class="splitlab">
{tag("h1", title)}
{lead}
{body}
</body>
</html>
"""
