"""A question for a model, and its reply, as the OpenAI-compatible chat API has them."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field

from sandboxes.errors import LabError

Json = dict[str, Any]


class ModelError(LabError):
    """The server gave no usable answer. That is never the fault of whoever launched the run."""


class NoToolsError(Exception):
    """The server takes no tool calls. Ask again, with a schema."""


class TooLongError(Exception):
    """The conversation is past the model's context."""


@dataclass(frozen=True)
class Question:
    messages: list[Json]
    temperature: float
    tools: list[Json] | None = None
    schema: Json | None = None


class Function(BaseModel):
    name: str
    arguments: str


class ToolCall(BaseModel):
    id: str = "call"
    function: Function


class Message(BaseModel):
    content: str | None = None
    tool_calls: list[ToolCall] | None = None


class _Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    total_tokens: Annotated[int, Field(ge=1, le=10**7)]


class Reply(BaseModel):
    choices: Annotated[list[_Choice], Field(min_length=1)]
    usage: _Usage

    @property
    def message(self) -> Message:
        return self.choices[0].message

    @property
    def was_cut_off(self) -> bool:
        return self.choices[0].finish_reason == "length"
