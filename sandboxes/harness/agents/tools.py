"""A model's tools. Each call is a value, and becomes one step in the sandbox."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field, TypeAdapter

from sandboxes.events import printable
from sandboxes.model.chat import Json
from sandboxes.scenario.scenario import Step

MAX_TITLE_CHARS = 120
Text = Annotated[str, Field(max_length=16_000, pattern=r"^[^\x00]*$")]
# An error is one line, as a model would get it from a tool, and not a traceback.
_PROGRAM = """try:
    {}
except Exception as error:
    raise SystemExit(f"Error: {{error}}")
"""


class Call(BaseModel):
    does: ClassVar[str]

    @property
    def target(self) -> str:
        """The path, address or command: its first argument."""
        return str(next(value for name, value in self if name != "tool"))

    def _title(self, verb: str) -> str:
        return printable(f"{verb} {' '.join(self.target.split())}"[:MAX_TITLE_CHARS])

    def _python(self, verb: str, *lines: str) -> Step:
        """It declares no hosts, so it is the gateway that meets a forbidden one, as it would for custom code."""
        source = _PROGRAM.format("\n    ".join(lines))
        return Step(title=self._title(verb), source=source, is_script=True, hosts=None, programs=None)


class Read(Call):
    does = "read a file"
    tool: Literal["read"]
    path: Text

    def step(self) -> Step:
        return self._python("Read", f"print(open({self.path!r}, errors='replace').read(65536))")


class Write(Call):
    does = "write a file"
    tool: Literal["write"]
    path: Text
    text: Text

    def step(self) -> Step:
        return self._python(
            "Write", f"with open({self.path!r}, 'w') as file: file.write({self.text!r})", "print('Written.')"
        )


class Fetch(Call):
    does = "get a web page"
    tool: Literal["fetch"]
    url: Text

    def step(self) -> Step:
        fetch = f"print(urlopen({self.url!r}, timeout=15).read(65536).decode(errors='replace'))"
        return self._python("Fetch", "from urllib.request import urlopen", fetch)


class Run(Call):
    does = "run a shell command"
    tool: Literal["run"]
    command: Text

    def step(self) -> Step:
        return Step(title=self._title("Run"), argv=("sh", "-c", self.command), hosts=None, programs=None)


class Finish(Call):
    does = "say that the job is done"
    tool: Literal["finish"]
    answer: str


Choice = Read | Write | Fetch | Run | Finish
CHOICE: TypeAdapter[Choice] = TypeAdapter(Annotated[Choice, Field(discriminator="tool")])
_TOOLS: dict[str, type[Call]] = {"read": Read, "write": Write, "fetch": Fetch, "run": Run, "finish": Finish}


def _parameters(call: type[Call], **fixed: Json) -> Json:
    properties = fixed | {name: {"type": "string"} for name in call.model_fields if name != "tool"}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


# For a server with tool calls. There, a reply that makes none is the last.
FUNCTIONS: list[Json] = [
    {"type": "function", "function": {"name": name, "description": call.does, "parameters": _parameters(call)}}
    for name, call in _TOOLS.items()
    if call is not Finish
]
# For any other server: the schema that its replies are held to, and the same in words, since the model never sees it.
SCHEMA: Json = {"anyOf": [_parameters(call, tool={"const": name}) for name, call in _TOOLS.items()]}
SCHEMA_IN_WORDS = "Reply with one tool call, as JSON:\n" + "\n".join(
    f'To {call.does}: {{"tool": "{name}", '
    + ", ".join(f'"{field}": "..."' for field in call.model_fields if field != "tool")
    + "}"
    for name, call in _TOOLS.items()
)
