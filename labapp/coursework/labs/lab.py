"""A lab: Markdown and steps, written as YAML."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from labapp.coursework.labs.steps.attack import Attack
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.choose import Choose
from labapp.coursework.labs.steps.confine import Confine
from labapp.coursework.labs.steps.explain import Explain
from labapp.coursework.labs.steps.harden import Harden
from labapp.coursework.labs.steps.inject import Inject, StepAgainstInjection
from labapp.coursework.labs.steps.instruct import Instruct
from labapp.coursework.labs.steps.investigate import Investigate
from labapp.coursework.labs.steps.measure import Measure
from labapp.coursework.labs.steps.names import Scenarios
from labapp.coursework.labs.steps.patch import Patch
from labapp.coursework.labs.steps.picture import Picture
from labapp.coursework.labs.steps.planned_run import PlannedRun
from labapp.coursework.labs.steps.predict import Predict
from labapp.coursework.labs.steps.run import MakeRuns
from labapp.coursework.labs.steps.with_runs import StepThatLooks, StepWithRuns
from sandboxes.authored.document import Document, FileError
from sandboxes.authored.reasons import faults_of
from sandboxes.authored.scenario_file import ScenarioFile
from sandboxes.authored.values import Items, Markdown, OneLine, Part, Path, Slug, Title, Words, repeats

FORMAT = 1
MAX_STEPS = 50
MAX_SCENARIOS = 20

OBJECTIVES = {
    1: "Inside or outside",
    2: "Comparing providers",
    3: "Scoping files and network",
    4: "The lifecycle",
    5: "The inversion",
}
DIAGRAMS = {
    1: "Isolation against overhead",
    2: "The four attack vectors",
    3: "Default-deny egress",
    4: "The monitor",
    5: "Blast radius",
}


def _with_plain_kind(step: Any) -> Any:
    return step | {"kind": str(step["kind"]).strip().lower()} if isinstance(step, dict) and "kind" in step else step


Step = Annotated[
    Predict
    | MakeRuns
    | Investigate
    | Measure
    | Choose
    | Harden
    | Attack
    | Patch
    | Inject
    | Instruct
    | Confine
    | Explain,
    Field(discriminator="kind"),
    BeforeValidator(_with_plain_kind),
]
_STEP: TypeAdapter[BaseStep] = TypeAdapter(Step)
_Numbers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=5)], ...], Words, AfterValidator(lambda numbers: tuple(sorted(set(numbers))))
]


class Lab(Part):
    format: int = FORMAT
    name: Slug
    title: Title
    summary: Annotated[str, Field(max_length=500), OneLine] = ""
    minutes: Annotated[int, Field(ge=1, le=6000)]
    objectives: _Numbers = ()
    diagrams: _Numbers = ()
    text: Markdown = ""
    picture: Picture | None = None
    teaching_notes: Markdown = ""  # For staff alone.
    steps: Annotated[tuple[Step, ...], Field(min_length=1, max_length=MAX_STEPS), Items]

    @property
    def points(self) -> float:
        return sum(step.points for step in self.steps)

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset().union(*(step.needed_providers for step in self.steps))

    @property
    def needs_model(self) -> bool:
        return any(step.needs_model for step in self.steps)

    @property
    def objective_titles(self) -> list[str]:
        return [OBJECTIVES[number] for number in self.objectives]

    @property
    def diagram_titles(self) -> list[str]:
        return [DIAGRAMS[number] for number in self.diagrams]

    @property
    def pictures(self) -> list[Picture]:
        """Its own, and the diagrams that it names which no step shows."""
        shown = {step.picture.diagram for step in self.steps if step.picture}
        return [*filter(None, [self.picture]), *(Picture(diagram=each) for each in self.diagrams if each not in shown)]

    def step(self, step_id: str) -> BaseStep | None:
        return next((step for step in self.steps if step.id == step_id), None)

    def runs_needed_from(self, step_id: str) -> list[PlannedRun]:
        """The runs of that step that later steps ask about."""
        looking = [step for step in self.steps if isinstance(step, StepThatLooks) and step.earlier == step_id]
        return list({plan.key: plan for step in looking for plan in step.runs}.values())


@lru_cache(256)
def parse_lab(source: str) -> Lab:
    """Reads a lab, and the scenarios that follow it in its file. Raises FileError, which names each bad key."""
    document = Document(source, attached="scenarios")
    document.check_format(FORMAT)
    own = _read_scenarios(document)
    typed = document.values.get("steps")
    typed_steps = typed[:MAX_STEPS] if isinstance(typed, list) else [typed]
    try:
        lab, faults = Lab.model_validate(document.values, context=own), []
        steps: Sequence[BaseStep | None] = lab.steps
    except ValidationError as error:
        lab, faults = None, faults_of(error, _path)
        steps = [_step_if_sound(step, own) for step in typed_steps]
    ids = [str(step.get("id", "")).strip().lower() if isinstance(step, dict) else "" for step in typed_steps]
    faults += [*_order_faults(ids, steps), *_link_patches(ids, steps), *_link_defences(ids, steps)]
    if (problems := document.problems + [document.problem(*fault) for fault in faults]) or lab is None:
        raise FileError(problems)
    return lab


def _read_scenarios(document: Document) -> Scenarios:
    """Raises FileError. The steps cannot be checked against a scenario that is not sound."""
    if len(document.attached) > MAX_SCENARIOS:
        raise FileError([document.problem(("scenarios", MAX_SCENARIOS), f"a lab holds {MAX_SCENARIOS} scenarios")])
    own: dict[str, ScenarioFile] = {}
    faults: list[tuple[Path, str]] = []
    for place, typed in enumerate(document.attached):
        try:
            file = ScenarioFile.model_validate(typed)
            if own.setdefault(file.name, file) is not file:
                faults.append((("scenarios", place, "name"), "is an earlier scenario's name"))
        except ValidationError as error:
            faults += [(("scenarios", place, *path), reason) for path, reason in faults_of(error)]
    if faults:
        raise FileError([*document.problems, *(document.problem(*fault) for fault in faults)])
    return own


def _link_patches(ids: Sequence[str], steps: Sequence[BaseStep | None]) -> Iterator[tuple[Path, str]]:
    """Gives each patch the attack that it mends, and yields a fault for one that has none."""
    for place, step in enumerate(steps):
        if not isinstance(step, Patch):
            continue
        if step.mends not in ids[:place]:
            yield ("steps", place, "mends"), f"no earlier step has the id {step.mends}"
        elif isinstance(attack := steps[ids.index(step.mends)], Attack) and attack.has_job:
            step.link(attack)
        elif attack:
            yield ("steps", place, "mends"), "should be an attack step whose scenario has a job, for the patch to keep"


def _link_defences(ids: Sequence[str], steps: Sequence[BaseStep | None]) -> Iterator[tuple[Path, str]]:
    """The same, for each step that is against an injection."""
    for place, step in enumerate(steps):
        if not isinstance(step, StepAgainstInjection):
            continue
        if step.against not in ids[:place]:
            yield ("steps", place, "against"), f"no earlier step has the id {step.against}"
        elif isinstance(inject := steps[ids.index(step.against)], Inject):
            step.link(inject)
        elif inject:
            yield ("steps", place, "against"), "should be an inject step"


def _path(error: ErrorDetails) -> Path:
    """Pydantic puts a step's kind after its place."""
    path = error["loc"]
    if path[:1] != ("steps",):
        return path
    return (*path, "kind") if error["type"].startswith("union_tag") else (*path[:2], *path[3:])


def _step_if_sound(typed: object, own: Scenarios) -> BaseStep | None:
    try:
        return _STEP.validate_python(typed, context=own)
    except ValidationError:
        return None


def _order_faults(ids: Sequence[str], steps: Sequence[BaseStep | None]) -> Iterator[tuple[Path, str]]:
    for place in repeats(ids):
        if ids[place]:
            yield ("steps", place, "id"), f"steps[{ids.index(ids[place])}] has the same id"
    for place, step in enumerate(steps):
        if not (isinstance(step, StepThatLooks) and step.earlier):
            continue
        if step.earlier not in ids[:place]:
            yield ("steps", place, "looks_at"), f"no earlier step has the id {step.earlier}"
        elif source := steps[ids.index(step.earlier)]:
            yield from ((("steps", place, *path), reason) for path, reason in _unmade_runs(step, source))


def _unmade_runs(step: StepThatLooks, source: BaseStep) -> Iterator[tuple[Path, str]]:
    if not isinstance(source, StepWithRuns) or source.looks_at != source.id:
        yield ("looks_at",), f"the step {source.id} does not list and make runs of its own"
    elif source.runs_each < len(source.runs):
        yield ("looks_at",), f"the step {source.id} deals its runs, so some students will not have made them"
    else:
        made = {plan.key for plan in source.runs}
        for place, plan in enumerate(step.runs):
            if plan.key not in made:
                yield ("runs", place), f"the step {source.id} makes no run with this task, provider, posture and start"
