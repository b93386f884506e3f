"""Markdown from instructors, as HTML that can carry no script and fetches nothing."""

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

_RENDERER = MarkdownIt("js-default").disable("image")  # This preset shows raw HTML as text.


def rendered(markdown: str) -> SafeString:
    return mark_safe(nh3.clean(_RENDERER.render(markdown), url_schemes={"http", "https", "mailto"}))
