"""Who may open the administrator's pages."""

from django.http import Http404

from labapp.accounts.models import User


def check_is_administrator(user: User) -> None:
    if not user.is_staff:
        raise Http404
