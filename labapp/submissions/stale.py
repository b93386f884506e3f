"""Keeps a form that was opened before a newer save from undoing it.

A form carries a digest of each stored value that it was drawn from. Its view compares those with what is stored now,
and saves only if `StaleGuard.changes` is empty. Its template includes submissions/stale.html.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.db import transaction
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse, QueryDict

VERSION_FIELD = "form-version"
MAX_DIFF_LINES = 2000

Form = TypeVar("Form", bound=forms.BaseForm)


@dataclass(frozen=True)
class Stored:
    """One thing that a form would overwrite, as it is now. `words` say it better than a code or a flag would."""

    label: str
    value: Any
    words: str = ""


@dataclass(frozen=True)
class Change:
    label: str
    words: str
    is_field: bool
    is_merged: bool  # The user had left the field alone, so it now holds the newer value.
    diff: str


class StaleGuard:
    """Compares what a form was drawn from with what is `stored`.

    `typed` holds the values of the fields that were filled in from `stored`, under the same names. `only` names what
    this submission touches, if not all. A post with no version, such as a program's, is never stale.
    """

    def __init__(
        self,
        stored: Mapping[str, Stored],
        post: QueryDict | None = None,
        typed: Mapping[str, Any] | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        now = {name: _digest(each.value) for name, each in stored.items()}
        self.version = urlencode({name: digest for name, digest in now.items() if digest})
        self.changes: list[Change] = []
        self.newer: dict[str, Any] = {}  # To be shown in place of what was posted.
        if not post or VERSION_FIELD not in post:
            return
        seen, typed = dict(parse_qsl(post.get(VERSION_FIELD, ""))), typed or {}
        for name, each in stored.items():
            was, sent = seen.get(name, ""), _digest(typed[name]) if name in typed else None
            if now[name] in (was, sent) or (only is not None and name not in only):
                continue
            if sent == was:
                self.newer[name] = each.value
            words = ("off", "on")[each.value] if isinstance(each.value, bool) else each.words or _text(each.value)
            diff = _diff(words, _text(typed[name])) if name in typed and "\n" in words else ""
            self.changes.append(Change(each.label, words, name in typed, sent == was, diff))

    def status(self, otherwise: int) -> int:
        return 409 if self.changes else otherwise


def guarded_form(request: HttpRequest, make_form: Callable[[QueryDict | None], Form]) -> tuple[Form, StaleGuard]:
    """A Django form of single-valued fields, bound if it was posted, with its guard."""
    blank = make_form(None)
    stored = {field.name: _stored(field) for field in blank}
    if request.method != "POST":
        return blank, StaleGuard(stored)
    guard = StaleGuard(stored, request.POST, {field.name: field.data for field in make_form(request.POST)})
    data = request.POST.copy()
    for name, value in guard.newer.items():
        data[name] = _text(value)
    return make_form(data), guard


def atomic_post(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Runs a POST in one transaction. Writers take turns, so no other save comes between its check and its own."""

    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        return (transaction.atomic(view) if request.method == "POST" else view)(request, **route)

    return page


def _stored(field: forms.BoundField) -> Stored:
    value = field.value()
    words = dict(getattr(field.field, "choices", ())).get(value, "")
    if getattr(field.field.widget, "input_type", "") == "datetime-local":
        words = _text(value).replace("T", " ")
    shares_label = sum(other.label == field.label for other in field.form) > 1
    return Stored(pretty_name(field.name) if shares_label else str(field.label), value, str(words))


def _text(value: Any) -> str:
    """The same for a stored value and for what a browser sends back for it."""
    if isinstance(value, list | tuple | set | frozenset):
        return ", ".join(sorted(map(str, value)))
    return "" if value is None or value is False else str(value).replace("\r\n", "\n").strip()


def _digest(value: Any) -> str:
    text = _text(value)
    return text and hashlib.sha256(json.dumps(text).encode()).hexdigest()[:12]


def _diff(saved: str, typed: str) -> str:
    """Empty for texts so long that comparing them could hold up other writers."""
    old, new = saved.splitlines(), typed.splitlines()
    if max(len(old), len(new)) > MAX_DIFF_LINES:
        return ""
    return "\n".join(unified_diff(old, new, "saved now", "yours", n=1, lineterm=""))
