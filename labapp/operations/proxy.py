"""Only a request that the proxy marks as plain HTTP is redirected to https."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

SCHEME_HEADER = "HTTP_X_FORWARDED_PROTO"
_UNMARKED = "unmarked"


class SpareUnmarkedRequests:
    """One with no mark is a health check, or came through a tunnel that adds no header, and would be sent in circles.

    It passes SecurityMiddleware as secure, and is plain again by the time that its form's origin is checked.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if SCHEME_HEADER not in request.META:
            request.META |= {SCHEME_HEADER: "https", _UNMARKED: True}
        return self._get_response(request)

    def process_view(self, request: HttpRequest, *_: object) -> None:
        if request.META.pop(_UNMARKED, False):
            del request.META[SCHEME_HEADER]
