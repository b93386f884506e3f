"""What the site says when it cannot do what was asked, and how it keeps what was typed."""

import shutil
import sys

from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.db import InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string
from redis import RedisError

from labapp.submissions.stale import VERSION_FIELD
from labapp.submissions.tags import ID_FIELD
from sandboxes.policy.ceilings import MB

DISK_IS_FULL = "The lab's disk is full, so nothing can be stored until its administrator frees some space."
NO_DATABASE = "The lab's database is not answering."
NO_REDIS = "Redis, a service that the lab needs for this, is not answering."
SHOWN_FROM_CHARS = 40
NOT_TYPED = ("csrfmiddlewaretoken", ID_FIELD, VERSION_FIELD)


def disk_is_full() -> bool:
    """The disk of a SQLite database, on which a runner can then store no word of it."""
    folder = settings.LAB_DATA_DIR / "web"
    return connection.vendor == "sqlite" and folder.is_dir() and shutil.disk_usage(folder).free < MB


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls it while it handles the error. It reads neither the database nor the session."""
    cause, fields = _cause(sys.exception()), _posted(request)
    context = {
        "cause": cause,
        "fields": fields,
        "written": [value for name, value in fields if name not in NOT_TYPED and len(value) >= SHOWN_FROM_CHARS],
        "had_file": bool(fields and request.FILES),
        "was_post": request.method == "POST",
    }
    return HttpResponse(render_to_string("500.html", context), status=503 if cause else 500)


def _cause(error: BaseException | None) -> str:
    if isinstance(error, OperationalError | InterfaceError):
        return DISK_IS_FULL if disk_is_full() else NO_DATABASE
    return NO_REDIS if isinstance(error, RedisError) else ""


def _posted(request: HttpRequest) -> list[tuple[str, str]]:
    """With the CSRF token as it came, so that a forged form stays one. A form with a password is never sent back."""
    try:
        fields = [(name, value) for name, values in request.POST.lists() for value in values]
    except (BadRequest, SuspiciousOperation, MultiPartParserError, UnreadablePostError):
        return []
    return [] if any("password" in name for name, _ in fields) else fields
