from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.models import STAFF
from labapp.coursework.access import access_assignment
from labapp.coursework.gradebook import marks
from labapp.coursework.gradebook.forms import MarkForm
from labapp.coursework.gradebook.queue import Queue, free_text
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.explain import Explain
from labapp.coursework.models import Assignment, Attempt
from labapp.coursework.terms import terms_for
from labapp.submissions.stale import StaleGuard, Stored, atomic_post

_PAGE = "coursework/gradebook/marking.html"
_KEPT_CHOICES = ("section", "step", "names")


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def marking(request: SignedInRequest, pk: int) -> HttpResponse:
    """A mark goes to the answer that its form names, and never to whichever is first in the queue by then."""
    assignment, seat = access_assignment(request.user, pk, STAFF)
    roll = Roll.of(seat.course, request.GET.get("section", ""))
    queue = Queue(assignment, roll, request.GET.get("step", ""))
    context = {
        "seat": seat,
        "tab": "gradebook",
        "assignment": assignment,
        "roll": roll,
        "queue": queue,
        "questions": [step for step in assignment.lab.steps if isinstance(step, Explain)],
        "hides_names": request.GET.get("names") == "hidden",
    }
    if request.method == "POST":
        return _save(request, _access_answer(assignment, request.POST.get("answer")), queue, context)
    if not (asked := request.GET.get("answer") or next(iter(queue.waiting), None)):
        back = _number(request.GET.get("back")) or (queue.entries[-1].pk if queue.entries else None)
        return render(request, _PAGE, context | {"back_url": back and _url(request, answer=back)})
    return render(request, _PAGE, context | _answer_context(request, _access_answer(assignment, asked), queue))


def _save(request: SignedInRequest, attempt: Attempt, queue: Queue, context: dict[str, Any]) -> HttpResponse:
    form = MarkForm(_step(attempt), request.POST)
    if not form.is_valid() or _guard(request, attempt).changes:
        context |= _answer_context(request, attempt, queue) | {"form": form}
        if context["guard"].changes:
            # Skipping leaps halfway round the queue, or the two markers would meet at every answer.
            waiting = queue.waiting_after(attempt)
            context["skip_url"] = _url(request, answer=waiting[len(waiting) // 2] if waiting else None, back=attempt.pk)
        return render(request, _PAGE, context, status=context["guard"].status(400))
    marks.mark(attempt, request.user, **form.cleaned_data)
    if free_text(attempt.work.assignment).filter(work=attempt.work, step=attempt.step, pk__gt=attempt.pk, marks=None):
        messages.info(request, "Saved, for the text that you read. That student's newer answer is still to mark.")
    return redirect(_url(request, answer=next(iter(queue.waiting_after(attempt)), None), back=attempt.pk))


def _answer_context(request: SignedInRequest, attempt: Attempt, queue: Queue) -> dict[str, Any]:
    work, step = attempt.work, _step(attempt)
    last = attempt.marks.select_related("by").last()
    shown_points = last and f"{last.scaled_to(step.points):g}"
    others = free_text(work.assignment).filter(work=work, step=step.id).exclude(pk=attempt.pk)
    back = _number(request.GET.get("back")) or queue.before(attempt)
    skip = next(iter(queue.waiting_after(attempt)), None)
    return {
        "attempt": attempt,
        "step": step,
        "brief": step.brief(work.variant),
        "answer_rows": step.answer_rows(work.variant, attempt.answer),
        "penalty_percent": terms_for(work.assignment, work.seat).penalty_percent(attempt.made_at),
        "others": [(other, list(other.marks.all())[-1:]) for other in others.prefetch_related("marks")],
        "last_mark": last,
        "comments": work.comments.filter(step=step.id).select_related("by"),
        "form": MarkForm(step, initial={"points": shown_points}),
        "guard": _guard(request, attempt),
        "back_url": back and _url(request, answer=back),
        "skip_url": skip and _url(request, answer=skip, back=attempt.pk),
    }


def _guard(request: SignedInRequest, attempt: Attempt) -> StaleGuard:
    """A marker who gives the points that the answer has by now undoes nothing."""
    last = attempt.marks.select_related("by").last()
    points = f"{last.scaled_to(_step(attempt).points):g}" if last else ""
    words = f"{points}, from {last.by or 'someone else'}" if last else ""
    is_same = request.POST.get("points") == points
    return StaleGuard({"mark": Stored("The mark", points, words)}, request.POST, {"mark": points} if is_same else None)


def _access_answer(assignment: Assignment, asked: str | int | None) -> Attempt:
    answers = free_text(assignment).select_related("work__seat__user", "work__assignment")
    return get_object_or_404(answers, pk=_number(asked))


def _step(attempt: Attempt) -> BaseStep:
    if not (step := attempt.work.assignment.lab.step(attempt.step)):
        raise Http404
    return step


def _number(asked: str | int | None) -> int | None:
    try:
        return int(asked or "")
    except ValueError:
        return None


def _url(request: SignedInRequest, **place: int | None) -> str:
    query = {name: request.GET.get(name) for name in _KEPT_CHOICES} | place
    return f"{request.path}?{urlencode({name: value for name, value in query.items() if value})}"
