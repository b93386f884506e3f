"""What every kind of step offers. A step reads no table: it is given the student's details, answer and runs."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from django import forms
from pydantic import BaseModel, Field, field_validator

from labapp.coursework.labs.steps.picture import Picture
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.values import Concepts, Markdown, Part, Slug, Title

Answer = Mapping[str, Any]  # A valid form's `cleaned_data`, which must be JSON.

_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")


@dataclass(frozen=True)
class Variant:
    """What makes a student's details their own. `seed` is the assignment's secret, and `number` counts from 0."""

    seed: str
    number: int

    def shared_random(self, purpose: str) -> random.Random:
        """The same for the whole class: shuffle with it and deal by `number`, and no two get the same."""
        return random.Random(f"{self.seed}/{purpose}")

    def own_random(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{self.number}/{purpose}")


@dataclass(frozen=True)
class FormContext:
    """What a student has in front of them as they answer."""

    variant: Variant
    runs: Sequence[Run] = ()  # For a step that looks at runs: those, finished.
    hints_opened: int = 0
    earlier: Answer = field(default_factory=dict)  # Their solution to the step that this one builds on.


class Remark(BaseModel):
    """One line of feedback, as plain text. `is_right` is None for one that only informs."""

    text: str
    is_right: bool | None = None
    run: int | None = None
    is_outdated: bool = False  # The step asks for this now, and did not when the student answered.


@dataclass(frozen=True)
class Rewording:
    """Text that a student answered, and that the step no longer has. Only an instructor can say what became of it."""

    key: str
    question: str
    option: str  # Empty if it is the question that has gone.
    candidates: Sequence[str]  # What the step has in its place.


@dataclass(frozen=True)
class Result:
    share: float | None  # Of the step's points, from 0 to 1. None if staff must mark it, or if it is undecided.
    remarks: Sequence[Remark] = ()
    run: int | None = None  # The run that best shows why.
    mispredicted: Sequence[str] = ()  # Such as "read-ssh-key under Docker / open".
    predicted: Sequence[str] = ()  # In the same words, right or wrong.
    is_undecided: bool = False  # The runs gave nothing to grade by.


class BaseStep(Part):
    # "launches": an answer starts runs, and is graded when they end. "looks": runs come first, and cost no attempt.
    flow: ClassVar[Literal["launches", "looks", "answers"]]
    is_locked_once_answered: ClassVar[bool] = False
    charges_for_cancelling: ClassVar[bool] = False  # A run's early results would help with the next attempt.
    placeholders: ClassVar[tuple[str, ...]] = ()  # The keys of `details`.

    id: Slug
    title: Title
    text: Markdown = ""
    picture: Picture | None = None
    concepts: Concepts = ()
    points: Annotated[float, Field(ge=0, le=1000)] = 1
    debrief: Markdown = ""  # Shown once the step has full marks or no attempt left.

    @field_validator("text", "debrief")
    @classmethod
    def _has_known_placeholders(cls, text: str) -> str:
        for name in _PLACEHOLDER.findall(text):
            if name.lower() not in cls.placeholders:
                known = ", ".join("{{" + known + "}}" for known in cls.placeholders) or "none"
                raise ValueError("{{" + name[:40] + "}} is not a placeholder; this kind of step has " + known)
        return text

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset()

    @property
    def needs_model(self) -> bool:
        """Chance then has a part in every attempt, so there is no limit on them."""
        return False

    @property
    def looks_at(self) -> str:
        """The id of the step whose runs this one reads. If that is its own, it launches them."""
        return self.id

    @property
    def builds_on(self) -> str:
        """The id of a step that must be solved first, if there is one."""
        return ""

    def kept_share(self, answer: Answer) -> float:
        """What the help that was taken for this answer leaves of its points."""
        return 1

    def details(self, variant: Variant) -> dict[str, str]:
        """What each placeholder stands for, as Markdown. The student reads it, so it holds no answer."""
        return {}

    def brief(self, variant: Variant) -> str:
        """The Markdown that this student reads, with their details and no answer."""
        return self._filled(self.text, variant)

    def debriefing(self, variant: Variant) -> str:
        """Markdown that may give the answer away."""
        return self._filled(self.debrief, variant)

    def _filled(self, text: str, variant: Variant) -> str:
        details = self.details(variant)
        return _PLACEHOLDER.sub(lambda found: details.get(found[1].lower(), found[0]), text)

    def asked(self, variant: Variant) -> list[object]:
        """All that gives this student's form its meaning, as JSON values. It holds no answer."""
        return [type(self).__name__, self.brief(variant)]

    @property
    def wordings(self) -> set[str]:
        """The texts by which a stored answer is matched to this step."""
        return set()

    def reworded(self, answer: Answer, corrections: Mapping[str, str]) -> tuple[Answer, list[Rewording]]:
        """A stored answer in the step's present words, as far as `corrections` gives them, and each text that went."""
        return answer, []

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        """For staff alone: what this student should answer, as labels and plain text."""
        return []

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        """A step that asks nothing has a form with no fields."""
        return forms.Form(data, auto_id=f"{self.id}-%s")

    def solution(self, context: FormContext) -> dict[str, Any]:
        """What to put in the form for full marks, as far as the step can know it."""
        return {}

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        """The runs to make. A step that looks is asked with an empty answer."""
        return []

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        """A stored answer as labels and plain text, for its owner and for staff."""
        return []

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        """The runs are finished, and none is a lab error or cancelled.

        In a regrade, the answer and the runs were made for another version of the step, so nothing is assumed of them.
        """
        raise NotImplementedError
