"""The Launch page, a launch's own page, and the history."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.courses.models import students_of
from labapp.runs.access import access_launch, check_may_cancel, launches_in_history
from labapp.runs.ending import cancel_runs
from labapp.runs.launching.actions import LaunchRequest, launch_again, start_launch
from labapp.runs.launching.edited_postures import Edit, edited_postures, marked_earlier
from labapp.runs.launching.floor import came_through_proxy
from labapp.runs.launching.forms import FLAGS, FLAGS_PROVIDER, MODEL_PROVIDER, OFFERS, LaunchForm, choices_of, texts_of
from labapp.runs.models import Launch, Run
from labapp.runs.quotas.seats import chosen_course
from labapp.runs.results import board, takeaways, trials
from labapp.runs.results.flag_table import flag_table
from labapp.runs.scheduling.runners import Runners
from labapp.scenarios.models import scenarios_offered_to
from sandboxes.catalogue import MODEL_TASKS
from sandboxes.catalogue.custom import CUSTOM
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError
from sandboxes.policy.trials import flag_trials
from sandboxes.rates import MAX_TRIALS
from sandboxes.scenario.brief import NO_MODEL

LAUNCHES_PER_PAGE = 25
LAST_HISTORY_PAGE = 1_000_000
_FORM_FACTS = {
    "code_limit_kb": ceilings.CODE_BYTES // 1024,
    "trials": len(flag_trials()),
    "flags_provider": FLAGS_PROVIDER,
    "model_provider": MODEL_PROVIDER,
    "max_trials": MAX_TRIALS,
    "prompt_limit": ceilings.PROMPT_CHARS,
    "no_model": NO_MODEL,
}


@require_http_methods(["GET", "HEAD", "POST"])
def new_launch(request: SignedInRequest) -> HttpResponse:
    via_proxy = came_through_proxy(request)
    form = LaunchForm(posted(request), user=request.user, asked=request.GET, via_proxy=via_proxy)
    if form.is_valid():
        try:
            cells, course = form.cells(), chosen_course(request.user, request.POST)
            return redirect(start_launch(LaunchRequest(request.user, cells, course, via_proxy)))
        except InputError as error:
            form.refuse(error)
    elif "from" in request.GET:
        form.initial = {**form.initial, **_earlier_texts(request)}
    notices = [*form.link_problems, *form.runners.notices]
    context = {"form": form, "scenario": form.scenario, "notices": notices, **_FORM_FACTS}
    return render(request, "runs/new_launch.html", context, status=400 if form.errors else 200)


def _earlier_texts(request: SignedInRequest) -> dict[str, str]:
    try:
        launch = access_launch(request.user, int(request.GET["from"]))
    except ValueError:
        raise Http404 from None
    return texts_of(launch.task(next(iter(launch.tasks)))) or {"code": launch.code}


@require_safe
@never_cache
def ladder(request: SignedInRequest) -> HttpResponse:
    form = LaunchForm(None, user=request.user, asked=request.GET, via_proxy=came_through_proxy(request))
    return render(request, "runs/ladder.html", {"form": form})


@require_safe
def task_panel(request: SignedInRequest) -> HttpResponse:
    key = request.GET.get("task", "")
    if (scenario := OFFERS.get(key) or scenarios_offered_to(request.user).get(key)) is None:
        raise Http404
    return render(request, "runs/task_panel.html", {"scenario": scenario})


@require_safe
@never_cache
def launch_page(request: SignedInRequest, pk: int, template: str = "runs/launch.html") -> HttpResponse:
    launch = access_launch(request.user, pk)
    if launch.kind == Launch.Kind.TERMINAL:
        run = launch.runs.get()
        return redirect(reverse("terminals", query={"run": run.pk}) if launch.owner == request.user else run)
    runners = Runners()
    tiles = board.tiles_of(launch, launch.listed_runs(), runners)
    finished = sum(tile.run.is_finished for tile in tiles)
    context = {
        "launch": launch,
        "tiles": tiles,
        "edit_url": edit_url(request.user, launch, [tile.run for tile in tiles]),
        "finished": finished,
        "is_finished": finished == len(tiles),
        "refresh_gap_ms": board.refresh_gap_ms(tiles),
        "notices": runners.notices if finished < len(tiles) else [],
        "unmodelled": board.unmodelled_of(tiles),
        "names": {tile.run.pk: f"{tile.provider_title} · {tile.run.posture_name}" for tile in tiles},
    }
    results = _flag_results(tiles) if launch.kind == Launch.Kind.FLAGS else _grid_results(tiles)
    if finished == len(tiles):
        results["next"] = takeaways.suggestion(results["task"].name, tiles, runners.statuses)
    return render(request, template, context | results)


def edit_url(user: User, launch: Launch, runs: Sequence[Run]) -> str:
    """The Launch page, with this launch's texts and choices. It is empty if the launch has none that can be edited."""
    if not (name := next((name for name in launch.tasks if name == CUSTOM or name in MODEL_TASKS), None)):
        return ""
    return reverse("new-launch", query=[("task", name), ("from", str(launch.pk)), *choices_of(runs, user)])


def _flag_results(tiles: Sequence[board.Tile]) -> dict[str, Any]:
    tables = [flag_table(column) for column in board.by_provider(tiles)]
    return {"task": OFFERS[FLAGS], "flag_tables": tables}


def _grid_results(tiles: Sequence[board.Tile]) -> dict[str, Any]:
    task = tiles[0].task
    if rows := trials.rows_of(tiles):
        return {"task": task, "rates": rows, "sentences": trials.sentences(rows)}
    return {
        "task": task,
        "columns": board.by_provider(tiles),
        "vectors": board.verdict_rows(tiles),
        "has_job": task.has_job and not task.ledger,
        "sentences": takeaways.sentences(tiles) if all(tile.run.is_finished for tile in tiles) else [],
    }


@require_POST
def cancel_launch(request: SignedInRequest, pk: int) -> HttpResponse:
    launch = access_launch(request.user, pk)
    check_may_cancel(launch)
    cancel_runs(launch.runs.all())
    return redirect(launch)


@require_POST
def repeat_launch(request: SignedInRequest, pk: int) -> HttpResponse:
    launch = access_launch(request.user, pk)
    return repeat(request, launch, launch.listed_runs(), back_to=launch)


def repeat(request: SignedInRequest, launch: Launch, runs: Sequence[Run], back_to: Launch | Run) -> HttpResponse:
    if launch.kind == Launch.Kind.TERMINAL:
        return redirect("terminals")
    edited = edited_postures(launch, runs, request.user)
    try:
        again = launch_again(request.user, launch, marked_earlier(runs, edited), via_proxy=came_through_proxy(request))
    except InputError as error:
        messages.error(request, f"Nothing was launched. {' '.join(error.problems.values())}")
        return redirect(back_to)
    if edited:
        messages.warning(request, _edit_notice(edited))
    return redirect(again if isinstance(back_to, Launch) else again.runs.get())


def _edit_notice(edited: Mapping[str, Edit]) -> str:
    notices = dict.fromkeys(
        f"You have edited {edit.saved_name} since that launch ({', '.join(edit.controls)})." for edit in edited.values()
    )
    return f"{' '.join(notices)} This one repeats the earlier values. To use today's, tick it on the Launch page."


@require_safe
def history(request: SignedInRequest) -> HttpResponse:
    """It reads one launch past the page, to know whether there is another. A count would read them all."""
    number = _page_number(request.GET.get("page", ""))
    newest = launches_in_history(request.user).order_by("-pk").values_list("pk", flat=True)
    page = Paginator(list(newest[: number * LAUNCHES_PER_PAGE + 1]), LAUNCHES_PER_PAGE).get_page(number)
    launches = (
        Launch.objects.filter(pk__in=list(page))
        .select_related("owner")
        .prefetch_related(Prefetch("runs", Run.objects.defer("details")))
        .order_by("-pk")
    )
    context = {"page": page, "launches": launches, "teaches": students_of(request.user).exists()}
    return render(request, "runs/history.html", context)


def _page_number(asked: str) -> int:
    try:
        return min(max(int(asked), 1), LAST_HISTORY_PAGE)
    except ValueError:
        return 1
