"""Logs as JSON lines, with no secret in them."""

import json
import logging
import logging.config
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from pythonjsonlogger.json import JsonFormatter

HIDDEN = "[hidden]"
# A shorter value may be an ordinary word. It is still hidden where an address holds it.
MIN_SECRET_CHARS = 8
_SECRET_NAME = re.compile("SECRET|PASSWORD|TOKEN|_KEY")
# The first group of each stays.
_SECRET_PLACES = (
    re.compile(r"(://[^\s:/]{0,200}:)\S{1,500}(?=@)"),
    re.compile(r"((?:/|%2F)(?:join|link|register)(?:/|%2F))[^/?'\"\n]+", re.IGNORECASE),
    re.compile(r"(\b(?:password|secret|token|client_secret|access_token)=|[?&](?:code|state)=)[^\s&'\"]+"),
)


def without_secrets(text: str) -> str:
    for secret in sorted(_known_secrets(), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    for place in _SECRET_PLACES:
        text = place.sub(lambda found: found[1] + HIDDEN, text)
    return text


def _known_secrets() -> set[str]:
    found = set()
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            found.add(value.strip())
        elif "://" in value:
            with suppress(ValueError):
                password = urlsplit(value).password or ""
                found |= {password, unquote(password)}
    return {secret for secret in found if len(secret) >= MIN_SECRET_CHARS}


class JsonLines(JsonFormatter):
    def __init__(self) -> None:
        super().__init__(timestamp="time")

    def add_fields(self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]) -> None:
        """These fields alone: libraries attach whole requests to their records."""
        given: dict[str, Any] = {}
        super().add_fields(given, record, message_dict)
        log_data.update(time=given["time"], level=record.levelname, logger=record.name)
        log_data["message"] = without_secrets(record.getMessage())
        if traceback := given.get("exc_info"):
            log_data["traceback"] = without_secrets(traceback)


def configure(config: dict[str, Any]) -> None:
    """Warnings and uncaught exceptions go to the log too, unless something else has already taken them."""
    logging.config.dictConfig(config)
    logging.raiseExceptions = False  # Its report of a record that it could not write has the record, secrets and all.
    logging.captureWarnings(True)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _log_uncaught
    if threading.excepthook is threading.__excepthook__:
        threading.excepthook = lambda fault: _log_uncaught(fault.exc_type, fault.exc_value)


def _log_uncaught(kind: type[BaseException], error: BaseException | None, *_: object) -> None:
    if kind is not SystemExit:
        logging.getLogger("labapp").critical("Uncaught %s", kind.__name__, exc_info=error)


def readable(log: str) -> str:
    """For a terminal. Lines that are not ours, such as Redis's, stay as they are."""
    return "\n".join(map(_readable_line, log.splitlines()))


def _readable_line(line: str) -> str:
    try:
        entry = json.loads(line)
        return f"{entry['level']} {entry['logger']}: {entry['message']}\n{entry.get('traceback', '')}".rstrip()
    except (ValueError, TypeError, KeyError):
        return line
