"""One run's page and its download, and two runs side by side."""

import json
from collections.abc import Sequence
from statistics import median
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.postures.review import settings_of
from labapp.runs.access import access_run, check_may_cancel
from labapp.runs.ending import cancel_runs
from labapp.runs.launch_views import edit_url, repeat
from labapp.runs.launching.actions import LaunchRequest, same_course, start_launch
from labapp.runs.launching.floor import came_through_proxy
from labapp.runs.models import Launch, Run
from labapp.runs.results.board import Tile, tiles_of
from labapp.runs.results.breaches import Breach, breaches_of
from labapp.runs.results.plots import resource_plots
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import LOOKS, SIGNALS
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import InputError
from sandboxes.rates import results_of

RECENT_LAUNCHES = 15  # Those whose runs are offered for a comparison.


@require_safe
@never_cache
def run_page(request: SignedInRequest, pk: int) -> HttpResponse:
    tile = _tile(request, pk)
    return render(request, "runs/run.html", _results(request, tile) | {"timeline": _timeline([tile])})


@require_safe
@never_cache
def run_results(request: SignedInRequest, pk: int) -> HttpResponse:
    """The parts of the page that are fetched again while the run goes on."""
    return render(request, "runs/run_refresh.html", _results(request, _tile(request, pk)))


@require_safe
@never_cache
def compare(request: SignedInRequest) -> HttpResponse:
    """With no run on the right, it takes the nearest other: one of the same launch, or else the viewer's latest."""
    try:
        left = _tile(request, int(request.GET.get("left", "")))
        right = _tile(request, int(request.GET["right"])) if "right" in request.GET else None
    except ValueError:
        raise Http404 from None
    recent = request.user.launches.exclude(kind=Launch.Kind.TERMINAL).defer("tasks").order_by("-pk")
    launches = dict.fromkeys([left.run.launch, *([right.run.launch] if right else []), *recent[:RECENT_LAUNCHES]])
    runs = Run.objects.filter(launch__in=launches).only("launch", "provider", "posture_name")
    choices = {launch: [run for run in runs if run.launch_id == launch.pk] for launch in launches}
    other = next((run for listed in choices.values() for run in listed if run != left.run), left.run)
    tiles = [left, right or _tile(request, other.pk)]
    context = {"tiles": tiles, "choices": choices, "signals": SIGNALS, "timeline": _timeline(tiles)}
    return render(request, "runs/compare.html", context)


@require_safe
def download_events(request: SignedInRequest, pk: int) -> HttpResponse:
    run = access_run(request.user, pk)
    body = "".join(f"{stored}\n" for stored in run.events.values_list("line", flat=True))
    headers = {"Content-Disposition": f'attachment; filename="run-{run.pk}.jsonl"'}
    return HttpResponse(body, content_type="application/jsonl", headers=headers)


@require_POST
def cancel_run(request: SignedInRequest, pk: int) -> HttpResponse:
    run = access_run(request.user, pk)
    check_may_cancel(run)
    cancel_runs(Run.objects.filter(pk=run.pk))
    return redirect(run)


@require_POST
def repeat_run(request: SignedInRequest, pk: int) -> HttpResponse:
    run = access_run(request.user, pk)
    return repeat(request, run.launch, [run], back_to=run)


@require_POST
def try_fix(request: SignedInRequest, pk: int, probe: str) -> HttpResponse:
    """Launches one of a run's breaches again, beside the same attack with the control that should stop it."""
    run = access_run(request.user, pk)
    breach = next((each for each in _breaches(request, run) if each.attack.probe.name == probe), None)
    try:
        if not (breach and breach.can_rerun):
            raise InputError({"probe": "The lab has no fix to try for that attack just now."})
        course, via_proxy = same_course(request.user, run), came_through_proxy(request)
        return redirect(start_launch(LaunchRequest(request.user, breach.cells(), course, via_proxy)))
    except InputError as error:
        messages.error(request, f"Nothing was launched. {' '.join(error.problems.values())}")
        return redirect(run)


def _breaches(request: SignedInRequest, run: Run) -> list[Breach]:
    return breaches_of(run, Runners().statuses, via_proxy=came_through_proxy(request))


def _tile(request: SignedInRequest, pk: int) -> Tile:
    run = access_run(request.user, pk)
    return tiles_of(run.launch, [run], Runners())[0]


def _results(request: SignedInRequest, tile: Tile) -> dict[str, Any]:
    run, report = tile.run, tile.run.full_report
    hops_ms = [step.hop_ms for step in report.steps if step.hop_ms is not None]
    return {
        "tile": tile,
        "run": run,
        "report": report,
        "notices": [] if run.is_finished else Runners().notices,
        "meaning": LOOKS[run.standing].meaning,
        "summary": tile.summary,
        "results": results_of(tile.task, report) if tile.task.agent else None,
        "not_enforced": [CONTROLS[key] for key in report.not_enforced if key in CONTROLS],
        "breaches": _breaches(request, run) if run.is_finished else [],
        "settings": settings_of(run.posture),
        "edit_url": edit_url(request.user, run.launch, [run]),
        "signals": SIGNALS,
        # The lanes are drawn once, perhaps while the run is still in line.
        "unseen": tile.status.unseen_signals if tile.status and not run.started_at else report.unseen_signals,
        "plots": resource_plots(report),
        "pays_hop": run.posture.harness == "outside" and "harness" not in report.not_enforced,
        "median_hop_ms": median(hops_ms) if hops_ms else None,
    }


def _timeline(tiles: Sequence[Tile]) -> dict[str, Any]:
    """The runs were read before their events, so one that had finished has them all."""
    return {
        "looks": {word: look._asdict() for word, look in LOOKS.items()},
        "probes": {name: probe.title for tile in tiles for name, probe in tile.task.all_probes.items()},
        "runs": [
            {
                "id": tile.run.pk,
                "isFinished": tile.run.is_finished,
                "steps": tile.task.step_titles,
                "events": [json.loads(stored) for stored in tile.run.events.values_list("line", flat=True)],
            }
            for tile in tiles
        ],
    }
