"""What an attack step has beside its form: hints, a terminal, the posture under attack, and the monitor's events."""

import json
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from labapp.accounts.middleware import SignedInRequest
from labapp.coursework import attempts
from labapp.coursework.access import access_assignment
from labapp.coursework.exams.sitting import is_sealed
from labapp.coursework.lab_page.sheet import StepState
from labapp.coursework.labs.steps.attack import Attack
from labapp.coursework.models import Work
from labapp.postures.review import settings_of
from labapp.runs.launching.floor import came_through_proxy
from labapp.terminals.opening import open_terminal
from sandboxes.events import OUTPUT_KINDS
from sandboxes.policy.posture import InputError

EVENTS_SHOWN = 200
_UNTOLD_KINDS = ("stage", "started", "step_end", "bytes", "verdict", "finished")


@require_POST
def hint(request: SignedInRequest, pk: int, step_id: str, number: int) -> HttpResponse:
    work, step = _own_attack(request, pk, step_id)
    attempts.open_hint(work, step, number)
    return redirect(reverse("lab-step", args=[pk, step_id], fragment="hints"))


@require_POST
def terminal(request: SignedInRequest, pk: int, step_id: str) -> HttpResponse:
    work, step = _own_attack(request, pk, step_id)
    attempts.note_activity(work, step)
    try:
        course, via_proxy = work.assignment.course, came_through_proxy(request)
        run = open_terminal(request.user, step.terminal(work.variant), via_proxy=via_proxy, course=course)
    except InputError as error:
        messages.error(request, f"No terminal was opened. {' '.join(error.problems.values())}")
        return redirect("terminals")
    return redirect(reverse("terminals", query={"run": run.pk}))


def _own_attack(request: SignedInRequest, pk: int, step_id: str) -> tuple[Work, Attack]:
    work = attempts.work_of(*access_assignment(request.user, pk))
    if isinstance(step := work.assignment.lab.step(step_id), Attack) and not is_sealed(work):
        return work, step
    raise Http404


def attack_context(place: StepState) -> dict[str, Any]:
    if not isinstance(step := place.step, Attack):
        return {}
    variant, opened = place.work.variant, place.work.hints.get(step.id, 0)
    stored = place.runs[0].events.values_list("line", flat=True)[: EVENTS_SHOWN + 1] if place.runs else []
    events = [json.loads(line) for line in stored]
    return {
        "attack": {
            "settings": settings_of(step.level(variant).posture),
            "hints": step.hint_texts(variant, opened),
            "next_hint": step.hints[opened] if opened < len(step.hints) else None,
            "output": "".join(event["message"] for event in events if event["kind"] in OUTPUT_KINDS),
            "events": [event for event in events if event["kind"] not in (*OUTPUT_KINDS, *_UNTOLD_KINDS)],
            "is_cut": len(events) > EVENTS_SHOWN,
        }
    }
