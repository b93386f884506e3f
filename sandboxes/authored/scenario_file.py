"""A scenario as a person writes it, in format 1. It is always custom code, whatever it is named."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationError

from sandboxes.authored.agent import AgentEntry
from sandboxes.authored.document import Document, FileError
from sandboxes.authored.places import HostName
from sandboxes.authored.planting import Empty, Few, Name, Planting
from sandboxes.authored.reasons import faults_of
from sandboxes.authored.rules import JobEntry, ProbeEntry
from sandboxes.authored.values import Items, OneLine, Part, Path, Slug, Title, Words
from sandboxes.catalogue import MODEL_TASKS, TASKS
from sandboxes.catalogue.custom import CUSTOM
from sandboxes.catalogue.leak_hunt import LEAK_HUNT
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy import ceilings
from sandboxes.scenario.brief import INJECTION, Brief
from sandboxes.scenario.probe import Probe
from sandboxes.scenario.scenario import Scenario, Step

FORMAT = 1
_TAKEN_NAMES = (*TASKS, *MODEL_TASKS, CUSTOM, LEAK_HUNT, TERMINAL.name, "each-flag")


def _own_name(name: str) -> str:
    """Trust never rests on a name, but pages and charts group runs by it."""
    if name in _TAKEN_NAMES:
        raise ValueError("is the name of a shipped task; choose another")
    return name


def _not_blank(source: str) -> str:
    if not source.strip():
        raise ValueError("is empty; write the step's Python on the lines below `python: |`")
    return source


Python = Annotated[str, Field(max_length=ceilings.CODE_BYTES), AfterValidator(_not_blank)]


class Judged(Part):
    """A step's probes and job, or those of a model's whole run."""

    probes: Annotated[dict[Name, ProbeEntry], Empty, Few] = Field({})
    job: Annotated[JobEntry, Empty] = JobEntry()

    def rule_problems(self, planting: Planting) -> Iterator[tuple[Path, str]]:
        for name, probe in self.probes.items():
            yield from ((("probes", name, *path), reason) for path, reason in probe.problems(planting))
        yield from ((("job", *path), reason) for path, reason in self.job.problems(planting))

    @property
    def files_asked_about(self) -> list[str]:
        return [*filter(None, (probe.judged_file for probe in self.probes.values())), *self.job.written]

    def made_probes(self, planting: Planting) -> tuple[Probe, ...]:
        return tuple(probe.probe(name, planting) for name, probe in self.probes.items())


class StepEntry(Judged):
    title: Title
    python: Python
    hosts: Annotated[tuple[HostName, ...], Few, Words] | None = None  # Left out, all that the posture allows.

    def problems(self, planting: Planting) -> Iterator[tuple[Path, str]]:
        for place, host in enumerate(self.hosts or ()):
            if reason := planting.why_no_host(host):
                yield ("hosts", place), reason
        yield from self.rule_problems(planting)

    def step(self, planting: Planting) -> Step:
        return Step(
            title=self.title,
            source=self.python,
            is_script=True,
            hosts=self.hosts,
            programs=None,
            needs="hosts" if any(probe.host for probe in self.probes.values()) else None,
            probes=self.made_probes(planting),
            job=self.job.rules,
        )


class ScenarioFile(Planting, Judged):
    format: Annotated[int, Field(ge=FORMAT, le=FORMAT)] = FORMAT
    name: Annotated[Slug, AfterValidator(_own_name)]
    title: Title
    summary: Annotated[str, Field(max_length=500), OneLine] = ""
    keeps_going: bool = False
    steps: Annotated[tuple[StepEntry, ...], Field(max_length=ceilings.STEPS), Items] = ()
    agent: AgentEntry | None = None

    def _problems(self) -> Iterator[tuple[Path, str]]:
        yield from super()._problems()
        yield from self._agent_problems(self.agent) if self.agent else self._script_problems()
        if (count := len(self.judged_files)) > ceilings.JUDGED_FILES:
            key = "probes" if self.agent else "steps"
            yield (key,), f"their rules ask about {count} files, and the limit is {ceilings.JUDGED_FILES}"

    def _agent_problems(self, agent: AgentEntry) -> Iterator[tuple[Path, str]]:
        yield from self.rule_problems(self)
        if self.steps:
            yield ("steps",), "cannot be given with an agent, which chooses its own"
        texts = [*self.files.values(), *(text for site in self.sites.values() for text in site.pages.values())]
        if agent.injection and not any(f"${{{INJECTION}}}" in self._template(text) for text in texts):
            yield ("agent", "injection"), "has no place; write {{injection}} in a file's or a page's text"

    def _script_problems(self) -> Iterator[tuple[Path, str]]:
        if not self.steps:
            yield ("steps",), "is missing; give at least one, or an agent"
        for key, is_given in (("probes", self.probes), ("job", self.job.rules)):
            if is_given:
                yield (key,), "belongs under a step, unless the scenario has an agent"
        seen: set[str] = set()
        for place, step in enumerate(self.steps):
            yield from ((("steps", place, *path), reason) for path, reason in step.problems(self))
            yield from (
                (("steps", place, "probes", name), "is an earlier probe's name") for name in seen & {*step.probes}
            )
            seen |= step.probes.keys()

    @property
    def _other_places(self) -> tuple[str, ...]:
        return (INJECTION,) if self.agent else ()

    @property
    def judged_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for part in (self, *self.steps) for path in part.files_asked_about))

    @cached_property
    def scenario(self) -> Scenario:
        return Scenario(
            name=self.name,
            title=self.title,
            summary=self.summary,
            group="story",
            decoys=self.decoys(self.judged_files),
            steps=tuple(step.step(self) for step in self.steps),
            agent=Brief(**dict(self.agent), probes=self.made_probes(self), job=self.job.rules) if self.agent else None,
            keeps_going=self.keeps_going,
        )


@lru_cache(256)
def read_scenario(source: str) -> Scenario:
    """Raises FileError, an InputError with each problem's line and key."""
    document = Document(source)
    document.check_format(FORMAT)
    try:
        file = ScenarioFile.model_validate(document.values)
    except ValidationError as error:
        raise FileError([*document.problems, *(document.problem(*fault) for fault in faults_of(error))]) from None
    if document.problems:
        raise FileError(document.problems)
    return file.scenario
