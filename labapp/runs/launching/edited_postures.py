"""Run again repeats a posture's values. If the saved posture was edited since, one name must not stand for both."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from labapp.accounts.models import User
from labapp.postures.review import changes
from labapp.runs.launching.forms import EARLIER_SUFFIX, KILL_SUFFIX
from labapp.runs.models import Launch, Run
from sandboxes.policy.posture import InputError


class Edit(NamedTuple):
    saved_name: str
    controls: list[str]  # The titles of those that differ.


def edited_postures(launch: Launch, runs: Sequence[Run], user: User) -> dict[str, Edit]:
    """By the posture's name in the runs: those whose name would give this user other values today."""
    edited = {}
    all_saved = {saved.name: saved for saved in user.postures.all()}
    for run in {run.posture_name: run for run in runs if not run.trial_base}.values():
        # The longest name first, since a saved posture may be called what the kill toggle calls another.
        for name in sorted(filter(run.posture_name.startswith, all_saved), key=len, reverse=True):
            with suppress(InputError):
                posture = all_saved[name].posture
                plain = {name: posture, name + KILL_SUFFIX: posture.changed(monitor="kill")}
                if today := (plain | launch.todays_task(run.task_name).varied(plain)).get(run.posture_name):
                    if controls := [change.control.title for change in changes(run.posture, today)]:
                        edited[run.posture_name] = Edit(name, controls)
                    break
    return edited


def marked_earlier(runs: Sequence[Run], posture_names: Collection[str]) -> list[Run]:
    """Unsaved copies of the runs, in which these postures' names say that they are earlier versions."""
    copies = [copy(run) for run in runs]
    for run in copies:
        if run.posture_name in posture_names:
            run.posture_name += EARLIER_SUFFIX
    return copies
