"""Sends one-time links, on a site that has a mail server."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from smtplib import SMTPDataError, SMTPRecipientsRefused
from typing import Any

from django.core.mail import EmailMessage, get_connection
from django.http import HttpRequest
from django.template.loader import render_to_string

from labapp.accounts.links import full_url

logger = logging.getLogger(__name__)


class MailError(Exception):
    """Its text is for the user."""


def letter(request: HttpRequest, template: str, to: str, path: str, **context: Any) -> EmailMessage:
    """The template's first line is the subject."""
    subject, _, body = render_to_string(template, context | {"url": full_url(request, path)}).partition("\n")
    return EmailMessage(" ".join(subject.split()), body.lstrip(), to=[to])


def send_each(letters: Sequence[EmailMessage]) -> Iterator[bool]:
    """Whether the server took each, in turn. Raises MailError if it cannot go on."""
    with _reported(), get_connection() as connection:
        for message in letters:
            try:
                yield bool(connection.send_messages([message]))
            except (SMTPRecipientsRefused, SMTPDataError, ValueError):
                yield False


def send(message: EmailMessage) -> None:
    if not all(list(send_each([message]))):
        raise MailError("The mail server refused that address.")


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        logger.error("The mail server failed: %r", error)
        raise MailError("The mail server failed. The site's administrator will find the cause in web.log.") from None
