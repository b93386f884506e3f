"""The few pages that a platform shows in a frame, where a browser keeps no cookie."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from csp.decorators import csp_replace
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt


def framed(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponseBase]:
    """Any site may frame it, so it must do nothing in its visitor's name. Its form may go to the platform."""

    @login_not_required
    @xframe_options_exempt
    @csp_replace({"frame-ancestors": ["*"], "form-action": ["*"]})
    @never_cache
    @wraps(view)
    def page(request: HttpRequest, **route: Any) -> HttpResponse:
        response = view(request, **route)
        response["Referrer-Policy"] = "strict-origin"
        return keeping_opener(response)

    return page


def keeping_opener(response: HttpResponse) -> HttpResponse:
    """A platform that uses a window in place of a frame takes its answer through `opener`, which Django would cut."""
    response["Cross-Origin-Opener-Policy"] = "unsafe-none"
    return response


def refusal(request: HttpRequest, reason: str, status: int = 403) -> HttpResponse:
    return render(request, "lti/refusal.html", {"reason": reason}, status=status)
