"""Markdown from instructors, as HTML that can carry no script and fetches nothing."""

from collections.abc import Sequence

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

_RENDERER = MarkdownIt("js-default").disable("image")  # This preset shows raw HTML as text.


def rendered(markdown: str, top_level: int = 3) -> SafeString:
    """Its headings start at `top_level`, which is one below the page's heading above it."""
    tokens = _RENDERER.parse(markdown)
    _rank_headings(tokens, top_level)
    html = _RENDERER.renderer.render(tokens, _RENDERER.options, {})
    return mark_safe(nh3.clean(html, url_schemes={"http", "https", "mailto"}))


def _rank_headings(tokens: Sequence[Token], top_level: int) -> None:
    """Keeps how they nest, and skips no level."""
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(top_level + len(above) - 1, 6)}"
