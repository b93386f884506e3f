"""The names that a lab may use: the project's own, and those of the scenarios in its file.

They are never checked against a runner, so a stored lab parses when none is alive.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from labapp.runs.declared import DECLARED
from sandboxes.authored.scenario_file import ScenarioFile
from sandboxes.authored.values import Word, guess
from sandboxes.catalogue import MODEL_TASKS, PROBES, TASKS
from sandboxes.catalogue.leak_hunt import LEAK_HUNT

Scenarios = Mapping[str, ScenarioFile]


def own_scenarios(info: ValidationInfo) -> Scenarios:
    """The scenarios of the lab that is being read, by name."""
    return info.context or {}


def _one_of(noun: str, names_with: Callable[[Scenarios], Collection[str]]) -> AfterValidator:
    def checked(typed: str, info: ValidationInfo) -> str:
        names = names_with(own_scenarios(info))
        if (name := re.sub(r"[_ ]", "-", typed)) in names:
            return name
        if noun in ("task", "scenario") and (name in (own := own_scenarios(info)) or name in MODEL_TASKS):
            if name in own and not own[name].agent:
                raise ValueError("has no agent, and this kind of step needs a model to play it")
            raise ValueError("is played by a model, which takes an inject step and a scenario of your own")
        advice = f"; choose from {', '.join(names)}" if names else "; write it first, under Scenarios"
        raise ValueError(f"there is no {noun} {typed[:80]!r}{guess(name, names) or advice}")

    return AfterValidator(checked)


def _scripted(own: Scenarios) -> list[str]:
    return [name for name, file in own.items() if not file.agent]


def _probe_names(own: Scenarios) -> list[str]:
    return [*PROBES, *(name for file in own.values() for name in file.scenario.probes)]


ProviderName = Annotated[str, Word, _one_of("provider", lambda own: DECLARED)]
TaskName = Annotated[str, Word, _one_of("task", lambda own: dict.fromkeys((*TASKS, LEAK_HUNT, *_scripted(own))))]
ScenarioName = Annotated[str, Word, _one_of("scenario", _scripted)]
ModelScenarioName = Annotated[str, Word, _one_of("scenario", lambda own: [name for name in own if own[name].agent])]
ProbeName = Annotated[str, Word, _one_of("probe", _probe_names)]
