"""The Terminal page: two seats, each with a kept sandbox or the form that opens one."""

import json
from typing import Any

from csp.decorators import csp_update
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.runs.ending import cancel_runs
from labapp.runs.launching.floor import came_through_proxy
from labapp.runs.models import UNFINISHED, Run, State
from labapp.runs.scheduling import line
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import LOOKS
from labapp.terminals import capacity
from labapp.terminals.access import own_terminals, status_of, why_no_keys
from labapp.terminals.forms import TerminalForm
from labapp.terminals.savings import plots_of, savings_of
from sandboxes.catalogue import terminal as rules
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import InputError
from sandboxes.policy.presets import OPEN

# A telling pair: the first leaks, and the second holds and can be suspended.
SUGGESTED = (("none", "open"), ("docker", "defensive"))
EARLIER_SHOWN = 5


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
# xterm writes style elements, and takes no nonce.
@csp_update({"style-src": ["'unsafe-inline'"]})  # type: ignore[arg-type]
def page(request: SignedInRequest) -> HttpResponse:
    data = posted(request)
    form = TerminalForm(data, user=request.user, via_proxy=came_through_proxy(request))
    problems = [str(error) for errors in form.errors.values() for error in errors]
    if form.is_valid():
        try:
            return redirect(reverse("terminals", query={"run": form.open().pk}))
        except InputError as error:
            problems = list(error.problems.values())
    runs = _shown(request)
    taken = {run.provider for run in runs if not run.is_finished}
    free = capacity.FOR_ONE_USER - sum(not run.is_finished for run in runs)
    context = {
        "form": form,
        "problems": problems,
        "notices": Runners().notices,
        "seats": [_seat(request, run) for run in runs],
        "free_seats": [pair for pair in SUGGESTED if pair[0] not in taken][: max(min(free, 2 - len(runs) % 2), 0)],
        "earlier": own_terminals(request.user).filter(state=State.FINISHED).defer("details").reverse()[:EARLIER_SHOWN],
        "commands": rules.COMMANDS,
        "limits": _limits(),
        "timeline": _timeline(runs),
    }
    return render(request, "terminals/page.html", context, status=400 if problems else 200)


@require_safe
@never_cache
def findings(request: SignedInRequest, pk: int) -> HttpResponse:
    """The parts of a seat that are fetched again while it is open."""
    run = get_object_or_404(own_terminals(request.user), pk=pk)
    return render(request, "terminals/findings.html", {"seat": _seat(request, run)})


@require_POST
def close(request: SignedInRequest, pk: int) -> HttpResponse:
    get_object_or_404(own_terminals(request.user), pk=pk)
    cancel_runs(Run.objects.filter(pk=pk))
    return HttpResponse(status=204)


def _shown(request: SignedInRequest) -> list[Run]:
    """Those that are open, and the one that the address names."""
    own = own_terminals(request.user)
    runs = set(own.filter(state__in=UNFINISHED))
    if "run" in request.GET:
        try:
            runs.add(get_object_or_404(own, pk=int(request.GET["run"])))
        except ValueError:
            raise Http404 from None
    return sorted(runs, key=lambda run: run.pk)


def _seat(request: SignedInRequest, run: Run) -> dict[str, Any]:
    status, report = status_of(run), run.full_report
    enforced = frozenset(status.controls if status else ())
    not_applied = [key for key in run.posture.differences(OPEN) if key not in enforced or key in rules.STEP_CONTROLS]
    savings = savings_of(report.samples)
    return {
        "run": run,
        "report": report,
        "title": status.title if status else run.provider,
        "place": line.places([run], Runners().slots).get(run.pk),
        "why_no_keys": why_no_keys(run, status, via_proxy=came_through_proxy(request)),
        "why_not_suspended": rules.why_not_suspended(run.posture.harness, enforced),
        "not_applied": [CONTROLS[key].title for key in not_applied],
        "unseen": status.unseen_signals if status else {},
        "savings": savings,
        "plots": plots_of(savings),
    }


def _limits() -> dict[str, float]:
    limits = rules.Limits()
    return {
        "suspend_after_s": limits.suspend_after_s,
        "unwatched_s": limits.unwatched_s,
        "idle_min": limits.idle_s // 60,
        "lifetime_min": limits.lifetime_s // 60,
        "scrollback_kb": rules.SCROLLBACK_BYTES // 1024,
        "output_kb_per_s": rules.OUTPUT_BYTES_PER_S // 1024,
        "input_kb": rules.INPUT_BYTES // 1024,
    }


def _timeline(runs: list[Run]) -> dict[str, Any]:
    return {
        "looks": {word: look._asdict() for word, look in LOOKS.items()},
        "probes": {name: probe.title for run in runs for name, probe in run.summary.task.all_probes.items()},
        "events": {run.pk: [json.loads(text) for text in run.events.values_list("line", flat=True)] for run in runs},
    }
