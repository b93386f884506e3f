"""Queries that the ORM builds once. It takes several times longer to build a small one than to have it answered.

    _named = Prepared(lambda title: Course.objects.filter(title=title))
    courses = _named("Sandboxes")

Keep it for what a whole class asks at once. The query must read one model, with no `select_related` or `values`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class _Argument:
    position: int


class Prepared(Generic[M]):
    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        """`build` is called once, with a placeholder for each of its arguments."""
        self._build = build

    def __call__(self, *arguments: object) -> list[M]:
        """No field checks the arguments, so a number must fit its column, and None matches nothing."""
        model, statement, parameters = self._built
        values = [arguments[each.position] if isinstance(each, _Argument) else each for each in parameters]
        return list(model._default_manager.raw(statement, values))

    @cached_property
    def _built(self) -> tuple[type[M], str, tuple[Any, ...]]:
        count = len(signature(self._build).parameters)
        rows = self._build(*(RawSQL("%s", [_Argument(position)]) for position in range(count)))
        return rows.model, *rows.query.sql_with_params()
