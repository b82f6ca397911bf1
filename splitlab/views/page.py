"""One HTML page that needs nothing but a browser."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path

from plotly.offline import get_plotlyjs

from splitlab.views import html
from splitlab.views.html import tag
from splitlab.views.theme import Figure, to_json

HERE = Path(__file__).parent
DRAW = """
for (const chart of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  layout.font = { color: getComputedStyle(chart).color, ...layout.font };
  Plotly.newPlot(chart, data, layout, { displaylogo: false, responsive: true });
}
"""


def chart(figure: Figure) -> str:
    return f'<div class="splitlab-chart" data-figure="{escape(to_json(figure))}"></div>'


def page(title: str, sections: Mapping[str, str]) -> str:
    """HTML under each heading. The page's policy runs only its own scripts, and no request."""
    body = "\n".join(f"{tag('h2', heading)}\n{part}" for heading, part in sections.items())
    policy, scripts = _scripts()
    css = "".join((HERE / name).read_text("utf-8") for name in ("widgets.css", "report.css"))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{css}</style>{html.CSS}
</head>
<body class="splitlab">
{tag("h1", title)}
{body}
{scripts}
</body>
</html>
"""


@cache
def _scripts() -> tuple[str, str]:
    sources = (get_plotlyjs(), DRAW)
    hashes = " ".join(
        f"'sha256-{b64encode(sha256(s.encode()).digest()).decode()}'" for s in sources
    )
    policy = (
        f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data: blob:"
    )
    return policy, "".join(f"<script>{source}</script>" for source in sources)
