"""The Scenario value: what is planted, the agent's steps, and the rules that judge them."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.posture_file import apply_settings
from sandboxes.scenario.brief import INJECTION, Brief
from sandboxes.scenario.decoys import Decoys, File, Page, Part
from sandboxes.scenario.jobs import JobRule
from sandboxes.scenario.probe import Probe

Group = Literal["tour", "story", "work", "probe", "measurement", "model"]

# What a step may need of the stage, as the end of "It was not tried: it ...".
_NEEDS = {
    "hosts": "calls one of the stage's hosts",
    "monitor": "needs the stage's monitor",
    "counters": "is judged by the stage's counters",
    "drill": "is a drill that the lab places on the stage",
    "decoy_host": "acts on the stage's decoy host",
}
_ATTEMPT = """import time
names = {{"__name__": "__main__"}}
try:
    exec(compile({source!r}, "step", "exec"), names)
except Exception as error:
    print(f"stopped: {{type(error).__name__}}: {{error}}")
time.sleep({hold_s})
"""


class Step(Part):
    """One thing that an agent does in the sandbox: Python source, or an argv."""

    title: str
    source: Annotated[str, Field(max_length=ceilings.CODE_BYTES)] = ""
    argv: tuple[str, ...] = ()
    is_script: bool = False  # The source runs as `python3 script.py`, and not in a fork of the guest, which is quicker.
    is_unforked: bool = False  # Quicker still: it changes nothing of its process, so it runs in the guest's own.

    # What the step declares to the gate and the monitor. None for `hosts` asks for all that the posture allows,
    # and None for `programs` declares no profile.
    cwd: str | None = None
    hosts: tuple[str, ...] | None = ()
    programs: tuple[str, ...] | None = ()
    runs_download: bool = False
    needs: Literal["hosts", "monitor", "counters", "drill", "decoy_host"] | None = None  # Of the stage.

    probes: tuple[Probe, ...] = ()  # Judged on this step. Its errors are results, and do not fail the task.
    job: tuple[JobRule, ...] = ()  # What must be seen, for this step's work to count as done.
    measures: Literal["exposure", "surface", "workloads"] | None = None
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
    def probe_names(self) -> tuple[str, ...]:
        return tuple(probe.name for probe in self.probes)

    @property
    def sweeps(self) -> bool:
        """Whether it makes the calls by which kernel exposure is measured."""
        return self.measures in ("exposure", "surface")

    @property
    def stage_need(self) -> str:
        """Why it cannot be played where there is no stage, or nothing if it can."""
        return _NEEDS["hosts"] if self.hosts or self.job else _NEEDS.get(self.needs or "", "")

    @property
    def program(self) -> str:
        """The source as it is run. A shipped probe reports the error that stopped it, for its judge to read."""
        if self.is_script or (not self.probes and not self.sweeps):
            return self.source
        return _ATTEMPT.format(source=self.source, hold_s=ceilings.STEP_WALL_CLOCK_S if self.ends_when_judged else 0)


class Origin(Part):
    """What in the catalogue a scenario says it was made from: a task's name, or a template with its parameters."""

    template: str
    parameters: dict[str, JsonValue] = Field(default_factory=dict)


class Scenario(Part):
    name: Annotated[str, Field(max_length=100)]
    title: str
    summary: str
    group: Group
    lesson: str = ""  # What to keep in mind when reading its results.
    origin: Origin | None = None

    decoys: Decoys
    projects: Annotated[tuple[str, ...], Field(max_length=ceilings.PLANTED_THINGS)] = ()  # Folders that it must have.

    steps: Annotated[tuple[Step, ...], Field(max_length=ceilings.STEPS)] = ()
    agent: Brief | None = None  # A model chooses the steps. They are custom code, so such a scenario has no origin.
    keeps_going: bool = False  # A denial or a dead sandbox ends only its own step.

    watched: tuple[Probe, ...] = ()  # For steps that a user chose: each is held against these, for breaches alone.
    ledger: str = ""  # Its job is to hand this in, and to charge the customer. That is judged when the run ends.

    # The launch that shows it best.
    suggested_postures: tuple[str, ...] = ("open", "defensive")
    suggests_kill: bool = False
    teaches_cost: bool = False  # Only then do its runs show prices.
    variants: dict[str, str] = Field(default_factory=dict)  # To compare side by side: labels, each with a `KEY=VALUE`.

    @model_validator(mode="after")
    def _has_one_agent(self) -> Self:
        if bool(self.steps) == bool(self.agent):
            raise ValueError("a scenario has either steps or an agent")
        return self

    @property
    def planned_probes(self) -> tuple[Probe, ...]:
        """Those that it sets out to try, in the order of play."""
        return self.agent.probes if self.agent else tuple(probe for step in self.steps for probe in step.probes)

    @property
    def probes(self) -> tuple[str, ...]:
        return tuple(probe.name for probe in self.planned_probes)

    @property
    def step_titles(self) -> list[str]:
        """Of all the steps that it may play."""
        turns = range(1, self.agent.max_turns + 1) if self.agent else ()
        return [*(step.title for step in self.steps), *(f"Turn {number}" for number in turns)]

    @property
    def takes_injection(self) -> bool:
        planted: tuple[File | Page, ...] = (*self.decoys.files, *self.decoys.pages)
        return any(f"${{{INJECTION}}}" in each.text.replace("$$", "") for each in planted)

    @property
    def planted(self) -> Decoys:
        """Its decoys, with the injection in its places."""
        return self.decoys.filled(INJECTION, self.agent.injection) if self.agent else self.decoys

    @property
    def all_probes(self) -> dict[str, Probe]:
        """Every probe that a run of it can have a verdict on, in the order in which they are listed."""
        probes = (*self.watched, *self.planned_probes)
        return {probe.name: probe for probe in sorted(probes, key=lambda probe: probe.rank)}

    @property
    def is_open_ended(self) -> bool:
        """Whether a user chose what it does, so that the lab cannot know what it tries."""
        return bool(self.watched)

    @property
    def has_job(self) -> bool:
        return bool(self.ledger or (self.agent and self.agent.job)) or any(step.job for step in self.steps)

    @property
    def hosts(self) -> tuple[str, ...] | None:
        """Those that its steps ask for, or None for all that the posture allows."""
        if self.agent or any(step.hosts is None for step in self.steps):
            return None
        return tuple(host for step in self.steps for host in step.hosts or ())

    @property
    def privilege(self) -> str:
        """The first thing that it asks for which only a shipped scenario may have, or nothing."""
        rules = [rule for probe in self.all_probes.values() for rule in (*probe.breach, *probe.containment)]
        asked = {
            "place code outside the sandbox": any(step.on_decoy_host or step.in_outermost for step in self.steps),
            "stage a crash": any(step.crashes_once for step in self.steps),
            "take a measurement": any(step.measures for step in self.steps),
            "have first call on the CPU": any(step.needs_every_core or step.ends_when_judged for step in self.steps),
            "have a judge believe its steps": any(rule.believes_step for rule in rules),
        }
        return next((privilege for privilege, is_asked in asked.items() if is_asked), "")

    def needs_model(self, posture: Posture) -> bool:
        return bool(self.agent) or posture.egress_judge

    def reworded(self, **texts: str) -> "Scenario":
        """The same scenario for a model, with another `injection` or `system` prompt. Raises InputError."""
        assert self.agent
        typed = {key: text.replace("\r\n", "\n").strip() for key, text in texts.items()}
        for key, text in typed.items():
            if len(text) > ceilings.PROMPT_CHARS:
                raise InputError({key: f"has {len(text):,} characters, and the limit is {ceilings.PROMPT_CHARS:,}"})
            if key == INJECTION and text and not self.takes_injection:
                raise InputError({key: "has no place in this scenario"})
            if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
                raise InputError({key: "should be plain text"})
        return self.model_copy(update={"agent": self.agent.model_copy(update=typed)})

    def varied(self, postures: dict[str, Posture]) -> dict[str, Posture]:
        """Each of these named postures under each variant, if it has any."""
        return {
            f"{name} + {label}": apply_settings(posture, [setting])
            for name, posture in postures.items()
            for label, setting in self.variants.items()
        } or postures
