"""A posture, with what it leaves out of the set-up that it was read from."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from sandboxes.policy.posture import Posture

MAX_FLAGS = 300
MAX_FLAG_CHARS = 120
SEVERE_WARNING = "This set-up is open in a way that is worse than any breach the lab can show. No verdict covers it."
BEYOND_FLAGS = "No flag sets the harness, the helper, the gate or the time and disk caps, so they start as in open."


class Flag(NamedTuple):
    """One of `docker run`'s, by its long name. A switch that is on has an empty value."""

    name: str
    value: str = ""

    def __str__(self) -> str:
        text = "".join(char if char.isprintable() else " " for char in f"{self.name} {self.value}".strip())
        return text if len(text) <= MAX_FLAG_CHARS else f"{text[: MAX_FLAG_CHARS - 1]}…"


class Container(NamedTuple):
    flags: list[Flag]
    internal_networks: set[str]  # Those that the same text makes with no route out.


class Unmodelled(BaseModel):
    model_config = ConfigDict(frozen=True)

    flag: str = Field(max_length=MAX_FLAG_CHARS)
    risk: str = Field(max_length=400)
    is_severe: bool = False  # It is worse than any breach that the lab can show.


class Setup(NamedTuple):
    posture: Posture
    unmodelled: tuple[Unmodelled, ...] = ()  # The severe come first.
    is_from_container: bool = False

    @property
    def severe(self) -> list[Unmodelled]:
        return [each for each in self.unmodelled if each.is_severe]
