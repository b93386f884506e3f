"""The questions and options that students answered and a lab no longer has, and what the instructor says of each."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from labapp.coursework.labs.lab import Lab
from labapp.coursework.labs.steps.base import BaseStep, Rewording
from labapp.coursework.labs.steps.entries import key_of
from labapp.coursework.models import Assignment, Attempt

REPLACED = "replaced"


@dataclass(frozen=True)
class Decision:
    step: BaseStep
    gone: Rewording
    people: int
    candidates: list[tuple[str, str]]  # Each one's value in the form, and its text.
    correction: str | None  # Empty if it was replaced, and None until the instructor has said.

    @property
    def value(self) -> str:
        return "" if self.correction is None else key_of(self.correction) if self.correction else REPLACED


def decisions_for(assignment: Assignment, lab: Lab, said: Mapping[str, object]) -> list[Decision]:
    """`said` is the form, and outweighs what was said at earlier regrades.

    Options are asked about only once it is known which question they belong to, which takes a second pass.
    """
    steps = [step.id for step in lab.steps if step.wordings]
    answers = list(Attempt.objects.filter(work__assignment=assignment, step__in=steps).only("work", "step", "answer"))
    first = _decisions(assignment, lab, answers, {}, said)
    return _decisions(assignment, lab, answers, corrections_of(first), said)


def corrections_of(decisions: list[Decision]) -> dict[str, str]:
    return {each.gone.key: each.correction for each in decisions if each.correction is not None}


def _decisions(
    assignment: Assignment, lab: Lab, answers: list[Attempt], known: Mapping[str, str], said: Mapping[str, object]
) -> list[Decision]:
    decisions = []
    for step in lab.steps:
        found, works = {}, defaultdict(set)
        for attempt in answers:
            for gone in step.reworded(attempt.answer, known)[1] if attempt.step == step.id else ():
                found[gone.key] = gone
                works[gone.key].add(attempt.work_id)
        ordered = sorted(found.values(), key=lambda gone: (gone.question, gone.option))
        decisions += [_decision(assignment, step, gone, len(works[gone.key]), said) for gone in ordered]
    return decisions


def _decision(
    assignment: Assignment, step: BaseStep, gone: Rewording, people: int, said: Mapping[str, object]
) -> Decision:
    """It offers the texts that this regrade brings in, or all that could be meant if it brings none."""
    allowed = {key_of(text): text for text in gone.candidates} | {REPLACED: ""}
    correction = allowed.get(str(said.get(f"same-{gone.key}")), assignment.corrections.get(gone.key))
    if correction not in allowed.values():
        correction = None
    old_step = assignment.lab.step(step.id)
    new = set(gone.candidates) - (old_step.wordings if old_step else set())
    offered = [(key_of(text), text) for text in gone.candidates if not new or text in new or text == correction]
    return Decision(step, gone, people, offered, correction)
