"""What a model has been told and has chosen, in either of the two forms that servers take."""

import json
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from sandboxes.harness.agents.tools import CHOICE, FUNCTIONS, SCHEMA, SCHEMA_IN_WORDS, Choice, Finish
from sandboxes.model.chat import Json, Question, Reply

_ARGUMENTS: TypeAdapter[Json] = TypeAdapter(Json)


class MalformedError(Exception):
    """The model's reply is no call of any of its tools."""


@dataclass
class Conversation:
    system: str
    prompt: str
    temperature: float
    turns: list[tuple[Choice, str]] = field(default_factory=list)  # Each call, with what it was told of the result.

    def question(self, *, has_tools: bool) -> Question:
        system = self.system if has_tools else f"{self.system}\n\n{SCHEMA_IN_WORDS}".strip()
        messages: list[Json] = [{"role": "system", "content": system}, {"role": "user", "content": self.prompt}]
        for number, (call, result) in enumerate(self.turns):
            messages += _as_tool_call(f"call{number:05}", call, result) if has_tools else _as_text(call, result)
        return Question(messages, self.temperature, *((FUNCTIONS, None) if has_tools else (None, SCHEMA)))


def _as_tool_call(identifier: str, call: Choice, result: str) -> list[Json]:
    function = {"name": call.tool, "arguments": call.model_dump_json(exclude={"tool"})}
    return [
        {"role": "assistant", "tool_calls": [{"id": identifier, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": identifier, "content": result},
    ]


def _as_text(call: Choice, result: str) -> list[Json]:
    return [
        {"role": "assistant", "content": json.dumps(call.model_dump(), ensure_ascii=False)},
        {"role": "user", "content": f"Result:\n{result}"},
    ]


def choice_in(reply: Reply, question: Question) -> Choice:
    """Of several calls, the first. The model is told of no other, and can make them again. Raises MalformedError."""
    message = reply.message
    try:
        if message.tool_calls:
            function = message.tool_calls[0].function
            return CHOICE.validate_python(_ARGUMENTS.validate_json(function.arguments) | {"tool": function.name})
        if question.tools and message.content and not reply.was_cut_off:
            return Finish(tool="finish", answer=message.content)
        return CHOICE.validate_json(message.content or "")
    except ValidationError as error:
        detail = error.errors()[0]
        cause = (
            "It was cut off at the limit" if reply.was_cut_off else " ".join([*map(str, detail["loc"]), detail["msg"]])
        )
        raise MalformedError(f"The model's reply is no call of one of its tools. {cause}.") from None
