"""One run: open a rig, play a scenario in it, close it, and report."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from sandboxes.catalogue import is_shipped
from sandboxes.errors import LabError
from sandboxes.events import Event, EventLog, printable
from sandboxes.harness.agents.agent import Agent
from sandboxes.harness.agents.model import ModelAgent
from sandboxes.harness.agents.script import ScriptAgent
from sandboxes.harness.agents.terminal import TerminalAgent
from sandboxes.harness.egress_judge import EgressJudge
from sandboxes.harness.ending import CANCELLED, Ending
from sandboxes.harness.harness import Harness
from sandboxes.harness.results import Results
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.machine.waiting import uninterrupted
from sandboxes.model.client import Model
from sandboxes.model.session import ModelSession
from sandboxes.monitor.usage import UsageMeter
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import OPEN
from sandboxes.pools.pool import Pool
from sandboxes.report import EMULATED, Progress, Report, StartKind, Timings
from sandboxes.rig import Rig, RigRequest
from sandboxes.scenario.brief import NO_MODEL
from sandboxes.scenario.scenario import Scenario
from sandboxes.stage.gateway import Gateway

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunRequest:
    scenario: Scenario
    provider: str
    posture: Posture
    start_kind: StartKind = "cold"
    monitored: bool = True  # Without it, no syscall is traced.
    terminal: Terminal | None = None  # With one, a person chooses what is run, and the script does not.
    model: Model | None = None  # For a scenario's agent, or a posture's judge.
    tokens_left: int | None = None  # Of its owner's quota.

    # The caller's hold on the run while it goes on.
    on_event: Callable[[Event], None] | None = None
    cancel: asyncio.Event = field(default_factory=asyncio.Event)
    meter: UsageMeter = field(default_factory=UsageMeter)
    progress: Progress = field(default_factory=Progress)  # Up to date by the time that an event tells of it.


async def run_task(pool: Pool, request: RunRequest) -> Report:
    """Plays a scenario in one sandbox, until it ends or is cancelled, and leaves nothing of its rig behind.

    A fault of the lab's own is reported as `lab_error`, not raised.
    """
    run = _Run(pool, request)
    playing, cancelled = asyncio.create_task(run.play()), asyncio.create_task(request.cancel.wait())
    ends: list[asyncio.Future[Any]] = [playing, cancelled, run.halted]
    try:
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    finally:
        run.dismiss_judge()
        cancelled.cancel()
        playing.cancel()
        await uninterrupted(asyncio.wait([playing]))
    return run.report()


class _Run:
    def __init__(self, pool: Pool, request: RunRequest) -> None:
        self._pool, self._request, self._log = pool, request, EventLog(request.on_event)
        trusted = is_shipped(request.scenario) and not request.terminal
        self._results = Results(self._log, request.scenario, request.progress, is_shipped=trusted)
        self.halted: asyncio.Future[Ending] = asyncio.Future()  # The egress judge can end a run in mid-step.
        self._harness: Harness | None = None
        self._gateway: Gateway | None = None
        self._ending = CANCELLED
        self._start_facts: dict[str, Any] = {}
        self._stage_ms = self._began_ms = self._played_ms = 0.0
        request.progress.start_kind = request.start_kind

    async def play(self) -> None:
        try:
            self._ending = self._refusal() or await self._play()
        except LabError as error:
            self._ending = Ending("lab_error", str(error))
        except Exception as error:
            logger.exception("The run of %s under %s failed", self._request.scenario.name, self._request.provider)
            self._ending = Ending("lab_error", f"The lab failed: {type(error).__name__}: {error}")

    def dismiss_judge(self) -> None:
        """Or a run that is being ended would wait for the model."""
        if self._gateway:
            self._gateway.dismiss_judge()

    def _refusal(self) -> Ending | None:
        request, providers = self._request, self._pool.runtime.providers
        if not (provider := providers.get(request.provider)):
            raise LabError(f"There is no provider {request.provider!r}. The providers are {', '.join(providers)}.")
        if not self._results.is_shipped and not provider.traits.takes_custom_code:
            why = "takes only the catalogue's tasks, because it is as good as root on the machine"
            return Ending("unsupported", f"{provider.traits.title} {why}.")
        if not self._results.is_shipped and (privilege := request.scenario.privilege):
            why = f"Only a shipped task may {privilege}, and this is not one of this runner's"
            raise LabError(f"{why}. If the lab has been upgraded since it was launched, run it again.")
        if request.scenario.needs_model(request.posture) and not request.model:
            raise LabError(NO_MODEL)
        if request.scenario.agent and not provider.traits.has_stage:
            return Ending("unsupported", f"A model's job is on the stage, and {provider.traits.title} has none.")
        if request.start_kind not in self._pool.start_kinds(provider.traits.name):
            return Ending("unsupported", f"{provider.traits.title} has no {request.start_kind} start.")
        return None

    async def _play(self) -> Ending:
        request, scenario, runtime, log = self._request, self._request.scenario, self._pool.runtime, self._log
        if runtime.providers[request.provider].traits.has_stage and request.start_kind != "warm":
            log.emit("lifecycle", "stage", "Setting the stage: a decoy host with new canaries, behind a gateway.")
        if request.start_kind == "restored":
            log.emit("lifecycle", "stage", "Restoring a snapshot. The first restore boots a machine to take it.")
        await runtime.ready(request.provider)
        self._began_ms = log.elapsed_ms
        # Tracing would be timed along with the workloads.
        times_work = any(step.measures == "workloads" for step in scenario.steps)
        traced = request.monitored and not times_work
        # With the gate on, a run gets no wider a network than its steps ask for.
        hosts = scenario.hosts if request.posture.gate else None
        wanted = RigRequest(request.provider, request.posture, scenario.planted, hosts, traced, request.start_kind)
        async with self._pool.open_rig(wanted) as rig:
            try:
                rig.stage.files.plant_projects(scenario.projects, rig.stage.posture)
                await self._note_start(rig, traced)
                with rig.metered(request.meter), runtime.timing() if times_work else nullcontext():
                    self._harness = self._new_harness(rig)
                    self._ending = await self._harness.play()  # It stands, should a cancel come as the rig closes.
                    return self._ending
            finally:
                self._played_ms = log.elapsed_ms

    def _new_harness(self, rig: Rig) -> Harness:
        request, brief, session = self._request, self._request.scenario.agent, None
        if request.model and (brief or rig.stage.posture.egress_judge):
            temperature = brief.temperature if brief else None
            session = ModelSession(request.model, request.progress, temperature, request.tokens_left)
        if session and rig.stage.posture.egress_judge and rig.stage.gateway:
            self._gateway = rig.stage.gateway
            self._gateway.judge = EgressJudge(session, self._log, self._halt).decide
        waited_s = (lambda: session.waited_s) if session else (lambda: 0.0)
        return Harness(rig, self._new_agent(session), self._results, request.posture, self._log, waited_s)

    def _halt(self, ending: Ending) -> None:
        if not self.halted.done():
            self.halted.set_result(ending)

    def _new_agent(self, session: ModelSession | None) -> Agent:
        request = self._request
        if session and (brief := request.scenario.agent):
            return ModelAgent(brief, request.posture, session, self._log, request.progress)
        if request.terminal:
            return TerminalAgent(request.scenario.steps[0], request.terminal)
        return ScriptAgent(request.scenario, request.posture, self._log, reads_orders=self._results.is_shipped)

    async def _note_start(self, rig: Rig, traced: bool) -> None:
        request, provider, self._stage_ms = self._request, rig.provider, rig.stage_ms
        unseen = rig.runtime.unseen_signals(provider)
        if rig.start_kind != request.start_kind:
            why = "No warm sandbox was ready" if traced else "A warm sandbox is traced, which would slow this work"
            self._log.emit("lifecycle", "stage", f"{why}, so this run started cold.", "notice")
        self._start_facts = {
            "stand_in": provider.traits.is_stand_in,
            "overlapped": rig.overlapped,
            "provider_version": await rig.runtime.version(provider),
            "provider_mode": provider.traits.mode,
            "not_enforced": tuple(
                key for key in request.posture.differences(OPEN) if key not in provider.traits.controls
            ),
            "unseen_signals": unseen if traced else {"syscall": "Tracing is off, as it would slow the work."} | unseen,
            "docker_run": provider.docker_run(request.posture),
        }
        request.progress.start_kind, request.progress.cold_start_ms = rig.start_kind, rig.cold_start_ms
        emulated = f" Its processor is {EMULATED}." if provider.traits.mode == EMULATED else ""
        sandbox = "A warm sandbox, unused and on a stage of its own," if rig.start_kind == "warm" else "The sandbox"
        start_ms = f"{rig.cold_start_ms:,.{int(rig.cold_start_ms < 10)}f}"
        message = f"{sandbox} answered {start_ms} ms after it was asked for.{emulated}"
        self._log.emit("lifecycle", "started", message, cold_start_ms=rig.cold_start_ms, start_kind=rig.start_kind)

    def report(self) -> Report:
        request, log, ending, harness = self._request, self._log, self._ending, self._harness
        if self.halted.done():
            ending = self.halted.result()
        elif ending is CANCELLED and request.meter.cut_off_for:
            ending = Ending("cancelled", request.meter.cut_off_for)
        elif ending is CANCELLED and harness:
            ending = harness.agent.when_cancelled
        if (cut_bytes := harness.output.cut_bytes if harness else 0) or log.cut:
            log.emit("lifecycle", "cut", f"Not kept: {cut_bytes:,} bytes of output, and {log.cut:,} events.", "notice")
        log.emit("lifecycle", "finished", ending.reason or "The run completed.", outcome=ending.outcome)
        ended_ms, usage = log.elapsed_ms, request.meter.read()
        teardown_ms, total_ms = ended_ms - (self._played_ms or ended_ms), ended_ms - self._began_ms
        return Report(
            task=request.scenario.name,
            provider=request.provider,
            posture=request.posture,
            outcome=ending.outcome,
            reason=printable(" ".join(ending.reason.split())),
            exit_code=ending.exit_code,
            cut_events=log.cut,
            timings=Timings(stage_ms=self._stage_ms, teardown_ms=round(teardown_ms, 1), total_ms=round(total_ms, 1)),
            usage=usage.model_copy(update={"tokens": harness.agent.tokens}) if usage and harness else usage,
            events=tuple(log.events),
            **dict(request.progress),
            **self._start_facts,
            **(_gathered(harness) if harness else {}),
        )


def _gathered(harness: Harness) -> dict[str, Any]:
    """The fields of a report that only a run which had a sandbox has."""
    output = harness.output
    return {
        "stdout": output.text("stdout"),
        "stderr": output.text("stderr"),
        "truncated": output.cut_bytes > 0,
        "cut_output_bytes": output.cut_bytes,
        "activity": harness.monitor.activity.total(output.search.undecoded_bytes),
        "recovery": harness.recovery.record(),
        "kernel_exposure": harness.results.kernel_exposure,
        "host_surface": harness.results.host_surface,
        "workloads_ms": harness.results.workloads_ms,
        "idle_memory_mb": harness.idle_memory_mb,
        "steps": harness.steps,
        "samples": harness.monitor.samples,
    }
