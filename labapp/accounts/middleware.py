"""Every page needs a signed-in user unless its view says otherwise."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from labapp.accounts.models import User


class SignedInRequest(HttpRequest):
    """The type of the requests that get past SignInRequired."""

    user: User
    htmx: HtmxDetails


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        # htmx would follow a redirect, and put the sign-in page inside the one on screen.
        if HtmxDetails(request):
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)
