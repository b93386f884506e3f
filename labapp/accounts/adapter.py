"""Where this site departs from allauth's defaults."""

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest

from labapp.accounts.models import User

GREETINGS = ("account/messages/logged_in.txt", "account/messages/logged_out.txt")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: object, **kwargs: object
    ) -> None:
        if message_template not in GREETINGS:
            super().add_message(request, level, message_template, *args, **kwargs)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """Counts wrong guesses against one password, so that a new password ends a lockout, however it was set.

        allauth's own key has the Host header in it, so that each new spelling would buy more guesses.
        """
        username = credentials.get("username", "")
        accounts = User.objects.filter(username__iexact=username).order_by("pk")
        return " ".join([username.upper().casefold(), *(account.password_mark for account in accounts)])
