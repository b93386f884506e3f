"""What every kind of step offers. A step reads no table: it is given the student's details, answer and runs."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from django import forms
from pydantic import BaseModel, ConfigDict, Field

from labapp.runs.launching import Cell
from labapp.runs.models import Run
from sandboxes.policy.posture import Posture

Answer = Mapping[str, Any]  # A valid form's `cleaned_data`, which must be JSON.
Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=40)]
Markdown = Annotated[str, Field(max_length=20_000)]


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
class Desk:
    """What a student has in front of them as they answer."""

    variant: Variant
    runs: Sequence[Run] = ()  # For a step that looks at runs: those, finished.
    postures: Mapping[str, Posture] = field(default_factory=dict)  # The presets, and their own by name.


class Remark(BaseModel):
    """One line of feedback, as plain text. `is_right` is None for one that only informs."""

    text: str
    is_right: bool | None = None
    run: int | None = None


@dataclass(frozen=True)
class Result:
    share: float | None  # Of the step's points, from 0 to 1. None if staff must mark it.
    remarks: Sequence[Remark] = ()
    run: int | None = None  # The run that best shows why.
    mispredicted: Sequence[str] = ()  # Such as "read-ssh-key under docker / open".
    predicted: Sequence[str] = ()  # In the same words, right or wrong.


class BaseStep(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # "launches": an answer starts runs, and is graded when they end. "looks": runs come first, and cost no attempt.
    flow: ClassVar[Literal["launches", "looks", "answers"]]
    is_locked_once_answered: ClassVar[bool] = False

    id: Slug
    title: Annotated[str, Field(min_length=1, max_length=200)]
    text: Markdown = ""
    points: Annotated[float, Field(ge=0, le=1000)] = 1
    debrief: Markdown = ""  # Shown once the step has full marks or no attempt left.

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset()

    @property
    def looks_at(self) -> str:
        """The id of the step whose runs this one reads. If that is its own, it launches them."""
        return self.id

    def brief(self, variant: Variant) -> str:
        """The Markdown that this student reads, with their details and no answer."""
        return self.text

    def form(self, desk: Desk, data: Mapping[str, Any] | None = None) -> forms.Form:
        """A step that asks nothing has a form with no fields."""
        return forms.Form(data, auto_id=f"{self.id}-%s")

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        """The runs to make. A step that looks is asked with an empty answer."""
        return []

    def told(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        """A stored answer as labels and plain text, for its owner and for staff."""
        return []

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        """The runs are finished, and none is a lab error or cancelled.

        In a regrade, the answer and the runs were made for another version of the step, so nothing is assumed of them.
        """
        raise NotImplementedError
