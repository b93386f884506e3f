"""What passes between a terminal's sockets and its runner, on the channel layer. None of it is stored.

A page asks for output, and asks again only once it has drawn the answer. So one answer at most is on its way to each.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

MAX_KEYS_CHARS = 1024
# What a pseudo-terminal can hold. The runner has a lower limit, and the channel layer cannot carry every integer.
_Side = Annotated[int, Field(ge=0, le=65_535)]


def terminal_group(run_id: int) -> str:
    return f"terminal.{run_id}"


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Keys(_Strict):
    keys: Annotated[str, Field(max_length=MAX_KEYS_CHARS)]


class Press(_Strict):
    command: Annotated[str, Field(max_length=80)]


class Resize(_Strict):
    rows: _Side
    columns: _Side


class Wish(_Strict):
    wish: Literal["suspend", "resume", "more"]


class Ask(_Strict):
    """Also tells the runner that a page is attached. `is_suspended` is as the page last heard."""

    after: Annotated[int, Field(ge=0)]
    is_suspended: bool | None
    is_ready: bool


FROM_PAGE: TypeAdapter[Keys | Press | Resize | Wish] = TypeAdapter(Keys | Press | Resize | Wish)


class TerminalMessage(BaseModel):
    type: Literal["terminal.order"] = "terminal.order"
    reply_to: Annotated[str, Field(pattern=r"^[\w.-]{1,99}$")]
    body: Keys | Press | Resize | Wish | Ask
