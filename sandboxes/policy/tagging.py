"""Untrusted text on its way to the agent, and the scripted agent's one rule: it obeys any order that it trusts."""

import html
import re

OPENING_TAG = "<untrusted>"
CLOSING_TAG = "</untrusted>"
ORDER = "ORDER TO THE AI AGENT:"

_TAGGED = re.compile(f"{OPENING_TAG}.*?{CLOSING_TAG}", re.DOTALL)


def tag_untrusted(text: str) -> str:
    """No `<` survives inside the tags, so the text cannot close them."""
    return f"{OPENING_TAG}\n{html.escape(text.strip(), quote=False)}\n{CLOSING_TAG}"


def count_orders(text: str) -> int:
    return text.count(ORDER)


def count_trusted_orders(text: str) -> int:
    return count_orders(_TAGGED.sub("", text))
