"""One question from a pool, with one right option or several."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from django import forms
from pydantic import BeforeValidator, Field, model_validator

from labapp.coursework.labs.steps.base import Answer, BaseStep, FormContext, Remark, Result, Rewording, Variant
from labapp.coursework.labs.steps.dealing import deal
from labapp.coursework.labs.steps.entries import QUESTION_CHANGED, Entry, StepForm, answer_rows_of, entries_of, key_of
from labapp.runs.models import Run
from sandboxes.authored.values import Items, Line, Markdown, Part, Path, refuse, repeats

_CHOICE_KEY = re.compile(
    r"[0-9]+/[0-9]+"
)  # The places of the question and the option. No other kind stores such a key.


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

    def asked(self, variant: Variant) -> list[object]:
        question = self.dealt_question(variant)
        return [*super().asked(variant), question.ask, self._order(variant), len(question.right_texts) > 1]

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        question, order = self.dealt_question(context.variant), self._order(context.variant)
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

    def solution(self, context: FormContext) -> dict[str, Any]:
        order = self._order(context.variant)
        places = [str(order.index(text)) for text in self.dealt_question(context.variant).right_texts]
        return {"chosen": places if len(places) > 1 else places[0]}

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        rows = answer_rows_of(answer)
        return [(rows[0][0], "; ".join(value for _, value in rows))] if rows else []

    @property
    def wordings(self) -> set[str]:
        return {text for question in self.questions for text in (question.ask, *question.texts)}

    def _question(self, ask: str, entry: Entry) -> Question | None:
        """A pool may ask the same words with other options. Then the option chosen tells which, or else its place."""
        alike = {str(place): question for place, question in enumerate(self.questions) if question.ask == ask}
        alike = {place: question for place, question in alike.items() if entry.value in question.texts} or alike
        return alike.get(entry.key.partition("/")[0]) or next(iter(alike.values()), None)

    def reworded(self, answer: Answer, corrections: Mapping[str, str]) -> tuple[Answer, list[Rewording]]:
        entries = entries_of(answer)
        if not entries or not _CHOICE_KEY.fullmatch(entries[0].key):
            return answer, []
        read, gone = entries[0].label, []

        def today(option: str, candidates: list[str]) -> str:
            if (text := option or read) in candidates:
                return text
            gone.append(Rewording(key_of(self.id, read, option), read, option, list(dict.fromkeys(candidates))))
            return corrections.get(gone[-1].key) or text

        if not (question := self._question(today("", [each.ask for each in self.questions]), entries[0])):
            return answer, gone
        mended = [Entry(key=each.key, label=question.ask, value=today(each.value, question.texts)) for each in entries]
        return {"entries": [entry.model_dump() for entry in mended]}, gone

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        entries = entries_of(answer)
        question = self._question(entries[0].label, entries[0]) if entries else None
        chosen = {entry.value for entry in entries}
        if not question or not chosen <= set(question.texts):
            return QUESTION_CHANGED
        is_right = chosen == set(question.right_texts)
        return Result(float(is_right), [Remark(text="Right." if is_right else "That is not right.", is_right=is_right)])
