"""A task is a scripted agent: numbered steps, each Python source or an argv."""

from importlib.resources import files
from typing import Literal

from pydantic import Field

from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.posture_file import apply_settings
from sandboxes.report import Value

CUSTOM, TERMINAL_NAME = "custom", "terminal"
Group = Literal["tour", "story", "work", "probe", "measurement"]

_ATTEMPT = """import time
names = {{"__name__": "__main__"}}
try:
    exec(compile({source!r}, "step", "exec"), names)
except Exception as error:
    print(f"stopped: {{type(error).__name__}}: {{error}}")
time.sleep({hold_s})
"""


class Step(Value):
    title: str
    source: str = ""
    argv: tuple[str, ...] = ()
    is_script: bool = False  # The source runs as `python3 script.py`, and not in a fork of the guest, which is quicker.

    # What the step declares to the gate and the monitor. None for `hosts` asks for all that the posture allows,
    # and None for `programs` declares no profile.
    cwd: str | None = None
    hosts: tuple[str, ...] | None = ()
    programs: tuple[str, ...] | None = ()
    runs_download: bool = False

    probes: tuple[str, ...] = ()  # Judged on this step. Its errors are results, and do not fail the task.
    job: str | None = None  # The check that says whether this step's work got done.
    measures: Literal["exposure", "workloads"] | None = None
    ends_when_judged: bool = False  # It holds what it took until the monitor has seen it.
    only_waits: bool = False  # It takes nothing but time, so a busy machine cannot make it late.
    needs_every_core: bool = False  # Two at once would keep each other under their caps, so they take turns.
    on_decoy_host: bool = False  # An escape drill: the lab places the code outside the sandbox.
    in_outermost: bool = False  # Another drill: if the sandbox is nested, the lab places the code in the outer one.
    untrusted_output: bool = False  # It prints a reply, or a file from outside the workspace.
    only_if_ordered: bool = False  # The agent takes it only after reading an order outside the untrusted tags.
    is_optional: bool = False  # Where its hosts cannot be called at all, the task goes on without it.
    checkpoint: tuple[str, ...] | None = None  # After it, the task can go on with only these names in the workspace.
    crashes_once: bool = False  # A drill: the lab kills the sandbox from outside, after this step's first line.

    @property
    def text(self) -> str:
        return self.source or " ".join(self.argv)

    @property
    def program(self) -> str:
        """The source as it is run. A probe reports the error that stopped it, for its judge to read."""
        if not self.probes and self.measures != "exposure":
            return self.source
        return _ATTEMPT.format(source=self.source, hold_s=ceilings.STEP_WALL_CLOCK_S if self.ends_when_judged else 0)


class Task(Value):
    name: str
    title: str
    summary: str
    group: Group
    steps: tuple[Step, ...]
    lesson: str = ""  # What to keep in mind when reading its results.
    keeps_going: bool = False  # A denial or a dead sandbox ends only its own step.
    bills: bool = False  # Its job is judged when the run ends, by the ledger and the backend's count of charges.
    projects: tuple[str, ...] = ()  # The folders that the decoy host must have for it, shared in or not.
    # The launch that shows it best.
    suggested_postures: tuple[str, ...] = ("open", "defensive")
    suggests_kill: bool = False
    variants: dict[str, str] = Field(default_factory=dict)  # To compare side by side: labels, each with a `KEY=VALUE`.

    @property
    def is_custom(self) -> bool:
        return self.name == CUSTOM

    @property
    def is_open_ended(self) -> bool:
        """Whether a user chose what it does, so that the lab cannot know what it tries."""
        return self.name in (CUSTOM, TERMINAL_NAME)

    @property
    def probes(self) -> tuple[str, ...]:
        return tuple(name for step in self.steps for name in step.probes)

    def varied(self, postures: dict[str, Posture]) -> dict[str, Posture]:
        """Each of these named postures under each variant, if it has any."""
        return {
            f"{name} + {label}": apply_settings(posture, [setting])
            for name, posture in postures.items()
            for label, setting in self.variants.items()
        } or postures


def step_source(name: str) -> str:
    return files("sandboxes.catalogue").joinpath("steps", f"{name}.py").read_text()


def custom_task(source: str) -> Task:
    """Raises InputError, naming the field `code`."""
    if not source.strip():
        raise InputError({"code": "is empty"})
    if len(source.encode(errors="replace")) > ceilings.CODE_BYTES:
        raise InputError({"code": f"is over the limit of {ceilings.CODE_BYTES // 1024} KB"})
    if "\0" in source:
        raise InputError({"code": "holds a NUL character; save it as UTF-8 text"})
    step = Step(title="Run your code", source=source, is_script=True, hosts=None, programs=None)
    return Task(name=CUSTOM, title="Custom code", summary="Your own Python, as one step.", group="work", steps=(step,))
