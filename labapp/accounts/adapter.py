"""Where this site departs from allauth's defaults."""

from contextlib import suppress
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.core.cache import cache
from django.http import HttpRequest

from labapp.accounts.codes import digest_of
from labapp.accounts.models import User
from labapp.accounts.revoking import revoke_access

# By account, never by address: a whole class may sit behind one.
MOST_GUESSES, LOCKOUT_S = 10, 300
GREETINGS = ("account/messages/logged_in.txt", "account/messages/logged_out.txt")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: object, **kwargs: object
    ) -> None:
        if message_template not in GREETINGS:
            super().add_message(request, level, message_template, *args, **kwargs)

    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        revoke_access(user)

    def authenticate(self, request: HttpRequest, **credentials: str) -> Any:
        """Checks a password, unless too many wrong ones were tried. A try counts as wrong until it proves right."""
        key = _guesses_key(credentials.get("username", ""))
        with suppress(ValueError):  # The count has just expired.
            if not cache.add(key, 1, LOCKOUT_S) and cache.incr(key) > MOST_GUESSES:
                raise self.validation_error("too_many_login_attempts")
        if user := super().authenticate(request, **credentials):
            with suppress(ValueError):  # The count has just expired.
                cache.decr(key)
        return user


def _guesses_key(username: str) -> str:
    """Guesses count against one password, so that a new password ends a lockout, however it was set.

    allauth's own limit has the Host header in its key, so that each new spelling would buy more guesses.
    """
    accounts = User.objects.filter(username__iexact=username).order_by("pk")
    marks = [username.upper().casefold(), *(account.password_mark for account in accounts)]
    return f"guesses.{digest_of(' '.join(marks))}"
