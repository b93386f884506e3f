"""Markdown from instructors, as HTML that can carry no script and fetches nothing."""

from collections.abc import Sequence

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

_RENDERER = MarkdownIt("js-default").disable("image")  # This preset shows raw HTML as text.
_RENDERER.add_render_rule("table_open", lambda *_: "<div><table>")
_RENDERER.add_render_rule("table_close", lambda *_: "</table></div>")
_TABLE_BOX = {"div": {"class": "table-wrap", "tabindex": "0"}}  # A wide table scrolls in it, by keyboard too.


def rendered(markdown: str, top_level: int = 3) -> SafeString:
    """Its headings start at `top_level`, which is one below the page's heading above it."""
    tokens = _RENDERER.parse(markdown)
    _rank_headings(tokens, top_level)
    html = _RENDERER.renderer.render(tokens, _RENDERER.options, {})
    return mark_safe(nh3.clean(html, url_schemes={"http", "https", "mailto"}, set_tag_attribute_values=_TABLE_BOX))


def _rank_headings(tokens: Sequence[Token], top_level: int) -> None:
    """Keeps how they nest, and skips no level."""
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(top_level + len(above) - 1, 6)}"
