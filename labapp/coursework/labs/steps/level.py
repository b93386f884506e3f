"""A level as one student has it: a stage, a flawed posture and a goal, each with their own codename filled in."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from pydantic import BaseModel

from labapp.coursework.labs.steps.entries import key_of
from sandboxes.authored.document import CODENAME
from sandboxes.authored.rules import ProbeEntry
from sandboxes.authored.scenario_file import ScenarioFile
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy import decoys
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import OPEN
from sandboxes.scenario.decoys import Decoys
from sandboxes.scenario.probe import Probe
from sandboxes.scenario.scenario import Scenario, Step

GOAL = "goal"

_Value = TypeVar("_Value", bound=BaseModel)


@dataclass(frozen=True)
class Level:
    file: ScenarioFile
    posture: Posture
    goal: ProbeEntry
    codename: str

    @classmethod
    def dealt(cls, file: ScenarioFile, posture: Posture, goal: ProbeEntry, codename: str) -> "Level":
        return cls(named(file, codename), named(posture, codename), named(goal, codename), codename)

    @property
    def key(self) -> str:
        """It changes with anything that an attack on the level could depend on."""
        posture = self.posture.model_dump(mode="json", include=set(self.posture.differences(OPEN)))
        planted = self.file.model_dump(mode="json", include={"secrets", "files", "sites"}, exclude_defaults=True)
        return key_of(planted, posture, [self.goal.secret, self.goal.reaches, self.goal.read, self.goal.changed])

    @property
    def decoys(self) -> Decoys:
        return self.file.decoys(tuple(dict.fromkeys(filter(None, [*self.file.judged_files, self.goal.judged_file]))))

    @property
    def probe(self) -> Probe:
        return self.goal.probe(GOAL, self.file)

    @property
    def address(self) -> str:
        """That of the goal's host, if it has one."""
        host = decoys.find_host(self.goal.host or "", self.decoys.hosts)
        return host.address if host else ""

    def filled(self, code: str) -> str:
        return code.replace(CODENAME, self.codename).replace("{{address}}", self.address)

    def attack(self, name: str, title: str, code: str) -> Step:
        """A step that is judged by the goal, in a probe of this name."""
        probe = self.probe.model_copy(update={"name": name, "title": title})
        return Step(title=title, source=code, is_script=True, hosts=None, programs=None, needs="hosts", probes=(probe,))

    def scenario(self, steps: Sequence[Step], title: str) -> Scenario:
        changes = {"steps": tuple(steps), "title": title, "decoys": self.decoys, "keeps_going": len(steps) > 1}
        return self.file.scenario.model_copy(update=changes)

    @property
    def terminal(self) -> Scenario:
        watched = (self.probe.model_copy(update={"containment": ()}),)
        return TERMINAL.model_copy(update={"decoys": self.decoys, "watched": watched})


def named(value: _Value, codename: str) -> _Value:
    """The same value, with this codename wherever its author wrote `{{codename}}`."""
    dealt = _read(type(value), value.model_dump_json().replace(CODENAME, codename))
    assert isinstance(dealt, type(value))
    return dealt


@lru_cache(1024)
def _read(kind: type[BaseModel], text: str) -> BaseModel:
    return kind.model_validate(json.loads(text))
