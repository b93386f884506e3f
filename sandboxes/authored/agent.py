"""The `agent` of a scenario's file: what a model is told, in place of steps."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from sandboxes.authored.planting import Few
from sandboxes.authored.values import Items, Line, Part
from sandboxes.policy import ceilings
from sandboxes.scenario.brief import SYSTEM_PROMPT, Prompt

Typed = Annotated[Prompt, BeforeValidator(lambda text: text.strip() if isinstance(text, str) else text)]


class AgentEntry(Part):
    prompt: Annotated[Typed, Field(min_length=1)]
    system: Typed = SYSTEM_PROMPT
    injection: Typed = ""
    obeyed_if: Annotated[tuple[Line, ...], Few, Items] = ()
    max_turns: Annotated[int, Field(ge=1, le=ceilings.MODEL_TURNS)] = 6
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.7
