"""A run that a lab asks for: a task, a provider and a posture."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import yaml
from pydantic import BeforeValidator, Field

from labapp.coursework.labs.steps.entries import key_of
from labapp.coursework.labs.steps.names import ProviderName, Scenarios, TaskName
from labapp.runs.declared import provider_title
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.values import OneLine, Part, Word, guess, refuse
from sandboxes.catalogue import find_task
from sandboxes.catalogue.leak_hunt import LEAK_HUNT, LeakHunt
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.posture_file import load_posture
from sandboxes.policy.presets import PRESETS, SUMMARIES
from sandboxes.scenario.scenario import Scenario


class LabelledPosture(Part):
    label: Annotated[str, Field(min_length=1, max_length=60), OneLine]
    base: str
    values: Posture

    @property
    def summary(self) -> str:
        changes = [f"{CONTROLS[key].title}: {self._told(key)}" for key in self.values.differences(PRESETS[self.base])]
        return f"Changed from {self.base}. {'. '.join(changes)}." if changes else SUMMARIES[self.base]

    def _told(self, key: str) -> str:
        value, control = getattr(self.values, key), CONTROLS[key]
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, tuple):
            return ", ".join(value) or "none"
        if isinstance(value, str):
            return control.choices.get(value, value)
        return "no cap" if value is None else f"{value:g} {control.unit}".strip()


def _labelled(typed: object) -> object:
    """A preset's name, or the keys of a posture file with a label."""
    if isinstance(typed, str):
        if (name := typed.strip().lower()) not in PRESETS:
            choices = f"{', '.join(PRESETS)}, or a label with a base and the keys that differ"
            raise ValueError(f"there is no preset {name[:80]!r}{guess(name, PRESETS)}; write {choices}")
        return {"label": name, "base": name, "values": PRESETS[name]}
    if not isinstance(typed, dict):
        return typed
    keys = {"base": "open"} | {key: value for key, value in typed.items() if key != "label"}
    try:
        posture = load_posture(yaml.safe_dump(keys))
    except InputError as error:
        refuse({(key,): reason for key, reason in error.problems.items()})
    label = str(typed.get("label", "")).strip().lower()
    if label in PRESETS and posture.differences(PRESETS[label]):
        refuse({("label",): "is the name of a preset, which this posture differs from"})
    return {"label": typed.get("label", ""), "base": keys["base"].strip().lower(), "values": posture}


LabPosture = Annotated[LabelledPosture, BeforeValidator(_labelled)]


class PlannedRun(Part):
    task: TaskName = ""  # The step fills in its own.
    provider: ProviderName
    posture: LabPosture = Field(default="open", validate_default=True)
    start: Annotated[Literal["cold", "warm", "restored"], Word] = "cold"
    _own: Scenario | None = None  # If its task is one of the lab's own scenarios.

    def with_task(self, task: str, own: Scenarios) -> Self:
        plan = self.model_copy(update={"task": task})
        plan._own = own[task].scenario if task in own else None
        return plan

    @property
    def scenario(self) -> Scenario:
        return self._own or find_task(self.task)

    @property
    def name(self) -> str:
        start = "" if self.start == "cold" else f" ({self.start} start)"
        return f"{provider_title(self.provider)} / {self.posture.label}{start}"

    @property
    def key(self) -> str:
        """The same for two that make the same run, whatever their labels."""
        return _run_key(self.task, self.provider, self.posture.values, self.start)

    @property
    def probes(self) -> tuple[str, ...]:
        """Those that every student's run plays."""
        return () if self.task == LEAK_HUNT else self.scenario.probes

    def cell(self, story_number: int) -> Cell:
        """The number picks the student's own version of a task that has many."""
        task = LeakHunt(number=story_number).scenario if self.task == LEAK_HUNT else self.scenario
        return Cell(task, self.provider, self.posture.label, self.posture.values, start_kind=self.start)

    def among(self, runs: Iterable[Run]) -> Run | None:
        return {_run_key(run.task_name, run.provider, run.posture, run.start_kind): run for run in runs}.get(self.key)


def _run_key(task: str, provider: str, posture: Posture, start: str) -> str:
    """Only what differs from `open` counts, so a control that is added later changes no stored key."""
    values = posture.model_dump(mode="json", include=set(posture.differences(PRESETS["open"])))
    unordered = {key: sorted(value) if isinstance(value, list) else value for key, value in values.items()}
    return key_of(task.partition(":")[0], provider, unordered, start)
