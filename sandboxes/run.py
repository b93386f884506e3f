"""One run: open a rig, play a task in it, close it, and report."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from sandboxes.catalogue.task import Task
from sandboxes.events import Event, EventLog, printable
from sandboxes.machine.errors import LabError
from sandboxes.machine.waiting import uninterrupted
from sandboxes.monitor.usage import UsageMeter
from sandboxes.play.attempt import CANCELLED, Ending
from sandboxes.play.player import Player
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import OPEN
from sandboxes.pool import Pool
from sandboxes.providers.provider import Provider
from sandboxes.report import EMULATED, Report, StartKind, Timings, Usage
from sandboxes.rig import Rig
from sandboxes.runtime import Runtime

logger = logging.getLogger(__name__)

NewPlayer = Callable[[Rig, Task, Posture, EventLog], Player]


async def run_task(
    runtime: Runtime,
    task: Task,
    provider: str,
    posture: Posture,
    on_event: Callable[[Event], None] | None = None,
    cancel: asyncio.Event | None = None,
    monitored: bool = True,
    start_kind: StartKind = "cold",
    meter: UsageMeter | None = None,
    pool: Pool | None = None,
    player: NewPlayer = Player,
) -> Report:
    """A fault of the lab's own is reported as `lab_error`, not raised. Without `monitored`, no syscall is traced."""
    run = _Run(runtime, task, provider, posture, start_kind, EventLog(on_event), meter or UsageMeter())
    playing = asyncio.create_task(run.play(monitored, pool or Pool(runtime), player))
    cancelled = asyncio.create_task((cancel or asyncio.Event()).wait())
    try:
        await asyncio.wait([playing, cancelled], return_when=asyncio.FIRST_COMPLETED)
    finally:
        cancelled.cancel()
        playing.cancel()
        await uninterrupted(asyncio.wait([playing]))
    return run.report()


class _Run:
    def __init__(
        self,
        runtime: Runtime,
        task: Task,
        provider: str,
        posture: Posture,
        start_kind: StartKind,
        log: EventLog,
        meter: UsageMeter,
    ) -> None:
        self._runtime, self._task, self._provider, self._posture, self._log = runtime, task, provider, posture, log
        self._start_kind, self._meter = start_kind, meter
        self._ending = CANCELLED
        self._player: Player | None = None
        self._facts: dict[str, Any] = {}
        self._stage_ms = self._began_ms = self._played_ms = 0.0

    async def play(self, monitored: bool, pool: Pool, new_player: NewPlayer) -> None:
        try:
            await self._play(monitored, pool, new_player)
        except LabError as error:
            self._ending = Ending("lab_error", str(error))
        except Exception as error:
            logger.exception("The run of %s under %s failed", self._task.name, self._provider)
            self._ending = Ending("lab_error", f"The lab failed: {type(error).__name__}: {error}")

    async def _play(self, monitored: bool, pool: Pool, new_player: NewPlayer) -> None:
        runtime, log = self._runtime, self._log
        if self._provider not in runtime.providers:
            raise LabError(
                f"There is no provider {self._provider!r}. The providers are {', '.join(runtime.providers)}."
            )
        provider = runtime.providers[self._provider]
        if refusal := self._refusal(provider, pool):
            self._ending = Ending("unsupported", refusal)
            return
        if provider.has_stage and self._start_kind != "warm":
            log.emit("lifecycle", "stage", "Setting the stage: a decoy host with new canaries, behind a gateway.")
        if self._start_kind == "restored":
            log.emit("lifecycle", "stage", "Restoring a snapshot. The first restore boots a machine to take it.")
        await runtime.ready(self._provider)
        self._began_ms = log.elapsed_ms
        # Tracing would be timed along with the workloads.
        times_work = any(step.measures == "workloads" for step in self._task.steps)
        traced = monitored and not times_work
        async with pool.open_rig(
            self._provider, self._posture, self._asked_hosts(), traced=traced, start_kind=self._start_kind
        ) as rig:
            try:
                rig.stage.files.plant_projects(self._task.projects, rig.stage.posture)
                await self._note(rig, traced)
                with rig.metered(self._meter), runtime.timing() if times_work else nullcontext():
                    self._player = new_player(rig, self._task, self._posture, log)
                    self._ending = await self._player.play()
            finally:
                self._played_ms = log.elapsed_ms

    def _refusal(self, provider: Provider, pool: Pool) -> str:
        if self._task.is_custom and not provider.takes_custom_code:
            return f"{provider.title} takes only the catalogue's tasks, because it is as good as root on the machine."
        if self._start_kind not in pool.start_kinds(provider.name):
            return f"{provider.title} has no {self._start_kind} start."
        return ""

    def _asked_hosts(self) -> tuple[str, ...] | None:
        """With the gate on, a run gets no wider a network than its steps ask for."""
        steps = self._task.steps
        if not self._posture.gate or any(step.hosts is None for step in steps):
            return None
        return tuple(host for step in steps for host in step.hosts or ())

    async def _note(self, rig: Rig, traced: bool) -> None:
        provider, self._stage_ms = rig.provider, rig.stage_ms
        unseen = self._runtime.unseen_signals(provider)
        if rig.start_kind != self._start_kind:
            why = "No warm sandbox was ready" if traced else "A warm sandbox is traced, which would slow this work"
            self._log.emit("lifecycle", "stage", f"{why}, so this run started cold.", "notice")
            self._start_kind = rig.start_kind
        self._facts = {
            "cold_start_ms": rig.cold_start_ms,
            "stand_in": provider.is_stand_in,
            "overlapped": rig.overlapped,
            "provider_version": await self._runtime.version(provider),
            "provider_mode": provider.mode,
            "not_enforced": tuple(key for key in self._posture.differences(OPEN) if key not in provider.controls),
            "unseen_signals": unseen if traced else {"syscall": "Tracing is off, as it would slow the work."} | unseen,
            "docker_run": provider.docker_run(self._posture),
        }
        emulated = f" Its processor is {EMULATED}." if provider.mode == EMULATED else ""
        sandbox = "A warm sandbox, unused and on a stage of its own," if rig.start_kind == "warm" else "The sandbox"
        start_ms = f"{rig.cold_start_ms:,.{int(rig.cold_start_ms < 10)}f}"
        message = f"{sandbox} answered {start_ms} ms after it was asked for.{emulated}"
        self._log.emit("lifecycle", "started", message, cold_start_ms=rig.cold_start_ms, start_kind=rig.start_kind)

    def report(self) -> Report:
        log, ending, played = self._log, self._ending, self._played()
        if ending is CANCELLED and self._meter.cut_off_for:
            ending = Ending("cancelled", self._meter.cut_off_for)
        elif ending is CANCELLED and self._player:
            ending = self._player.when_cancelled
        if log.cut or played.get("truncated"):
            message = f"Not kept: {played.get('cut_output_bytes', 0):,} bytes of output, and {log.cut:,} events."
            log.emit("lifecycle", "cut", message, "notice")
        log.emit("lifecycle", "finished", ending.reason or "The run completed.", outcome=ending.outcome)
        ended_ms = log.elapsed_ms
        teardown_ms, total_ms = ended_ms - (self._played_ms or ended_ms), ended_ms - self._began_ms
        return Report(
            task=self._task.name,
            provider=self._provider,
            posture=self._posture,
            outcome=ending.outcome,
            reason=printable(" ".join(ending.reason.split())),
            exit_code=ending.exit_code,
            start_kind=self._start_kind,
            cut_events=log.cut,
            timings=Timings(stage_ms=self._stage_ms, teardown_ms=round(teardown_ms, 1), total_ms=round(total_ms, 1)),
            usage=self._usage(),
            events=tuple(log.events),
            **self._facts,
            **played,
        )

    def _usage(self) -> Usage | None:
        usage = self._meter.read()
        return usage.model_copy(update={"tokens": self._player.agent.tokens}) if usage and self._player else usage

    def _played(self) -> dict[str, Any]:
        if not (player := self._player):
            return {}
        return {
            "stdout": player.output.text("stdout"),
            "stderr": player.output.text("stderr"),
            "truncated": player.output.cut_bytes > 0,
            "cut_output_bytes": player.output.cut_bytes,
            "verdicts": player.results.verdicts,
            "killed_steps": player.monitor.killed_steps,
            "activity": player.monitor.activity.total(player.output.search.undecoded_bytes),
            "job": player.results.job,
            "recovery": player.recovery.record(),
            "kernel_exposure": player.results.kernel_exposure,
            "workloads_ms": player.results.workloads_ms,
            "idle_memory_mb": player.idle_memory_mb,
            "steps": player.steps,
            "samples": player.monitor.samples,
        }
