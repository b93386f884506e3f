"""One question from a pool, with one right option or several."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Annotated, Any, Literal, Self

from django import forms
from pydantic import BeforeValidator, Field, model_validator

from labapp.coursework.labs.steps.base import Answer, BaseStep, Desk, Remark, Result, Variant
from labapp.coursework.labs.steps.dealing import deal
from labapp.coursework.labs.steps.entries import Entry, StepForm, entries_of, told_entries
from labapp.coursework.labs.steps.values import Items, Line, Markdown, Part, Path, refuse, repeats
from labapp.runs.models import Run

CORRECTION_LIKENESS = 0.8  # Text this like what stood in its place before is the same text, corrected.


class Option(Part):
    text: Line
    right: bool = False


class Question(Part):
    ask: Annotated[str, Field(min_length=1, max_length=2000)]
    options: Annotated[
        tuple[
            Annotated[Option, BeforeValidator(lambda typed: {"text": typed} if isinstance(typed, str) else typed)], ...
        ],
        Field(min_length=2, max_length=12),
    ]
    why: Markdown = ""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        problems: dict[Path, str] = {("options", place): "is listed twice" for place in repeats(self.texts)}
        if not self.right_texts:
            problems["options",] = "has no right option; write one as {text: ..., right: true}"
        refuse(problems)
        return self

    @property
    def texts(self) -> list[str]:
        return [option.text for option in self.options]

    @property
    def right_texts(self) -> list[str]:
        return [option.text for option in self.options if option.right]


class _Choices(StepForm):
    template_name = "coursework/labs/choose.html"


class Choose(BaseStep):
    flow = "answers"

    kind: Literal["choose"]
    questions: Annotated[tuple[Question, ...], Field(min_length=1, max_length=50), Items]

    def dealt_question(self, variant: Variant) -> Question:
        [[place]] = deal(variant, self.id, ((len(self.questions), 1),))
        return self.questions[place]

    def _order(self, variant: Variant) -> list[str]:
        texts = self.dealt_question(variant).texts
        return variant.own_random(self.id).sample(texts, len(texts))

    def form(self, desk: Desk, data: Mapping[str, Any] | None = None) -> forms.Form:
        question, order = self.dealt_question(desk.variant), self._order(desk.variant)
        is_several = len(question.right_texts) > 1
        hint = "Tick all that are right." if is_several else "Choose one."
        field = (forms.MultipleChoiceField if is_several else forms.ChoiceField)(
            label=question.ask,
            help_text=hint,
            choices=list(enumerate(order)),
            widget=forms.CheckboxSelectMultiple if is_several else forms.RadioSelect,
            error_messages=dict.fromkeys(("required", "invalid_choice"), "Nothing was chosen."),
        )

        def entered(given: Mapping[str, Any]) -> list[Entry]:
            chosen = {order[int(place)] for place in (given["chosen"] if is_several else [given["chosen"]])}
            return [
                Entry(
                    key=f"{self.questions.index(question)}/{question.texts.index(text)}", label=question.ask, value=text
                )
                for text in order
                if text in chosen
            ]

        return _Choices(self.id, {"chosen": field}, data, entered)

    def debriefing(self, variant: Variant) -> str:
        return "\n\n".join(filter(None, [self.dealt_question(variant).why, super().debriefing(variant)]))

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        question = self.dealt_question(variant)
        return [(question.ask, "; ".join(question.right_texts))]

    def solution(self, desk: Desk) -> dict[str, Any]:
        order = self._order(desk.variant)
        places = [str(order.index(text)) for text in self.dealt_question(desk.variant).right_texts]
        return {"chosen": places if len(places) > 1 else places[0]}

    def told(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        told = told_entries(answer)
        return [(told[0][0], "; ".join(value for _, value in told))] if told else []

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        entries = entries_of(answer)
        asks = [question.ask for question in self.questions]
        if not entries or (place := _place(entries[0].label, entries[0].key.partition("/")[0], asks)) is None:
            return Result(0, [Remark(text="The question has changed since you answered.", is_right=False)])
        question = self.questions[place]
        chosen = {_place(entry.value, entry.key.partition("/")[2], question.texts) for entry in entries}
        is_right = chosen == set(map(question.texts.index, question.right_texts))
        return Result(float(is_right), [Remark(text="Right." if is_right else "That is not right.", is_right=is_right)])


def _place(text: str, old_place: str, texts: Sequence[str]) -> int | None:
    """Where a text that the student read now stands, though it may have been moved or corrected since."""
    there = {str(place): place for place in range(len(texts))}.get(old_place)
    if there is not None and texts[there] == text:
        return there
    if text in texts:
        return texts.index(text)
    is_corrected = there is not None and SequenceMatcher(None, text, texts[there]).ratio() >= CORRECTION_LIKENESS
    return there if is_corrected else None
