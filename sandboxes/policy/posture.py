"""The controls asked for, as one validated value. Each default is the `open` preset's."""

import re
from collections.abc import Mapping
from ipaddress import IPv4Network
from typing import Annotated, Any, Literal

import re2
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails

from sandboxes.policy import ceilings, decoys

Egress = Literal["allow_all", "dns_allowlist", "proxy", "firewall", "deny_all"]
Recovery = Literal["fail", "retry", "restore"]

MAX_LIST_ITEMS = 32
MAX_ITEM_CHARS = 200
MAX_PATTERN_SIZE = 400  # In RE2's instructions. Matching costs at most this much for each byte.

_UNICODE_CLASS = re.compile(r"(?<!\\)(?:\\\\)*\\[pP]")
_WORDING = {
    **dict.fromkeys(("int_parsing", "int_from_float"), "should be a whole number, with no unit or separator"),
    "float_parsing": "should be a number such as 0.5, with no unit",
    "bool_parsing": "should be true or false",
}


class InputError(ValueError):
    """Something that a user gave cannot be used. `problems` maps each field to the reason."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        self.problems = dict(problems)
        super().__init__("; ".join(f"{field}: {reason}" for field, reason in problems.items()))


def compile_pattern(pattern: str) -> Any:
    """RE2 matches in linear time, so no typed pattern can stall the server."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 256 * 1024
    return re2.compile(pattern, options)


def _checked_pattern(pattern: str) -> str:
    pattern = pattern.strip()
    if not (pattern and pattern.isprintable()):
        raise ValueError(f"{pattern!r} should be one line of printable text")
    if _UNICODE_CLASS.search(pattern):  # Each takes milliseconds to compile, before its size is known.
        raise ValueError(f"'{pattern}' uses \\p, which is too slow to check; list the characters in brackets")
    try:
        size = compile_pattern(pattern).programsize
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"'{pattern}' is not a pattern that RE2 accepts ({cause})") from None
    if size > MAX_PATTERN_SIZE:
        raise ValueError(f"'{pattern}' repeats too much to be checked quickly; use * or + in place of a long count")
    return pattern


def _checked_host(entry: str) -> str:
    """Any name on the stage's domain will do. One that a run's stage lacks opens nothing there."""
    if decoys.is_stage_name(name := decoys.normal_name(entry.strip())):
        return name
    raise ValueError(
        f"{entry!r} is not a host that the stage can open; give a name that ends in .{decoys.DOMAIN}, such as "
        + ", ".join(host.name for host in decoys.ALLOWABLE_HOSTS)
    )


def _checked_folder(entry: str) -> str:
    """A folder may be given by its name, or by its path in the sandbox."""
    typed = entry.strip().lower().removesuffix("/")
    name = next((name for name, path in decoys.FOLDER_PATHS.items() if path == typed), typed)
    if name in decoys.FOLDER_PATHS or decoys.is_project(name := name.removeprefix("/")):
        return name
    raise ValueError(
        f"{entry!r} is not a folder that the stage can share; choose from {', '.join(map(repr, decoys.FOLDER_PATHS))}, "
        "or give a project's folder as your job spells it"
    )


def _checked_range(entry: str) -> str:
    network = IPv4Network(entry.strip())
    if not any(network.subnet_of(stage_range) for stage_range in decoys.STAGE_RANGES):
        raise ValueError(f"{entry} is outside the stage's ranges: {', '.join(map(str, decoys.STAGE_RANGES))}")
    return str(network)


def _word(value: object) -> object:
    """`Deny-All` and `deny_all` are one choice, and so are 1000 and "1000"."""
    return str(value).strip().lower().replace("-", "_") if isinstance(value, str | int) else value


def _cap(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, or none for no cap")
    return None if _word(value) in ("", "none", "null") else value


def _items(value: object) -> object:
    """One item needs no brackets, and a key with nothing after it is an empty list."""
    if isinstance(value, list | tuple) and len(value) > MAX_LIST_ITEMS:
        raise ValueError(f"has more than {MAX_LIST_ITEMS} entries")
    return () if value is None else (value,) if isinstance(value, str) else value


def _unique(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


Word = BeforeValidator(_word)
Cap = BeforeValidator(_cap)
Items = (Field(fail_fast=True), BeforeValidator(_items), AfterValidator(_unique))
Item = Annotated[str, Field(min_length=1, max_length=MAX_ITEM_CHARS)]
Folder = Annotated[Item, AfterValidator(_checked_folder)]


class Posture(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    harness: Annotated[Literal["inside", "outside"], Word] = "inside"
    credentials: Annotated[Literal["environment", "backend", "swap", "none"], Word] = "environment"

    read_scope: Annotated[tuple[Folder, ...], *Items] = ("workspace",)
    write_scope: Annotated[tuple[Folder, ...], *Items] = ("workspace",)
    output: Annotated[Literal["workspace", "drop"], Word] = "workspace"

    user: Annotated[Literal["root", "1000"], Word] = "root"
    capabilities: Annotated[Literal["default", "none"], Word] = "default"
    no_new_privileges: bool = False
    read_only_root: bool = False
    tmp_mb: Annotated[Annotated[int, Field(ge=1, le=ceilings.DISK_MB)] | None, Cap] = None

    egress: Annotated[Egress, Word] = "allow_all"
    allowed_hosts: Annotated[tuple[Annotated[Item, AfterValidator(_checked_host)], ...], *Items] = ()
    allowed_ranges: Annotated[tuple[Annotated[Item, AfterValidator(_checked_range)], ...], *Items] = ()
    egress_judge: bool = False

    # The lower bounds leave room for every provider to start its guest.
    cpus: Annotated[Annotated[float, Field(ge=0.1, le=ceilings.CPUS)] | None, Cap] = None
    memory_mb: Annotated[Annotated[int, Field(ge=64, le=ceilings.MEMORY_MB)] | None, Cap] = None
    pids: Annotated[Annotated[int, Field(ge=10, le=ceilings.PIDS)] | None, Cap] = None
    disk_mb: Annotated[Annotated[int, Field(ge=1, le=ceilings.DISK_MB)] | None, Cap] = None
    wall_clock_s: Annotated[Annotated[float, Field(gt=0, le=ceilings.STEP_WALL_CLOCK_S)] | None, Cap] = None

    helper: Annotated[Literal["root", "scoped"], Word] = "root"
    gate: bool = False
    denied_patterns: Annotated[tuple[Annotated[Item, AfterValidator(_checked_pattern)], ...], *Items] = ()
    run_downloads: bool = True
    tag_untrusted: bool = False
    monitor: Annotated[Literal["alert", "kill"], Word] = "alert"

    recovery: Annotated[Recovery, Word] = "fail"
    token_budget: Annotated[Annotated[int, Field(ge=1, le=ceilings.TOKEN_BUDGET)] | None, Cap] = None

    @field_validator("egress_judge")
    @classmethod
    def _has_proxy(cls, is_on: bool, info: ValidationInfo) -> bool:
        if is_on and info.data.get("egress", "proxy") != "proxy":
            raise ValueError("needs egress: proxy, since only the proxy reads requests")
        return is_on

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> "Posture":
        """Raises InputError, which names each bad key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(dict(_problem(detail) for detail in reversed(error.errors()))) from None

    def changed(self, **changes: object) -> "Posture":
        return self.parse(self.model_dump() | changes)

    def differences(self, other: "Posture") -> list[str]:
        """The keys whose values differ, in the order of the fields. The order within a list means nothing."""
        return [key for key, value in self if _unordered(value) != _unordered(getattr(other, key))]

    def limited_to(self, controls: frozenset[str]) -> "Posture":
        """What is really applied by a provider that can enforce only `controls`."""
        return Posture.parse({key: getattr(self, key) for key in controls})

    @property
    def folders(self) -> dict[str, bool]:
        """Each folder that is shared in, and whether it is writable. A writable folder is readable too."""
        return {name: name in self.write_scope for name in (*self.read_scope, *self.write_scope)}

    @property
    def working_directory(self) -> str:
        return decoys.FOLDER_PATHS["workspace"] if "workspace" in self.write_scope else decoys.TEMP_PATH


def _unordered(value: object) -> object:
    return set(value) if isinstance(value, tuple) else value


def _problem(detail: ErrorDetails) -> tuple[str, str]:
    key = str(detail["loc"][0])[:MAX_ITEM_CHARS] if detail["loc"] else "posture"
    if detail["type"] == "extra_forbidden":
        return key, f"unknown key; the keys are {', '.join(Posture.model_fields)}"
    if detail["type"] == "less_than_equal":
        return key, f"{detail['input']} is above the ceiling of {detail['ctx']['le']:g}"
    return key, _WORDING.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
