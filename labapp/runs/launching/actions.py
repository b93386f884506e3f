"""Turns what was asked for into queued runs, or refuses it whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from django.db import transaction

from labapp.accounts.models import User
from labapp.courses.models import Course, open_courses_of
from labapp.runs.launching import floor
from labapp.runs.models import UNFINISHED, Launch, Run, Start
from labapp.runs.quotas import admission, seats
from labapp.runs.scheduling import jobs, turns
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import why_not
from sandboxes.catalogue import TASKS, is_shipped
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.trials import flag_trials
from sandboxes.report import ProviderStatus
from sandboxes.scenario.brief import NO_MODEL
from sandboxes.scenario.scenario import Scenario

MAX_RUNS_IN_LAUNCH = 48
MAX_UNFINISHED_RUNS = 96
FLAGS_TITLE = "What does each flag buy?"


@dataclass(frozen=True)
class Cell:
    """One run to be made."""

    task: Scenario
    provider: str
    posture_name: str
    posture: Posture
    trial_base: str = ""
    trial_flag: str = ""
    start_kind: str = Start.COLD
    runner: str = ""  # Set if no other may play it.
    unmodelled: Sequence[object] | None = None

    @property
    def needs_model(self) -> bool:
        return self.task.needs_model(self.posture)


@dataclass(frozen=True)
class LaunchRequest:
    """All that a launch is asked for with, whether by a form, a lab's step or the baseline."""

    owner: User | None  # With none, the runs are the baseline's, and go last.
    cells: Sequence[Cell]
    course: Course | None = None  # With none, the owner's own is chosen.
    via_proxy: bool = False
    is_terminal: bool = False

    @property
    def kind(self) -> Launch.Kind:
        if self.is_terminal:
            return Launch.Kind.TERMINAL
        return Launch.Kind.FLAGS if self.cells[0].trial_base else Launch.Kind.GRID


def grid_cells(task: Scenario, providers: Sequence[str], postures: Mapping[str, Posture]) -> list[Cell]:
    return [Cell(task, provider, name, posture) for provider in providers for name, posture in postures.items()]


def flag_cells(providers: Sequence[str]) -> list[Cell]:
    return [
        Cell(TASKS[trial.task_name], provider, trial.label, trial.posture, trial.base, trial.flag or "")
        for provider in providers
        for trial in flag_trials()
    ]


def started_as(cells: Sequence[Cell], start_kind: str, statuses: Sequence[ProviderStatus]) -> list[Cell]:
    """A provider that lacks this kind of start keeps its cold one. Raises InputError if they all lack it."""
    able = {status.name for status in statuses if start_kind in status.start_kinds}
    if not any(cell.provider in able for cell in cells):
        raise InputError({"start": f"None of the ticked providers has a {start_kind} start."})
    return [replace(cell, start_kind=start_kind) if cell.provider in able else cell for cell in cells]


def launch_again(owner: User, launch: Launch, runs: Sequence[Run], *, via_proxy: bool) -> Launch:
    """With the postures as they were. One trial alone is no experiment, and becomes an ordinary launch."""
    is_experiment = launch.kind == Launch.Kind.FLAGS and len(runs) > 1
    cells = [
        Cell(
            launch.todays_task(run.task_name),
            run.provider,
            run.posture_name,
            run.posture,
            trial_base=run.trial_base if is_experiment else "",
            trial_flag=run.trial_flag if is_experiment else "",
            start_kind=run.start_kind,
            unmodelled=run.unmodelled,
        )
        for run in runs
    ]
    return start_launch(LaunchRequest(owner, cells, same_course(owner, runs[0]), via_proxy))


def same_course(owner: User, run: Run) -> Course | None:
    """The course that the run was for, if they can launch for it."""
    return next((course for course in open_courses_of(owner) if course.pk == run.course_id), None)


@transaction.atomic
def start_launch(request: LaunchRequest) -> Launch:
    """Stores the launch and queues its runs. Raises InputError, and then starts nothing."""
    owner, cells, via_proxy, kind = request.owner, request.cells, request.via_proxy, request.kind
    runners, model_runs = Runners(), sum(cell.needs_model for cell in cells)
    if model_runs and not runners.model_name:
        raise InputError(
            {"task": NO_MODEL} if cells[0].task.agent else {"posture": f"The egress judge needs a model. {NO_MODEL}"}
        )
    _check_providers(request, runners.by_name)
    course, unfinished = None, 0
    if owner:
        course = seats.course_for_launch(owner, request.course, via_proxy=via_proxy)
        admission.lock(owner.pk, course)
        admission.check_launch(owner.pk, course, new_terminals=len(cells) * request.is_terminal)
        if model_runs:
            admission.check_tokens(owner.pk, course)
        unfinished = owner.runs.filter(state__in=UNFINISHED).count()
    _check_size(len(cells), unfinished)
    launch = Launch.objects.create(
        owner=owner,
        kind=kind,
        title=FLAGS_TITLE if kind == Launch.Kind.FLAGS else cells[0].task.title,
        tasks={name: task.model_dump(mode="json") for name, task in {c.task.name: c.task for c in cells}.items()},
        via_proxy=via_proxy,
    )
    counts = {True: model_runs, False: len(cells) - model_runs}
    priorities = {line: iter(turns.priorities(owner, count, needs_model=line)) for line, count in counts.items()}
    runs = Run.objects.bulk_create(_run(launch, course, cell, next(priorities[cell.needs_model])) for cell in cells)
    transaction.on_commit(partial(jobs.send, runs))
    return launch


def _run(launch: Launch, course: Course | None, cell: Cell, priority: int) -> Run:
    return Run(
        launch=launch,
        owner=launch.owner,
        course=course,
        task_name=cell.task.name,
        provider=cell.provider,
        posture_name=cell.posture_name,
        posture_values=cell.posture.model_dump(mode="json"),
        unmodelled=cell.unmodelled or None,
        trial_base=cell.trial_base,
        trial_flag=cell.trial_flag,
        start_kind=cell.start_kind,
        needs_model=cell.needs_model,
        runner=cell.runner,
        priority=priority,
    )


def _check_providers(request: LaunchRequest, statuses: Mapping[str, ProviderStatus]) -> None:
    for cell in request.cells:
        if (status := statuses.get(cell.provider)) is None:
            raise InputError({"provider": f"No runner has a provider named {cell.provider}."})
        task = None if request.is_terminal else cell.task
        check_startable(status, task, cell.start_kind, via_proxy=request.via_proxy)


def check_startable(status: ProviderStatus, task: Scenario | None, start_kind: str, *, via_proxy: bool) -> None:
    """Raises InputError. It is asked before a run is queued, and again by the runner.

    A terminal plays no task. Below the floor it still opens, and takes only its buttons' commands.
    """
    if task and (refusal := floor.refusal(status, via_proxy=via_proxy)) and not is_shipped(task):
        raise InputError({"provider": refusal})
    if not status.available:
        raise InputError({"provider": why_not(status, with_fix=False)})
    if start_kind not in status.start_kinds:
        raise InputError({"start": f"{status.title} has no {start_kind} start."})


def _check_size(new: int, unfinished: int) -> None:
    if new > MAX_RUNS_IN_LAUNCH:
        raise InputError(
            {"provider": f"That makes {new} runs, and a launch holds {MAX_RUNS_IN_LAUNCH}. Ask for fewer."}
        )
    if unfinished + new > MAX_UNFINISHED_RUNS:
        reason = f"You have {unfinished} unfinished runs, and may have {MAX_UNFINISHED_RUNS}. Wait, or cancel some."
        raise InputError({"launch": reason})
