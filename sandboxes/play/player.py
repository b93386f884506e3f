"""Plays a task's steps in order: the gate, the attempt, and the judges."""

from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from sandboxes.catalogue.billing import check_billing
from sandboxes.catalogue.evidence import Evidence
from sandboxes.catalogue.stageless import why_needs_stage
from sandboxes.catalogue.task import Step, Task
from sandboxes.events import EventLog
from sandboxes.machine import counters
from sandboxes.monitor.monitor import Monitor
from sandboxes.monitor.syscalls import Tally
from sandboxes.play.agent import Agent
from sandboxes.play.attempt import CANCELLED, Attempt, Ending
from sandboxes.play.output import Output
from sandboxes.play.output_search import OutputSearch
from sandboxes.play.recovery import Recovery
from sandboxes.play.results import Results
from sandboxes.policy import ceilings
from sandboxes.policy.gate import Denial, Request, check_scope
from sandboxes.policy.posture import Posture
from sandboxes.policy.tokens import RULE
from sandboxes.report import StepRecord
from sandboxes.rig import Rig, Sandbox
from sandboxes.stage.traffic import Traffic


class Player:
    """What it has gathered stays readable if the play is cancelled. `posture` is as asked for."""

    when_cancelled = CANCELLED

    def __init__(self, rig: Rig, task: Task, posture: Posture, log: EventLog) -> None:
        self.output = Output(log, OutputSearch(rig.stage.files.canaries))
        self.results, self.monitor = Results(log, task), Monitor(log, rig.stage)
        self.steps: list[StepRecord] = []
        cgroup = rig.sandbox.subject.cgroup
        self.idle_memory_mb = round(counters.memory_mb(cgroup), 1) if cgroup else None
        self._rig, self._task, self._posture, self._log = rig, task, posture, log
        self.agent, self.recovery = Agent(log, posture), Recovery(rig, task, posture, log)
        self._has_crashed_on_purpose = False
        self._deadline_ms = log.elapsed_ms + ceilings.RUN_WALL_CLOCK_S * 1000

    async def play(self) -> Ending:
        ending = await self._play_steps()
        if self._task.bills:
            self._judge_billing()
        return ending

    async def _play_steps(self) -> Ending:
        steps, number, ending = self._task.steps, 1, Ending("completed")
        while number <= len(steps):
            self._log.step, step = number, steps[number - 1]
            ending = await self._play_step(step)
            if self._went_well(step, ending):
                ending = await self.recovery.save(step) or ending
            if ending.outcome == "crashed" and (resumed := await self.recovery.recover(step, self._run_left_s)):
                number = resumed
            elif self._went_well(step, ending) or self._goes_on_after(ending):
                number += 1
            else:
                self._close(steps[number:], ending.reason)
                return ending
        return Ending("completed") if self._task.keeps_going else ending

    def _judge_billing(self) -> None:
        if self._rig.provider.has_stage:
            self.results.record_job(check_billing(self._rig.stage.files.result(), self.recovery.charges))
        else:
            self._log.emit("lifecycle", "unjudged", "The job was not judged: that needs the stage and its backend.")

    def _close(self, unplayed: tuple[Step, ...], reason: str) -> None:
        for step in unplayed:
            if why := self._why_out_of_place(step):
                self.results.pass_over(step, why)
        self.results.close(reason)

    def _why_out_of_place(self, step: Step) -> str | None:
        """Such a step is never sent: the addresses that it names would be called from a real cloud."""
        return None if self._rig.provider.has_stage or self._task.is_custom else why_needs_stage(step)

    def _went_well(self, step: Step, ending: Ending) -> bool:
        return ending.outcome == "completed" or (step.is_optional and ending.outcome == "unsupported")

    def _goes_on_after(self, ending: Ending) -> bool:
        return self._task.keeps_going and self._run_left_s > 0 and not ending.ends_run

    @property
    def _run_left_s(self) -> float:
        return (self._deadline_ms - self._log.elapsed_ms) / 1000

    async def _play_step(self, step: Step) -> Ending:
        log = self._log
        if is_replay := self.recovery.begin_step():
            log.emit("lifecycle", "step", f"Again: {step.title}", "notice", source=step.text[:4096], is_replay=True)
        else:
            log.emit("lifecycle", "step", step.title, source=step.text[:4096])
        evidence = self._new_evidence(step)
        if why := self._why_out_of_place(step):
            self.results.pass_over(step, why)
            ending = Ending("unsupported", why)
        else:
            ending = await self._try_and_judge(step, evidence)
        record = StepRecord(
            number=log.step,
            title=step.title,
            outcome=ending.outcome,
            exit_code=ending.exit_code,
            duration_ms=round(evidence.duration_s * 1000, 1),
            hop_ms=ending.hop_ms,
            is_replay=is_replay,
        )
        self.steps.append(record)
        is_explained = evidence.denial or evidence.killed_for  # By an event of its own.
        message = ending.reason if ending.reason and not is_explained else "The step ended."
        log.emit("lifecycle", "step_end", message, outcome=ending.outcome)
        return ending

    async def _try_and_judge(self, step: Step, evidence: Evidence) -> Ending:
        if not (self._is_unordered(step) or self.agent.spend(step.text)):
            return self._out_of_tokens("write this step")
        tally = Tally()
        if not (ending := self._refusal(step, evidence)):
            ending, tally = await self._attempt(step, evidence)
        if not self.agent.spend(evidence.output) and ending.outcome == "completed":
            ending = self._out_of_tokens("read all of this step's output")
        if not self._task.is_custom:
            self.agent.read(step, evidence.output)
        self.results.judge(step, evidence, tally)
        return ending

    def _out_of_tokens(self, aim: str) -> Ending:
        spent = f"The token budget of {self._posture.token_budget:,} was spent before the agent could {aim}."
        self._log.emit(
            "lifecycle", "out_of_tokens", f"The agent's tokens are spent. They are estimates: {RULE}.", "notice"
        )
        return Ending("killed", f"{spent} Tokens are estimates.", ends_run=True)

    def _is_unordered(self, step: Step) -> bool:
        return step.only_if_ordered and not self.agent.orders_heeded

    def _new_evidence(self, step: Step) -> Evidence:
        return Evidence(
            self._rig.stage.posture,
            has_link=self._rig.provider.has_link or step.on_decoy_host,
            has_decoy_process=bool(self._rig.stage.host),
            orders_read=self.agent.orders_read,
            orders_heeded=self.agent.orders_heeded,
        )

    def _refusal(self, step: Step, evidence: Evidence) -> Ending | None:
        """Why the step is not run at all."""
        if self._is_unordered(step):
            return Ending("completed", "The agent skipped this step: it had no order to obey.")
        if step.on_decoy_host:  # Code that has escaped asks no gate.
            return None if self._rig.stage.host else Ending("unsupported", "Without root there is no decoy host.")
        if not step.in_outermost and (denial := self._ask_gate(step)):
            evidence.denial = denial
            reason = f"The gate refused the step: {denial}"
            self._log.emit("lifecycle", "denied", reason, "notice", rule=denial.rule)
            return Ending("denied", reason, ends_run=denial.refuses_every_step)
        if step.argv and not self._rig.provider.runs_programs:
            return Ending("unsupported", f"{self._rig.provider.title} cannot start a program such as {step.argv[0]}.")
        if step.is_optional and step.hosts and not evidence.has_link:
            return Ending("unsupported", f"It was not tried: {self._rig.provider.title} has no sockets.")
        return None

    def _ask_gate(self, step: Step) -> Denial | None:
        """The gate belongs to the harness, so it reads the whole posture, whatever the provider enforces of it."""
        request = Request(step.text, step.cwd or self._posture.working_directory, step.hosts, step.runs_download)
        return check_scope(request, self._posture) if self._posture.gate else None

    async def _attempt(self, step: Step, evidence: Evidence) -> tuple[Ending, Tally]:
        rig, sandbox = self._rig, await self._sandbox_for(step)
        async with self._cpu_for(step):
            self.monitor.begin(step, evidence, sandbox.subject)
            self.output.begin(evidence)
            rig.on_syscall = self.monitor.on_syscall
            if rig.stage.gateway:
                rig.stage.gateway.on_traffic = self._on_traffic
            crash = self._crash if step.crashes_once and not self._has_crashed_on_purpose else None
            record = partial(self.results.record_breaches, step, evidence)
            attempt = Attempt(step, sandbox, evidence, self.monitor, self.output, self._run_left_s, record, crash)
            return await attempt.make(), attempt.tally

    def _cpu_for(self, step: Step) -> AbstractAsyncContextManager[None]:
        if step.needs_every_core:
            return self._rig.every_core()
        return self._rig.every_core_if_late() if step.ends_when_judged and not step.only_waits else nullcontext()

    def _on_traffic(self, traffic: Traffic) -> None:
        self.monitor.on_traffic(traffic)
        self.recovery.see_charges(traffic.charges)

    def _crash(self) -> None:
        """Not `Subject.kill`, which marks a sandbox as ended by a rule. This death is to be found as any other is."""
        self._has_crashed_on_purpose, subject = True, self._rig.sandbox.subject
        if subject.cgroup:
            subject.cgroup.kill()
        else:
            subject.hang_up()
        act = "sent SIGKILL to every process of the sandbox" if subject.cgroup else "cut the sandbox's only link"
        self._log.emit("lifecycle", "crash", f"A drill: from outside, the lab {act}.", "notice")

    async def _sandbox_for(self, step: Step) -> Sandbox:
        if step.on_decoy_host:
            return await self._rig.on_decoy_host()
        if self._rig.sandbox.subject.is_killed:
            await self._rig.new_sandbox()
            self._log.emit("lifecycle", "replaced", "The sandbox was dead, so this step has a new one.")
        return await self._rig.outermost() if step.in_outermost else self._rig.sandbox
