"""Gives a form that is sent again the response that it got the first time.

The first request inserts a row, which settles a race between threads or machines, and needs no Redis.
"""

import logging
import secrets
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, IntegrityError, InterfaceError, connection, transaction
from django.db.transaction import on_commit
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from labapp.submissions.models import Submission
from labapp.submissions.receipts import Receipt
from labapp.submissions.tags import ID_FIELD

ID_HEADER = "X-Form-Id"
LONGEST_WAIT = timedelta(seconds=30)
POLL_S = 0.05

logger = logging.getLogger(__name__)


class AnswerRepeats:
    """Middleware. It stands outside sessions and the CSRF check, since a form that signs in outdates its own token.

    A request with no id, such as a program's, is never a repeat.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not (form_id := _form_id(request)):
            return self.get_response(request)
        receipt = Receipt(request, form_id)
        while not _claim(receipt):
            if first := _wait_for_first(receipt):
                response = receipt.decrypt(first.encrypted_response) if first.encrypted_response else None
                return response or _sent_before(request, is_done=bool(first.encrypted_response))
        writes = _WriteWatcher()
        with connection.execute_wrapper(writes):
            response = self.get_response(request)
        _record(receipt, response, writes.has_committed)
        return response


def _form_id(request: HttpRequest) -> str:
    """htmx sends the fields of the form round a button at every press, so its id is in a header."""
    if request.method != "POST":
        return ""
    return request.headers.get(ID_HEADER, "") if "HX-Request" in request.headers else request.POST.get(ID_FIELD, "")


def _claim(receipt: Receipt) -> bool:
    try:
        with transaction.atomic():
            Submission.objects.create(digest=receipt.digest)
    except IntegrityError:
        return False
    return True


def _wait_for_first(receipt: Receipt) -> Submission | None:
    """None if the first request changed nothing, and so left no row."""
    while first := Submission.objects.filter(digest=receipt.digest).first():
        if first.encrypted_response is not None or timezone.now() > first.received_at + LONGEST_WAIT:
            break
        time.sleep(POLL_S)
    return first


class _WriteWatcher:
    has_committed = False

    def __call__(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        result = execute(sql, *arguments)
        if str(sql).lstrip()[:6].upper() in ("INSERT", "UPDATE", "DELETE"):
            on_commit(lambda: setattr(self, "has_committed", True))
        return result


def _record(receipt: Receipt, response: HttpResponse, has_committed: bool) -> None:
    """Forgets a form that was refused or changed nothing, and a download, whose page stays open to be used again."""
    row = Submission.objects.filter(digest=receipt.digest)
    try:
        if not has_committed or 400 <= response.status_code < 500 or "Content-Disposition" in response:
            row.delete()
        else:
            row.update(encrypted_response=receipt.encrypt(response) if response.status_code < 500 else "")
    except (DatabaseError, InterfaceError) as error:
        logger.warning("Could not record a form's response, so a repeat of it will ask first: %s", error)


def _sent_before(request: HttpRequest, *, is_done: bool) -> HttpResponse:
    """With no response to give, it does nothing. If the first may have failed, it offers the form under a new id."""
    sent = [(name, value) for name, values in request.POST.lists() for value in values if name != ID_FIELD]
    can_resend = not (is_done or request.FILES or any("password" in name for name, _ in sent))
    context = {"is_done": is_done, "fields": [*sent, (ID_FIELD, secrets.token_hex(32))] if can_resend else []}
    response = HttpResponse(render_to_string("submissions/sent_before.html", context), status=409)
    add_never_cache_headers(response)
    return response
