"""Shuts the site to a student whose exam is running, but for the exam itself.

What stays open is listed, so that a page which is added later cannot give an answer away.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from channels.db import database_sync_to_async
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from labapp.accounts.models import User
from labapp.coursework.exams.sitting import running_exam
from labapp.coursework.lab_page.sheet import places_of
from labapp.coursework.models import Work
from labapp.runs.models import Run
from labapp.runs.sockets.events import EVENTS_PATH, parse_cursors

_ALWAYS = {"courses", "course", "account_logout"}
_OF_THE_EXAM = {"lab", "lab-step", "lab-step-live", "lab-hint", "start-exam", "exam-clock", "hand-in"}
_OF_A_RUN = {"run", "run-results", "run-events", "cancel-run"}
_OF_A_LAUNCH = {"launch", "launch-board", "cancel-launch"}

_App = Callable[[dict[str, Any], Any, Any], Awaitable[None]]


class ShutPages(MiddlewareMixin):
    """Pages that need no sign-in stay open, since they hold no result. The API has its own check."""

    async_capable = False

    def process_view(
        self, request: HttpRequest, view: object, args: object, route: Mapping[str, Any]
    ) -> HttpResponse | None:
        name = request.resolver_match.view_name if request.resolver_match else ""
        if name in _ALWAYS or not getattr(view, "login_required", True) or not isinstance(request.user, User):
            return None
        if not (exam := running_exam(request.user)) or _is_part_of(exam, name, route.get("pk", 0)):
            return None
        if HtmxDetails(request):
            return HttpResponseClientRefresh()
        return render(request, "coursework/exams/shut.html", {"exam": exam}, status=403)


def shut_sockets(sockets: _App) -> _App:
    """Refuses a terminal's socket, and one that asks for the events of any run but the exam's."""

    async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if await database_sync_to_async(_is_shut)(scope):
            await send({"type": "websocket.close"})
        else:
            await sockets(scope, receive, send)

    return app


def _is_shut(scope: Mapping[str, Any]) -> bool:
    if not (scope["user"].is_authenticated and (exam := running_exam(scope["user"]))):
        return False
    asked = parse_cursors(scope["query_string"])
    return scope["path"] != f"/{EVENTS_PATH}" or _shown_runs(exam).filter(pk__in=asked).count() < len(asked)


def _is_part_of(exam: Work, route_name: str, pk: int) -> bool:
    if route_name in _OF_A_RUN:
        return _shown_runs(exam).filter(pk=pk).exists()
    if route_name in _OF_A_LAUNCH:
        return _shown_runs(exam).filter(launch=pk).exists()
    return route_name in _OF_THE_EXAM and pk == exam.assignment_id


def _shown_runs(exam: Work) -> QuerySet[Run]:
    steps = [place.step.id for place in places_of(exam) if not place.hides_runs]
    return Run.objects.filter(launch__step_launch__work=exam, launch__step_launch__step__in=steps)
