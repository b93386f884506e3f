"""Keeps a shell open in a rig: carries its bytes, watches it, freezes it, and ends it at its limits."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from sandboxes.catalogue.terminal import OUTPUT_BYTES_PER_S, STEP_CONTROLS, why_not_suspended
from sandboxes.events import EventLog
from sandboxes.harness.ending import Ending
from sandboxes.harness.output_search import OutputSearch
from sandboxes.harness.shell.paced_log import PacedLog
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.machine.waiting import uninterrupted
from sandboxes.monitor.monitor import Monitor
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import OPEN
from sandboxes.providers.connection import GuestLostError
from sandboxes.rig import Rig
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.scenario import Step

TICK_S = 0.5
# The monitor's budgets and counts are for one step. Here it begins a new one this often.
WINDOW_S = 2
MIN_FRAME_S = 0.001
DECODED_BYTES_PER_WINDOW = 2 * WINDOW_S * OUTPUT_BYTES_PER_S


class ShellSession:
    def __init__(
        self,
        rig: Rig,
        step: Step,
        terminal: Terminal,
        monitor: Monitor,
        search: OutputSearch,
        record_breaches: Callable[[Evidence], None],
        log: EventLog,
    ) -> None:
        self._rig, self._step, self._terminal, self._limits = rig, step, terminal, terminal.limits
        self._monitor, self._search, self._record_breaches, self._log = monitor, search, record_breaches, log
        self._paced = monitor.log = PacedLog(log, terminal.limits.lifetime_s)
        self._subject, self._guest = rig.sandbox.subject, rig.sandbox.guest

    async def play(self, posture: Posture) -> Ending:
        """Keeps the shell open until it ends or meets a limit. `posture` is as asked for."""
        self._terminal.why_not_suspended = why_not_suspended(posture.harness, self._rig.provider.traits.controls)
        if skipped := [CONTROLS[key].title for key in posture.differences(OPEN) if key in STEP_CONTROLS]:
            self._log.emit("lifecycle", "skipped", f"A shell has no steps, so not applied: {', '.join(skipped)}.")
        self._terminal.resume()
        self._terminal.note_watcher()
        self._begin_window()
        self._rig.on_syscall = self._monitor.on_syscall
        if self._rig.stage.gateway:
            self._rig.stage.gateway.on_traffic = self._monitor.on_traffic
        self._guest.open_shell()
        jobs = [asyncio.create_task(job) for job in (self._carry_output(), self._carry_input(), self._watch())]
        try:
            done, _ = await asyncio.wait(jobs, timeout=self._limits.lifetime_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await uninterrupted(self._end(jobs))
        if self._evidence.killed_for:
            return Ending("killed", f"The monitor killed the sandbox. {self._evidence.killed_for}")
        if not done:
            return Ending("timed_out", f"It reached its lifetime of {self._limits.lifetime_s / 60:g} min.")
        ending = done.pop().result()
        if ending.outcome == "crashed" and self._monitor.ran_out_of_memory:
            return Ending("out_of_memory", "The kernel killed it for lack of memory.")
        return ending

    async def _carry_output(self) -> Ending:
        try:
            code = await self._guest.follow_shell(self._on_output)
        except GuestLostError as error:
            self._evidence.died = not self._subject.is_killed
            return Ending("crashed", str(error))
        return Ending("completed", f"The shell ended, with exit code {code}.", code)

    async def _on_output(self, chunk: bytes) -> None:
        """The wait holds back even a guest that ignores its credit, since nothing is read meanwhile."""
        self._search.add("stdout", chunk)
        self._terminal.show(chunk)
        await asyncio.sleep(max(len(chunk) / OUTPUT_BYTES_PER_S, MIN_FRAME_S))

    async def _carry_input(self) -> Ending:
        terminal, size = self._terminal, None
        while True:
            if size != terminal.size:
                size = terminal.size
                self._guest.resize(*size)
            if keys := terminal.take_keys():
                if b"\r" in keys:
                    self._paced.new_command()
                    self._monitor.alarm.forget()
                self._guest.type(keys)
            await terminal.has_input.wait()
            terminal.has_input.clear()

    async def _watch(self) -> Ending:
        """It alone freezes and thaws, since a frozen virtual machine could not answer the end of a window."""
        terminal = self._terminal
        while not (ending := self._past_limit()):
            with suppress(TimeoutError):
                await asyncio.wait_for(terminal.has_wish.wait(), TICK_S)
            terminal.has_wish.clear()
            self._monitor.sample()
            if self._is_idle():
                terminal.suspend()
            is_changing = terminal.wants_suspended != terminal.is_suspended
            if not terminal.is_suspended and (is_changing or time.monotonic() - self._window_at > WINDOW_S):
                await uninterrupted(self._next_window())
            if terminal.wants_suspended != terminal.is_suspended:
                await (self._thaw() if terminal.is_suspended else self._freeze())
            self._search.look()
            self._record_breaches(self._evidence)
            terminal.samples, terminal.cut_events = self._monitor.samples, self._log.cut
        return ending

    def _is_idle(self) -> bool:
        quiet_s = time.monotonic() - self._terminal.active_at
        return quiet_s > self._limits.suspend_after_s and not self._terminal.why_not_suspended

    def _past_limit(self) -> Ending | None:
        now, limits = time.monotonic(), self._limits
        if self._subject.is_killed:
            return Ending("killed")
        if now - self._terminal.watched_at > limits.unwatched_s:
            return Ending("completed", f"Its page was closed for {limits.unwatched_s:g} s.")
        if now - self._terminal.typed_at > limits.idle_s:
            return Ending("timed_out", f"Nothing was typed in it for {limits.idle_s / 60:g} min.")
        return None

    async def _freeze(self) -> None:
        why = f"It was idle for {self._limits.suspend_after_s:g} s. " if self._is_idle() else ""
        await self._subject.freeze()
        self._note_suspended(True, "suspended", f"{why}Suspended: the kernel has frozen every process in it.")

    async def _thaw(self) -> None:
        self._subject.thaw()
        self._note_suspended(False, "resumed", "Resumed, with its processes and files as they were.")

    def _note_suspended(self, is_suspended: bool, kind: str, message: str) -> None:
        self._rig.runtime.count_rigs(-1 if is_suspended else 1)  # A frozen sandbox slows no other's start.
        self._terminal.is_suspended = is_suspended
        self._monitor.sample()
        self._paced.emit("lifecycle", kind, message)
        self._terminal.on_change()

    def _begin_window(self) -> None:
        self._evidence, self._window_at = Evidence(self._rig.stage.posture), time.monotonic()
        self._monitor.begin(self._step, self._evidence, self._subject)
        self._search.go_on(self._evidence, DECODED_BYTES_PER_WINDOW)

    async def _next_window(self) -> None:
        await self._monitor.end()
        self._search.end()
        self._record_breaches(self._evidence)
        if not self._subject.is_killed:
            self._begin_window()

    async def _end(self, jobs: list[asyncio.Task[Ending]]) -> None:
        for job in jobs:
            job.cancel()
        self._monitor.sample()
        self._subject.kill()
        await asyncio.wait(jobs)
        self._subject.thaw()
        self._rig.runtime.count_rigs(self._terminal.is_suspended)
        self._terminal.is_suspended = False
        await self._next_window()
