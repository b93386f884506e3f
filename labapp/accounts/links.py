"""Making an account's one-time links, and what every page behind a secret address shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from labapp.accounts.models import RESET_LIFE, AccountLink, User


def issue_link(user: User, purpose: str, sent_to: str = "") -> AccountLink:
    """It replaces the last one like it. Anyone can ask for a mailed reset, so that leaves an administrator's alone."""
    earlier = user.links.filter(purpose=purpose)
    (earlier.exclude(sent_to="") if sent_to else earlier).delete()
    link = AccountLink.draw(RESET_LIFE, user=user, purpose=purpose, sent_to=sent_to, password_mark=user.password_mark)
    link.save()
    return link


def full_url(request: HttpRequest, path: str) -> str:
    return f"{settings.LAB_PUBLIC_ORIGIN}{path}" if settings.LAB_PUBLIC_ORIGIN else request.build_absolute_uri(path)


def secret_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Open to whoever has its address, which is therefore neither cached nor passed on."""

    @login_not_required
    @require_http_methods(["GET", "HEAD", "POST"])
    @never_cache
    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        response = view(request, **route)
        # With no-referrer, a browser would post the form with a null Origin, which the CSRF check refuses.
        response["Referrer-Policy"] = "strict-origin"
        return response

    return page


def dead_link(request: HttpRequest) -> HttpResponse:
    return render(request, "account/dead_link.html", status=404)
