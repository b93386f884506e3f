"""A lab: Markdown and steps, written as YAML."""

from functools import lru_cache
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from labapp.coursework.labs.steps.base import BaseStep, Markdown, Slug
from labapp.coursework.labs.steps.explain import Explain

Step = Explain


class Lab(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    name: Slug
    title: Annotated[str, Field(min_length=1, max_length=200)]
    summary: Annotated[str, Field(max_length=500)] = ""
    minutes: Annotated[int, Field(ge=1, le=6000)]
    text: Markdown = ""
    teaching_notes: Markdown = ""  # For staff alone.
    steps: Annotated[tuple[Step, ...], Field(min_length=1, max_length=50)]

    @property
    def points(self) -> float:
        return sum(step.points for step in self.steps)

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset().union(*(step.needed_providers for step in self.steps))

    def step(self, step_id: str) -> BaseStep | None:
        return next((step for step in self.steps if step.id == step_id), None)


@lru_cache(256)
def parse_lab(source: str) -> Lab:
    """Raises InputError, which names each bad key."""
    return Lab.model_validate(yaml.safe_load(source))
