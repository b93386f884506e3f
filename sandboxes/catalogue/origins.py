"""Finds a shipped scenario by its name or its origin, and so decides which scenarios the lab trusts."""

from contextlib import suppress

from pydantic import ValidationError

from sandboxes.catalogue.leak_hunt import LeakHunt, find_leak_hunt
from sandboxes.catalogue.model_tasks import MODEL_TASKS
from sandboxes.catalogue.own_job import OwnJob, find_own_job
from sandboxes.catalogue.tasks import TASKS
from sandboxes.policy.posture import InputError
from sandboxes.scenario.scenario import Scenario

_TEMPLATES: dict[str, type[OwnJob | LeakHunt]] = {OwnJob.template: OwnJob, LeakHunt.template: LeakHunt}


def find_task(name: str) -> Scenario:
    """Reads a task's name, as a command or a lab gives it. Raises InputError."""
    if task := TASKS.get(name) or MODEL_TASKS.get(name) or find_own_job(name) or find_leak_hunt(name):
        return task
    raise InputError({"task": f"there is no task {name[:80]!r}; the tasks are {', '.join(TASKS | MODEL_TASKS)}"})


def todays_version(scenario: Scenario) -> Scenario | None:
    """Makes afresh the shipped scenario that this one says it is. Returns None if there is none."""
    if not (origin := scenario.origin):
        return None
    if template := _TEMPLATES.get(origin.template):
        with suppress(ValidationError):
            return template.model_validate(origin.parameters).scenario
        return None
    return TASKS.get(origin.template)


def is_shipped(scenario: Scenario) -> bool:
    """Compares the whole content with the catalogue's. A name or an origin alone earns no trust."""
    return todays_version(scenario) == scenario
