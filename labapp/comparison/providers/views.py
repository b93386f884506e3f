from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import get_args

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.comparison.providers.chooser import recommend
from labapp.comparison.providers.questions import DEFAULT_ANSWERS, QUESTIONS
from labapp.comparison.tradeoff.profiles import Profile, profiles_of
from labapp.comparison.tradeoff.series import COSTS, measured_series
from labapp.runs.models import Heartbeat
from labapp.runs.scheduling.runners import Runners
from sandboxes.events import Signal
from sandboxes.policy.controls import CONTROLS
from sandboxes.report import ProviderStatus

MONITOR_SIGNALS = tuple(signal for signal in get_args(Signal) if signal != "lifecycle")


@require_safe
def providers(request: SignedInRequest) -> HttpResponse:
    profiles = _profiles(request.user)
    statuses = [profile.status for profile in profiles]
    context = {
        "profiles": profiles,
        "statuses": statuses,
        "heartbeats": Heartbeat.objects.order_by("runner"),
        "notices": Runners().notices,
        "costs": COSTS.values(),
        "has_emulated": any(profile.cold.kind.is_emulated for profile in profiles if profile.cold),
        "signals": MONITOR_SIGNALS,
        "blind_spots": _blind_spots(statuses),
        "control_groups": [(name, list(group)) for name, group in groupby(CONTROLS.values(), lambda c: c.group)],
    }
    return render(request, "providers/page.html", context)


@require_safe
def choose(request: SignedInRequest) -> HttpResponse:
    asked = {key: request.GET[key] for key in QUESTIONS if key in request.GET}
    problems = {key: list(QUESTIONS[key].options) for key in asked if asked[key] not in QUESTIONS[key].options}
    answers = DEFAULT_ANSWERS._replace(**{key: answer for key, answer in asked.items() if key not in problems})
    context = {
        "problems": problems,
        "questions": [(key, question, getattr(answers, key)) for key, question in QUESTIONS.items()],
        "advice": recommend(answers, _profiles(request.user)),
    }
    return render(request, "providers/choose.html", context, status=400 if problems else 200)


def _profiles(viewer: User) -> list[Profile]:
    statuses = Runners().statuses
    return profiles_of(statuses, measured_series(viewer, statuses))


def _blind_spots(statuses: Sequence[ProviderStatus]) -> list[tuple[list[str], list[Signal], str]]:
    """Each reason for an unseen signal once, with the providers and the signals that share it."""
    titles: dict[tuple[tuple[Signal, ...], str], list[str]] = defaultdict(list)
    for status in statuses:
        unseen = status.unseen_signals
        for reason in dict.fromkeys(unseen.values()):
            titles[tuple(signal for signal in unseen if unseen[signal] == reason), reason].append(status.title)
    return [(names, list(signals), reason) for (signals, reason), names in titles.items()]
