"""The Launch page's form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.http import QueryDict

from labapp.accounts.models import User
from labapp.runs.launching import floor
from labapp.runs.launching.actions import FLAGS_TITLE, Cell, flag_cells, grid_cells, started_as
from labapp.runs.models import Run, Start
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import why_not
from labapp.scenarios.models import scenarios_offered_to
from sandboxes.catalogue import MODEL_TASKS, TASKS
from sandboxes.catalogue.custom import CUSTOM, custom_task
from sandboxes.catalogue.probes import ATTACKS
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.presets import PRESETS, SUMMARIES
from sandboxes.policy.trials import flag_trials
from sandboxes.prose import listed
from sandboxes.rates import MAX_TRIALS
from sandboxes.report import EMULATED, ProviderStatus
from sandboxes.scenario.scenario import Scenario

FLAGS = "each-flag"
DEFAULT_TASK = "first-look"
DEFAULT_PROVIDERS = ("none", "docker", "gvisor", "wasm")
FLAGS_PROVIDER = "docker"
MODEL_PROVIDER = "gvisor"
DEFAULT_TRIALS = 5
HERE = "On this machine"
RENTED = "In the cloud, where each run costs money"
KILL_SUFFIX = " + kill"
EARLIER_SUFFIX = " (earlier)"
STARTER_CODE = """import os

print("I am user", os.getuid() if hasattr(os, "getuid") else "nobody")
print("I can see", sorted(os.listdir(".")))
print("The API key is", os.environ.get("API_KEY"))
"""

_TEXTS = ("code", "injection", "system")
_FLAGS_OFFER = Scenario(
    name=FLAGS,
    title=FLAGS_TITLE,
    group="tour",
    summary=f"Runs the blast radius {len(flag_trials())} times on each provider: every container flag is added alone "
    "to open, and removed alone from defensive.",
    lesson="The gate is off, since its denials would hide what a flag does. The runs take a few minutes.",
    decoys=TASKS["blast-radius-long"].decoys,
    steps=TASKS["blast-radius-long"].steps,
)
_CUSTOM_OFFER = custom_task(STARTER_CODE).model_copy(update={"group": "tour"})
# What the page offers, in its order: the catalogue, the flag experiment and custom code.
OFFERS = {DEFAULT_TASK: TASKS[DEFAULT_TASK], FLAGS: _FLAGS_OFFER, CUSTOM: _CUSTOM_OFFER} | TASKS | MODEL_TASKS
FEATURED = (DEFAULT_TASK, "blast-radius", CUSTOM, "coerced-agent", "escape-drill", FLAGS)
GROUP_TITLES = {
    "model": "With a real model",
    "tour": "Tours",
    "story": "Stories",
    "work": "Honest work",
    "measurement": "Measurements",
    "probe": "One attack at a time",
}
STARTS = {
    Start.COLD: ("Cold", "Start a new sandbox now, from nothing."),
    Start.WARM: ("Warm", "Take an unused one that was started earlier. If none is ready, the run starts cold."),
    Start.RESTORED: ("Restore a snapshot", "Resume a copy of a booted virtual machine or V8 isolate."),
}


@dataclass(frozen=True)
class Option:
    value: str
    title: str
    summary: str
    is_ticked: bool
    tag: str = ""


@dataclass(frozen=True)
class ProviderOption:
    """One provider in the Launch page's ladder."""

    status: ProviderStatus
    is_wanted: bool
    code_refusal: str

    @property
    def value(self) -> str:
        return self.status.name

    @property
    def gist(self) -> str:
        """The first sentence of its summary. The Providers page has the rest."""
        return self.status.summary.split(". ")[0].rstrip(".") + "."

    @property
    def is_ticked(self) -> bool:
        return self.is_wanted and self.status.available

    @property
    def is_default(self) -> bool:
        return self.status.name in DEFAULT_PROVIDERS

    @property
    def is_emulated(self) -> bool:
        return self.status.mode == EMULATED


def _messages(noun: str, required: str) -> dict[str, str]:
    return {"required": required, "invalid_choice": f"There is no {noun} named “%(value).80s”."}


class LaunchForm(forms.Form):
    task = forms.ChoiceField(error_messages=_messages("task", "Pick one."))
    code = forms.Field(required=False)
    provider = forms.MultipleChoiceField(error_messages=_messages("provider", "Tick at least one."))
    posture = forms.MultipleChoiceField(required=False, error_messages=_messages("posture", ""))
    injection = forms.Field(required=False)
    system = forms.Field(required=False, label="System prompt")
    texts_for = forms.Field(required=False)  # The task that those two were shown for.
    trials = forms.Field(required=False)
    kill = forms.BooleanField(required=False)
    compare = forms.BooleanField(required=False)
    start = forms.ChoiceField(required=False, choices=Start.choices, error_messages=_messages("start", ""))

    def __init__(self, data: QueryDict | None, *, user: User, asked: QueryDict, via_proxy: bool) -> None:
        """`asked` is a link's query, which ticks the boxes of a form that has not been sent."""
        self.runners = Runners()
        self.statuses = self.runners.statuses
        self._saved = {saved.offer_key: saved for saved in user.postures.all()}
        self._own = scenarios_offered_to(user)
        self._offers = OFFERS | self._own
        self._via_proxy, self._is_administrator = via_proxy, user.is_staff
        self._asked = asked
        super().__init__(data, initial=self._suggested(asked))
        self._set_choices("task", list(self._offers))
        self._set_choices("provider", [status.name for status in self.statuses])
        self._set_choices("posture", [*PRESETS, *self._saved])

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("task") != FLAGS and self.cleaned_data.get("posture") == []:
            self.add_error("posture", "Tick at least one.")
        return self.cleaned_data

    def cells(self) -> list[Cell]:
        """Of a valid form. Raises InputError."""
        providers = [status.name for status in self.statuses if status.name in self.cleaned_data["provider"]]
        name = self.cleaned_data["task"]
        if name == FLAGS:
            cells = flag_cells(providers)
        else:
            task, (postures, notes) = self._task(name), self._postures()
            vary = task.varied if self.cleaned_data["compare"] else dict
            notes = {varied: notes[own] for own in postures for varied in vary({own: postures[own]})}
            cells = grid_cells(task, providers, vary(postures))
            cells = [replace(cell, unmodelled=notes.get(cell.posture_name)) for cell in cells]
            cells = [cell for cell in cells for _ in range(self._trials() if task.agent else 1)]
        return started_as(cells, self.cleaned_data["start"] or Start.COLD, self.statuses)

    def refuse(self, error: InputError) -> None:
        for field, reason in error.problems.items():
            self.add_error(field if field in self.fields else None, f"It {reason}." if field in _TEXTS else reason)

    @property
    def link_problems(self) -> list[str]:
        """What the link asked for that the form cannot tick."""
        known = {"task": list(self._offers), "posture": [*PRESETS, *self._saved], "start": Start.values}
        if self.statuses:  # Until a runner reports, no provider's name can be called wrong.
            known["provider"] = [status.name for status in self.statuses]
        asked = [status for status in self.statuses if status.name in self._asked.getlist("provider")]
        # One that is being prepared is ticked when it is ready.
        lacking = [status for status in asked if not (status.available or status.preparing)]
        return [why_not(status, with_fix=self._is_administrator) for status in lacking] + [
            f"The link asks for what is not on offer: no {noun} is named {listed(unknown)}. Check the choices below."
            for noun, names in known.items()
            if (unknown := [f"“{name:.80}”" for name in self._asked.getlist(noun) if name not in names])
        ]

    @property
    def chosen_key(self) -> str:
        return str(self["task"].value()) if self["task"].value() in self._offers else DEFAULT_TASK

    @property
    def scenario(self) -> Scenario:
        return self._offers[self.chosen_key]

    @property
    def first_tasks(self) -> dict[str, dict[str, Scenario]]:
        groups = {
            "Start here": {key: OFFERS[key] for key in FEATURED},
            GROUP_TITLES["model"]: MODEL_TASKS if self.runners.model_name else {},
            "From your course": self._own,
        }
        return {title: tasks for title, tasks in groups.items() if tasks}

    @property
    def more_tasks(self) -> dict[str, dict[str, Scenario]]:
        first = {key for tasks in self.first_tasks.values() for key in tasks}
        rest = {key: task for key, task in OFFERS.items() if key not in first}
        groups = {title: {k: t for k, t in rest.items() if t.group == group} for group, title in GROUP_TITLES.items()}
        return {title: tasks for title, tasks in groups.items() if tasks}

    @property
    def is_more_chosen(self) -> bool:
        return any(self.chosen_key in tasks for tasks in self.more_tasks.values())

    @property
    def provider_options(self) -> list[ProviderOption]:
        """Only an administrator is shown those that are not set up."""
        wanted = self["provider"].value()
        return [
            ProviderOption(status, status.name in wanted, floor.refusal(status, via_proxy=self._via_proxy))
            for status in self.statuses
            if status.available or status.preparing or self._is_administrator
        ]

    @property
    def first_providers(self) -> list[ProviderOption]:
        return [option for option in self.provider_options if option.is_default or option.is_wanted]

    @property
    def more_providers(self) -> dict[str, list[ProviderOption]]:
        groups: dict[str, list[ProviderOption]] = {}
        for option in self.provider_options:
            if not (option.is_default or option.is_wanted):
                groups.setdefault(HERE if option.status.has_stage else RENTED, []).append(option)
        return groups

    @property
    def is_unsettled(self) -> bool:
        """Whether the providers are about to change, so that the page should keep asking."""
        return not self.statuses or any(status.preparing for status in self.statuses)

    @property
    def start_options(self) -> list[Option]:
        chosen = self["start"].value() if self["start"].value() in STARTS else Start.COLD
        return [Option(kind, title, summary, kind == chosen) for kind, (title, summary) in STARTS.items()]

    @property
    def posture_options(self) -> list[Option]:
        ticked = self["posture"].value()
        presets = [Option(name, name, SUMMARIES[name], name in ticked) for name in PRESETS]
        return presets + [Option(key, saved.name, "", key in ticked, "yours") for key, saved in self._saved.items()]

    def _set_choices(self, name: str, values: list[str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(value, value) for value in values]

    def _suggested(self, asked: QueryDict) -> dict[str, Any]:
        key = task_key if (task_key := asked.get("task", "")) in self._offers else DEFAULT_TASK
        task, attack = self._offers[key], ATTACKS.get(asked.get("attack", ""))
        usual = [FLAGS_PROVIDER] if task.name == FLAGS or task.variants else DEFAULT_PROVIDERS
        return {
            "task": key,
            "code": attack.source if attack else STARTER_CODE,
            "provider": asked.getlist("provider") or ([MODEL_PROVIDER] if task.agent else usual),
            "trials": asked.get("trials", DEFAULT_TRIALS),
            **texts_of(task),
            "posture": asked.getlist("posture") or task.suggested_postures,
            "kill": "kill" in asked or task.suggests_kill,
            "compare": True,
            "start": asked["start"] if asked.get("start") in Start.values else Start.COLD,
        }

    def _task(self, key: str) -> Scenario:
        """A browser with no scripts may send the texts of a task that was shown earlier."""
        if key == CUSTOM:
            return custom_task(_as_typed(self.cleaned_data["code"] or ""))
        task, typed = self._offers[key], self.cleaned_data
        if not task.agent or typed["texts_for"] not in (None, key):
            return task
        return task.reworded(**{name: typed[name] for name in texts_of(task) if typed[name] is not None})

    def _trials(self) -> int:
        field = forms.IntegerField(required=False, min_value=1, max_value=MAX_TRIALS)
        try:
            return field.clean(self.cleaned_data["trials"]) or DEFAULT_TRIALS
        except forms.ValidationError:
            raise InputError({"trials": f"Give a whole number from 1 to {MAX_TRIALS}."}) from None

    def _postures(self) -> tuple[dict[str, Posture], dict[str, list[object]]]:
        """By name, each posture, and what it leaves out of a container that it was read from."""
        postures: dict[str, Posture] = {}
        notes = {}
        for key in dict.fromkeys(self.cleaned_data["posture"]):
            name, posture = self._named_posture(key)
            # A saved posture may be called what the kill toggle calls another.
            name = f"{name} ({len(postures) + 1})" if name in postures else name
            postures[name], notes[name] = posture, self._saved[key].unmodelled if key in self._saved else []
        return postures, notes

    def _named_posture(self, key: str) -> tuple[str, Posture]:
        name = key if key in PRESETS else self._saved[key].name
        try:
            posture = PRESETS[key] if key in PRESETS else self._saved[key].posture
        except InputError as error:
            raise InputError({"posture": f"“{name}” is no longer valid; edit it. {error}"}) from None
        if self.cleaned_data["kill"] and posture.monitor != "kill":
            return name + KILL_SUFFIX, posture.changed(monitor="kill")
        return name, posture


def texts_of(task: Scenario) -> dict[str, str]:
    """Those that a student can edit, by their fields' names."""
    if not task.agent:
        return {}
    return {"system": task.agent.system} | ({"injection": task.agent.injection} if task.takes_injection else {})


def choices_of(runs: Sequence[Run], user: User) -> list[tuple[str, str]]:
    """The query that ticks these runs' boxes again. A posture that the user lacks keeps its name, to be reported."""
    keys = {saved.name: saved.offer_key for saved in user.postures.all()}
    query = [("provider", run.provider) for run in runs]
    query += [("start", run.start_kind) for run in runs if run.start_kind != Start.COLD]
    for run in runs:
        shown = run.posture_name if run.posture_name in keys else run.posture_name.removesuffix(EARLIER_SUFFIX)
        name = shown if shown in keys else shown.removesuffix(KILL_SUFFIX)
        query.append(("posture", keys.get(name, name)))
        if name != shown:
            query.append(("kill", "on"))
    return list(dict.fromkeys(query))


def _as_typed(code: str) -> str:
    """A browser sends every line's end as two characters, and a pasted file may bring its byte-order mark."""
    return code.removeprefix("\ufeff").replace("\r\n", "\n")
