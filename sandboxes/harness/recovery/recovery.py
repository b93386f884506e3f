"""What the harness saves as a task goes on, and what it does with that when the sandbox dies."""

from dataclasses import dataclass

from sandboxes.events import EventLog, Level
from sandboxes.harness.ending import Ending
from sandboxes.harness.recovery.snapshots import Snapshot, SnapshotError, put_back, take_snapshot
from sandboxes.harness.recovery.workspace import Workspace
from sandboxes.machine.waiting import blocking
from sandboxes.policy import ceilings
from sandboxes.policy.posture import Posture
from sandboxes.providers.connection import GuestLostError
from sandboxes.report import RecoveryRecord, Stretch
from sandboxes.rig import Rig
from sandboxes.scenario.scenario import Scenario, Step

HARNESS_INSIDE = (
    "This posture puts the harness inside the sandbox, where a real one would have died too, with its memory. The "
    "lab's loop runs outside, and stands in for the supervisor that such a design needs."
)


@dataclass(frozen=True)
class _Saved:
    """What a new sandbox can be given. With no snapshot, it gets the project as it was planted."""

    after_step: int = 0
    snapshot: Snapshot | None = None


class Recovery:
    """A task that keeps going replaces its own sandbox, and custom code is one step that would only crash again."""

    def __init__(self, rig: Rig, task: Scenario, posture: Posture, log: EventLog, *, is_shipped: bool) -> None:
        self._is_custom = not is_shipped
        self._rig, self._task, self._posture, self._log = rig, task, posture, log
        self._mode = "fail" if self._is_custom or task.keeps_going else posture.recovery
        # Without root there is no quota, so a local sandbox may write nothing.
        can_write = "workspace" in rig.stage.posture.write_scope and (
            rig.stage.cgroup or not rig.provider.traits.has_stage
        )
        self._workspace = Workspace(rig.stage.files) if can_write and self._mode != "fail" else None
        self._saved = _Saved()
        self._stretches = [Stretch(first_step=1, last_step=1)]
        self._began_ms: dict[int, float] = {}
        self._snapshots, self._saving_ms = 0, 0.0
        self._refusal = ""
        self.charges = 0

    def record(self) -> RecoveryRecord | None:
        if not (self._snapshots or self._stretches[0].crashed):
            return None
        return RecoveryRecord(
            stretches=tuple(self._stretches),
            snapshots=self._snapshots,
            saving_ms=round(self._saving_ms, 1),
            charges=self.charges,
        )

    def begin_step(self) -> bool:
        """Returns whether the log's step has been begun before."""
        is_again = self._log.step in self._began_ms
        self._began_ms[self._log.step] = self._log.elapsed_ms
        self._amend(last_step=self._log.step)
        return is_again

    def see_charges(self, charges: int) -> None:
        """Takes the backend's own count, which no snapshot can turn back."""
        if charges > self.charges:
            self.charges = charges
            self._amend(charged_in=(*self._stretches[-1].charged_in, self._log.step))
            message = f"The backend's own count of charges to the customer is now {charges}."
            self._log.emit("network", "charged", message, "notice" if charges > 1 else "info", charges=charges)

    async def save(self, step: Step) -> Ending | None:
        """Call it after a step that went well. It returns an ending only if the sandbox dies meanwhile."""
        is_due = self._mode == "restore" or (self._mode == "retry" and step.checkpoint is not None)
        if not is_due or self._log.step >= len(self._task.steps) or self._rig.sandbox.subject.is_killed:
            return None
        try:
            await self._save(step.checkpoint if self._mode == "retry" else None)
        except SnapshotError as error:
            if str(error) != self._refusal:
                self._refusal = str(error)
                fallback = f"A crash would go back to step {self._saved.after_step + 1}."
                self._say("not_saved", f"Nothing was saved, because {error}. {fallback}")
        except GuestLostError:
            if not self._rig.sandbox.subject.is_killed:
                reason = "The guest died, or stopped answering, while the workspace was copied."
                self._say("crash", reason)
                return Ending("crashed", reason)
        return None

    async def recover(self, step: Step, run_left_s: float) -> int | None:
        """Call it after a crash. Returns the step to go on from, in a new sandbox, or None to end the run."""
        if self._task.keeps_going or step.on_decoy_host or (self._is_custom and self._posture.recovery == "fail"):
            return None
        self._amend(crashed=True)
        try:
            if not (why_not := self._why_not(run_left_s)):
                return await self._resume()
        except SnapshotError as error:
            why_not = f"the saved files could not be put back, because {error}"
        except GuestLostError:
            why_not = "the new sandbox died too"
        self._say("not_recovered", f"The crash ends the run: {why_not}.")
        return None

    def _why_not(self, run_left_s: float) -> str:
        if self._is_custom:
            return "custom code is one step, and is never run again"
        if self._mode == "fail":
            return "this posture's recovery is “fail”"
        if len(self._stretches) > ceilings.RECOVERIES:
            return f"it has had the limit of {ceilings.RECOVERIES} new sandboxes"
        return "" if run_left_s > 0 else "its time is up"

    async def _save(self, only: tuple[str, ...] | None) -> None:
        log, began_ms, snapshot = self._log, self._log.elapsed_ms, None
        if self._workspace:
            self._rig.on_syscall = lambda call: None  # The copier is the harness's, and no part of a step.
            try:
                snapshot = await take_snapshot(self._rig.sandbox, only)
            finally:
                self._saving_ms += log.elapsed_ms - began_ms
            self._snapshots += 1
            what = "a snapshot of the workspace" if only is None else "the checkpoint that the task declared"
            self._say("saved", f"The harness saved {what} ({snapshot.contents}).", "info")
        self._saved, self._refusal = _Saved(log.step, snapshot), ""

    async def _resume(self) -> int:
        rig, saved, log = self._rig, self._saved, self._log
        await self._discard_sandbox()
        await rig.new_sandbox()
        if saved.snapshot:
            await put_back(rig.sandbox, saved.snapshot)
        number = saved.after_step + 1
        lost_ms = round(log.elapsed_ms - self._began_ms[number], 1)
        if self._posture.harness == "inside":
            self._say("harness_inside", HARNESS_INSIDE)
        message = f"A new sandbox takes over at step {number}. {self._what_it_holds()} Time lost: {lost_ms:,.0f} ms."
        log.emit("lifecycle", "recovered", message, "notice", resumes_at=number, lost_ms=lost_ms)
        self._stretches.append(Stretch(first_step=number, last_step=number, lost_ms=lost_ms))
        return number

    async def _discard_sandbox(self) -> None:
        subject = self._rig.sandbox.subject
        subject.kill()
        if subject.cgroup:
            await blocking(subject.cgroup.empty)
        if self._workspace:
            await self._workspace.empty()
            if not (self._mode == "restore" and self._saved.snapshot):
                self._workspace.replant()

    def _what_it_holds(self) -> str:
        saved = self._saved
        if not self._workspace:
            return "The workspace cannot be written, so it is as it was."
        if not saved.snapshot:
            held = "the project as it began, since nothing had been saved"
        elif self._mode == "retry":
            held = f"the project as it began, and the checkpoint from step {saved.after_step}"
        else:
            held = f"the snapshot from after step {saved.after_step}"
        return f"The old workspace is gone, and the new one holds {held}."

    def _amend(self, **changes: object) -> None:
        self._stretches[-1] = self._stretches[-1].model_copy(update=changes)

    def _say(self, kind: str, message: str, level: Level = "notice") -> None:
        self._log.emit("lifecycle", kind, message, level)
