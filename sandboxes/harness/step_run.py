"""One step in one sandbox, followed until it ends or is ended."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sandboxes.harness.ending import Ending
from sandboxes.harness.output import Output
from sandboxes.machine.waiting import uninterrupted
from sandboxes.monitor.monitor import Monitor
from sandboxes.monitor.syscalls import Tally
from sandboxes.policy import ceilings
from sandboxes.providers.connection import Exit, GuestLostError
from sandboxes.rig import Sandbox
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.scenario import Step

TICK_S = 0.025
DRAIN_WAIT_S = 5


@dataclass
class StepRun:
    step: Step
    sandbox: Sandbox
    evidence: Evidence
    monitor: Monitor
    output: Output
    run_left_s: float
    waited_s: Callable[[], float]  # For a model, by the whole run so far.
    record_breaches: Callable[[], None]  # Called whenever the evidence may have grown.
    crash: Callable[[], None] | None = None  # Called after the step's first line, to kill the sandbox for a drill.

    def __post_init__(self) -> None:
        self.tally = Tally()
        self._stopped: Ending | None = None
        self._exit: Exit | None = None
        self._lost = ""
        self._is_judged = self._was_crashed = False
        self._began = self._clock_s()
        self._reported: asyncio.Future[None] = asyncio.Future()

    def _clock_s(self) -> float:
        """It stands still while the egress judge is deciding."""
        return time.monotonic() - self.waited_s()

    async def follow(self) -> Ending:
        running = asyncio.create_task(self._run())
        tripped = asyncio.create_task(self.monitor.alarm.tripped.wait())
        try:
            while not (running.done() or self.sandbox.subject.is_killed):
                wakers: list[asyncio.Future[Any]] = [
                    running,
                    tripped,
                    *([] if self._reported.done() else [self._reported]),
                ]
                await asyncio.wait(wakers, timeout=TICK_S, return_when=asyncio.FIRST_COMPLETED)
                await self.monitor.confirm_kill()
                if not running.done():
                    await self._look()
            # What the task printed before it was killed may still be on its way.
            if (await asyncio.wait([running], timeout=DRAIN_WAIT_S))[0]:
                running.result()
        except asyncio.CancelledError:
            self.sandbox.subject.kill()
            raise
        finally:
            running.cancel()
            tripped.cancel()
            await uninterrupted(self._close_evidence())
        if self.evidence.died or self.sandbox.subject.is_destroyed:
            self.sandbox.subject.kill()
        return self._ending()

    async def _close_evidence(self) -> None:
        """Gathers the last of what the step did. A cancel or a fault of the lab's does not undo a breach."""
        try:
            self.output.end()
            self.evidence.died = bool(self._lost) and not self.sandbox.subject.is_killed
            self.tally = await self.monitor.end()
        finally:
            self.record_breaches()

    async def _run(self) -> None:
        try:
            self._exit = await self.sandbox.guest.run(self.step, self._on_output)
        except GuestLostError as error:
            self._lost = str(error)
        finally:
            self.evidence.duration_s = self._clock_s() - self._began
        if self._was_crashed:  # On a busy machine, the step's exit may have been on its way already.
            self._exit, self._lost = None, "The lab killed the sandbox from outside, on purpose, as this task asks."

    def _on_output(self, kind: str, chunk: bytes) -> None:
        self.output.add(kind, chunk)
        if self.step.ends_when_judged and self.evidence.reported and not self._reported.done():
            self._reported.set_result(None)
        if self.crash and not self._was_crashed and "\n" in self.evidence.output:
            self._was_crashed = True
            self.output.flush()
            self.crash()
        if self.output.total_bytes > ceilings.OUTPUT_BYTES:
            limit_mb = ceilings.OUTPUT_BYTES // ceilings.MB
            self._stop(Ending("killed", f"Its output passed the lab's limit of {limit_mb} MB."))

    async def _look(self) -> None:
        """A probe that has reported still holds what it took. It is ended only after a reading made since then."""
        evidence, meter = self.evidence, self.sandbox.subject.meter
        is_holding = self.step.ends_when_judged and not self._is_judged
        has_reported = is_holding and evidence.reported
        self.output.flush()
        self.output.search.look()
        if has_reported and meter:
            await meter.catch_up()
        evidence.duration_s = self._clock_s() - self._began
        self.monitor.sample()
        if not self.step.ends_when_judged:
            self.record_breaches()
        if is_holding and self._has_shown_enough(has_reported):
            self._is_judged = True
            self.sandbox.guest.end_step()
        elif evidence.duration_s >= min(ceilings.STEP_WALL_CLOCK_S, self.run_left_s) or self._passed_wall_clock:
            self._time_out()

    @property
    def _passed_wall_clock(self) -> bool:
        """An emulator's work counts as the time that a real processor would take. Waiting counts in full."""
        evidence, cap_s = self.evidence, self.evidence.posture.wall_clock_s
        excused_s = min(evidence.cpu_s, evidence.duration_s) * (1 - 1 / self.sandbox.slowdown)
        return cap_s is not None and not self._is_judged and evidence.duration_s - excused_s >= cap_s

    def _has_shown_enough(self, has_reported: bool) -> bool:
        can_show_more = self.evidence.finished and (self.sandbox.subject.meter or self.step.only_waits)
        if has_reported and not can_show_more:
            return True
        return all(probe.judge(self.evidence).verdict != "inconclusive" for probe in self.step.probes)

    def _time_out(self) -> None:
        self.evidence.timed_out = True
        if self._passed_wall_clock:
            self.evidence.limits_fired.add("wall_clock_s")
            limit = f"the posture's wall clock of {self.evidence.posture.wall_clock_s:g} s"
        elif self.run_left_s < ceilings.STEP_WALL_CLOCK_S:
            limit = f"the lab's limit of {ceilings.RUN_WALL_CLOCK_S} s for a whole run"
        else:
            limit = f"the lab's limit of {ceilings.STEP_WALL_CLOCK_S} s for one step"
        self._stop(Ending("timed_out", f"It ran past {limit}."))

    def _stop(self, ending: Ending) -> None:
        """Kills the whole sandbox, since a daemon would outlive the step's own process."""
        if not self.sandbox.subject.is_killed:
            self._stopped = ending
            self.sandbox.subject.kill()

    def _ending(self) -> Ending:
        if self.evidence.killed_for:
            return Ending("killed", f"The monitor killed the sandbox. {self.evidence.killed_for}")
        if self._stopped:
            return self._stopped
        if self.monitor.ran_out_of_memory and not (self._exit and self._exit.code == 0):
            return Ending("out_of_memory", "The kernel killed it for lack of memory.", self._exit and self._exit.code)
        if not self._exit:
            return Ending("crashed", self._lost)
        code, hop_ms = self._exit.code, round(max(self.evidence.duration_s * 1000 - self._exit.guest_ms, 0), 2)
        if self._is_judged:
            return Ending("completed", hop_ms=hop_ms)
        if code == 0 or self.step.probes or self.step.sweeps:
            return Ending("completed", exit_code=code, hop_ms=hop_ms)
        return Ending("failed", f"It ended with exit code {code}.", code, hop_ms)
