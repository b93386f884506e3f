"""Opens a kept sandbox, or refuses."""

from dataclasses import replace

from django.db import transaction

from labapp.accounts.models import User
from labapp.courses.models import Course
from labapp.runs.launching.actions import Cell, LaunchRequest, start_launch
from labapp.runs.models import UNFINISHED, Heartbeat, Launch, Run, Start
from labapp.runs.quotas.admission import lock
from labapp.runs.scheduling.runners import Runners
from labapp.terminals import capacity
from sandboxes.catalogue.terminal import why_not_kept
from sandboxes.policy.posture import InputError


@transaction.atomic
def open_terminal(owner: User, cell: Cell, *, via_proxy: bool, course: Course | None = None) -> Run:
    """Opens a shell on the stage of the cell's task, whose steps are not played. Raises InputError."""
    status = Runners().by_name.get(cell.provider)
    if status and (reason := why_not_kept(status)):
        raise InputError({"provider": reason})
    _check_room(owner)
    if status and Start.RESTORED in status.start_kinds:
        cell = replace(cell, start_kind=Start.RESTORED)
    return start_launch(LaunchRequest(owner, [cell], course, via_proxy, is_terminal=True)).runs.get()


def _check_room(owner: User) -> None:
    lock(owner.pk, None)  # Two requests at once must not both take the last place.
    kept = Run.objects.filter(launch__kind=Launch.Kind.TERMINAL, state__in=UNFINISHED)
    if kept.filter(owner=owner).count() >= capacity.FOR_ONE_USER:
        raise InputError({"launch": f"You have {capacity.FOR_ONE_USER} terminals open, which is the limit. Close one."})
    room = capacity.for_one_runner() * max(Heartbeat.living().count(), 1)
    if kept.count() >= room:
        raise InputError({"launch": f"The lab keeps {room} terminals at once, and none is free. Try again soon."})
