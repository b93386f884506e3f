"""The values that a file's keys hold. Each arrives as text, in whatever letter case it was typed."""

import difflib
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import InitErrorDetails

Path = tuple[str | int, ...]


class Part(BaseModel):
    """A file, or any group of keys in one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def refuse(problems: Mapping[Path, str]) -> None:
    """From a validator, reports each problem, if there is any, at its path below the part being checked."""
    if problems:
        errors = [
            InitErrorDetails(type="value_error", loc=path, input=None, ctx={"error": ValueError(reason)})
            for path, reason in problems.items()
        ]
        raise ValidationError.from_exception_data("file", errors)


def repeats(values: Iterable[Hashable]) -> list[int]:
    """The place of each value that came before."""
    first: dict[Hashable, int] = {}
    return [place for place, value in enumerate(values) if first.setdefault(value, place) != place]


def guess(typed: str, names: Collection[str]) -> str:
    return "".join(f" (did you mean {name}?)" for name in difflib.get_close_matches(typed[:80], names, n=1))


def _items(value: object) -> object:
    return () if value == "" else (value,) if isinstance(value, str | int | dict) else value


def _words(value: object) -> object:
    return re.findall(r"[^\s,;]+", value) if isinstance(value, str) else _items(value)


Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneLine = BeforeValidator(lambda value: " ".join(value.split()) if isinstance(value, str) else value)
Items = BeforeValidator(_items)  # One item needs no brackets.
Words = BeforeValidator(_words)  # Nor do several words.

Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=40), Word]
Title = Annotated[str, Field(min_length=1, max_length=200), OneLine]
Line = Annotated[str, Field(min_length=1, max_length=500), OneLine]
Markdown = Annotated[str, Field(max_length=20_000)]
Count = Annotated[int, Field(ge=1)]

Concepts = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=60), Word, OneLine], ...], Field(max_length=5), Items
]
