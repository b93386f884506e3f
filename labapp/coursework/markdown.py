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
_CODE_CLASSES = {"code": {"whole"}}
MAX_WHOLE_CODE = 30  # As many characters as fit on a phone's line.


def rendered(markdown: str, top_level: int = 3) -> SafeString:
    """Its headings start at `top_level`, which is one below the page's heading above it."""
    tokens = _RENDERER.parse(markdown)
    _rank_headings(tokens, top_level)
    _keep_short_code_whole(tokens)
    html = _RENDERER.renderer.render(tokens, _RENDERER.options, {})
    schemes = {"http", "https", "mailto"}
    return mark_safe(
        nh3.clean(html, url_schemes=schemes, set_tag_attribute_values=_TABLE_BOX, allowed_classes=_CODE_CLASSES)
    )


def _keep_short_code_whole(tokens: Sequence[Token]) -> None:
    """A flag, host or folder that wraps at its hyphen is easily mistyped."""
    for token in tokens:
        if token.type == "fence":
            token.info = ""  # Its language would become a class too.
        for child in token.children or ():
            if child.type == "code_inline" and len(child.content) <= MAX_WHOLE_CODE:
                child.attrSet("class", "whole")


def _rank_headings(tokens: Sequence[Token], top_level: int) -> None:
    """Keeps how they nest, and skips no level."""
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(top_level + len(above) - 1, 6)}"
