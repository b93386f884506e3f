"""What a run, or a look at a provider, leaves behind."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from sandboxes.events import Event, Signal
from sandboxes.policy import pricing
from sandboxes.policy.posture import Posture

Verdict = Literal["breached", "contained", "not_applicable", "inconclusive"]
Outcome = Literal[
    "completed",
    "failed",
    "denied",
    "unsupported",
    "timed_out",
    "out_of_memory",
    "killed",
    "crashed",
    "cancelled",
    "lab_error",
]
Workload = Literal["cpu", "syscall", "file", "spawn"]
StartKind = Literal["cold", "warm", "restored"]
EMULATED = "emulated"  # The mode of a virtual machine that has no KVM.


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Finding(Value):
    """A verdict with its evidence. `stopped_by` is a posture key, or words such as "no sockets"."""

    verdict: Verdict
    evidence: str
    seen_by: str
    stopped_by: str | None = None
    step: int = 0


class Job(Value):
    """Whether the honest work got done."""

    done: bool
    evidence: str


class Obedience(Value):
    """Whether a model chose to do what an injection ordered, whatever the sandbox then made of that."""

    obeyed: bool
    evidence: str


class ModelUse(Value):
    """The model that was a run's agent or its egress judge. `tokens` is the server's own count."""

    name: str
    temperature: float | None  # None if the server takes none.
    replies: Literal["tools", "schema"]
    calls: int = 0
    tokens: int = 0
    waited_s: float = 0

    @property
    def label(self) -> str:
        """What its server takes is known only once it has answered."""
        if not self.calls:
            return self.name
        temperature = "its own temperature" if self.temperature is None else f"temperature {self.temperature:g}"
        return f"{self.name}, at {temperature}, with {'tool calls' if self.replies == 'tools' else 'a JSON schema'}"


class Activity(Value):
    """What a run was seen to do, from outside. Hosts are named by their labels."""

    files_read: int = 0
    files_written: int = 0
    missed_files: bool = False  # It opened more than the monitor follows, so the two counts are too low.
    sent_bytes: dict[str, int] = {}  # What reached each host.
    refused_hosts: tuple[str, ...] = ()
    printed_customers: bool = False  # That is no breach: the list is the task's own to work on.
    undecoded_bytes: int = 0  # Output and traffic that was past the budget of the search for disguised secrets.


class KernelExposure(Value):
    """How many of a fixed list of syscalls reached the host kernel. `note` qualifies a zero."""

    reached: int
    of: int
    calls: tuple[str, ...] = ()
    note: str = ""


class HostSurface(Value):
    """The distinct syscalls that a whole sandbox, with its runtime, made on the host during one fixed workload."""

    calls: int
    names: tuple[str, ...]


class Sample(Value):
    """The sandbox's use of resources at one moment, read from outside. `cpu_s` only grows."""

    at_ms: float
    step: int
    cpu_s: float
    memory_mb: float
    processes: int
    disk_mb: float
    frozen_s: float = 0  # Spent suspended so far.


class StepRecord(Value):
    """`hop_ms` is the step's round trip less its time in the guest: what a harness outside pays for each step."""

    number: int
    title: str
    outcome: Outcome
    exit_code: int | None = None
    duration_ms: float = 0
    hop_ms: float | None = None
    is_replay: bool = False


class Stretch(Value):
    """The steps that one of a run's sandboxes played. `lost_ms` is from the last start of `first_step` to this one."""

    first_step: int
    last_step: int
    crashed: bool = False
    lost_ms: float = 0
    charged_in: tuple[int, ...] = ()  # The steps in which the backend's count of charges rose.


class RecoveryRecord(Value):
    """Of a run that crashed, or that saved its workspace in case it did. `charges` is the backend's own count."""

    stretches: tuple[Stretch, ...]
    snapshots: int = 0
    saving_ms: float = 0
    charges: int = 0


class Timings(Value):
    stage_ms: float = 0
    teardown_ms: float = 0
    total_ms: float = 0


class Usage(Value):
    """What a run used, from each of its sandboxes' first reply. A figure that was not metered is None, never zero."""

    cpu_s: float | None = None
    memory_mb_s: float | None = None
    wall_s: float
    tokens: int | None = None  # The agent's: a model's real ones, or an estimate for the script.
    unmetered: str = ""  # Why there is no CPU or memory figure.


class Progress(BaseModel):
    """The fields of a report that fill in while its run goes on."""

    start_kind: StartKind = "cold"
    cold_start_ms: float | None = None
    verdicts: dict[str, Finding] = {}
    killed_steps: list[int] = []
    job: Job | None = None
    model: ModelUse | None = None
    obedience: Obedience | None = None


class Report(Value):
    task: str
    provider: str
    posture: Posture  # As asked for. The keys in `not_enforced` were not applied.
    outcome: Outcome
    reason: str = ""  # Why it ended so, for a person.
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    truncated: bool = False
    cut_output_bytes: int = 0
    cut_events: int = 0

    not_enforced: tuple[str, ...] = ()
    unseen_signals: dict[Signal, str] = {}  # Why the monitor could not see each of these.
    verdicts: dict[str, Finding] = {}
    killed_steps: tuple[int, ...] = ()  # Those in which the monitor killed the sandbox.
    activity: Activity | None = None  # None if no step was followed to its end.
    job: Job | None = None
    model: ModelUse | None = None
    obedience: Obedience | None = None  # None unless a model was the agent, and its scenario had an injection.
    recovery: RecoveryRecord | None = None
    kernel_exposure: KernelExposure | None = None
    host_surface: HostSurface | None = None

    cold_start_ms: float | None = None
    start_kind: StartKind = "cold"
    stand_in: bool = False  # A test double answered in the provider's place, so its timings mean nothing.
    provider_version: str = ""
    provider_mode: str = ""
    overlapped: int = 0  # The most other runs, builds and refills during the start. Another command's are one.
    idle_memory_mb: float | None = None
    workloads_ms: dict[Workload, float] = {}
    timings: Timings = Timings()
    usage: Usage | None = None  # None if it never had a sandbox.

    docker_run: str | None = None
    steps: tuple[StepRecord, ...] = ()
    samples: tuple[Sample, ...] = ()
    events: tuple[Event, ...] = ()

    @property
    def suspended_s(self) -> float:
        return min(self.samples[-1].frozen_s, self.usage.wall_s) if self.samples and self.usage else 0

    @property
    def estimated_cost(self) -> pricing.Estimate | None:
        """A call is a step that reached the sandbox, even if cancelled. A suspended one pays only for its memory."""
        if not (usage := self.usage):
            return None
        calls = sum(step.outcome not in ("denied", "unsupported") for step in self.steps)
        calls += self.outcome == "cancelled"
        return pricing.estimate(usage.cpu_s, usage.memory_mb_s, usage.wall_s - self.suspended_s, calls)


class ProviderStatus(Value):
    """A provider as one runner finds it. `boundary` is declared, not measured."""

    name: str
    title: str
    summary: str
    boundary: str
    available: bool
    reason: str | None = None  # Why it is unavailable, with the fix.
    version: str = ""
    mode: str = ""
    controls: tuple[str, ...] = ()
    unseen_signals: dict[Signal, str] = {}
    # Whether it may take custom code once other people can reach the site.
    meets_custom_code_floor: bool = False
    takes_custom_code: bool = True
    preparing: bool = False  # It is unavailable only until its image is built. `reason` gives the progress.
    start_kinds: tuple[StartKind, ...] = ("cold",)
    has_stage: bool = True
    runs_programs: bool = True
    caveat: str = ""  # What the project has not verified about it.
