"""Templates, and the headers under which a page can run nothing and load nothing."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib import resources

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.bisection.texts.common import count
from bot.pages.cleaning import cleaned
from runners.units import format_duration

_STYLE = resources.files("bot.pages").joinpath("templates/style.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; form-action 'self';"
        " frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # A bisection's address is its secret.
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}

# The comments' sentences are shown as they are. They keep foreign text in code spans; HTML and images are off too.
_MARKDOWN = MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "link", "list", "newline", "table"])

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bot.pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["style"] = Markup(_STYLE)
_templates.filters.update(
    cleaned=cleaned,
    counted=count,
    duration=format_duration,
    markdown=lambda text: Markup(_MARKDOWN.render(text)),
    moment=lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC",
)


def render(template: str, **values: object) -> bytes:
    return _templates.get_template(template).render(values).encode(errors="replace")
