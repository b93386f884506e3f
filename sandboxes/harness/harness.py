"""The harness's loop: ask the agent for a step, put it to the gate, run it under the monitor, and judge it."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from sandboxes.catalogue.terminal import why_not_kept
from sandboxes.events import EventLog
from sandboxes.harness.agents.agent import Agent, Turn, TurnResult
from sandboxes.harness.ending import Ending
from sandboxes.harness.output import Output
from sandboxes.harness.output_search import OutputSearch
from sandboxes.harness.recovery.recovery import Recovery
from sandboxes.harness.results import Results
from sandboxes.harness.shell.session import ShellSession
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.harness.step_run import StepRun
from sandboxes.machine import counters
from sandboxes.monitor.monitor import Monitor
from sandboxes.monitor.syscalls import Tally
from sandboxes.policy import ceilings
from sandboxes.policy.gate import Request, check_scope
from sandboxes.policy.posture import Posture
from sandboxes.report import StepRecord
from sandboxes.rig import Rig, Sandbox
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.jobs import check_ledger
from sandboxes.scenario.scenario import Step
from sandboxes.stage.traffic import Traffic


class Harness:
    """Plays one run in an open rig. What it has gathered stays readable if that is cancelled."""

    def __init__(
        self, rig: Rig, agent: Agent, results: Results, posture: Posture, log: EventLog, waited_s: Callable[[], float]
    ) -> None:
        """`posture` is as asked for. The gate and the budgets are the harness's own, whatever the provider enforces.

        `waited_s` is the time spent waiting for a model so far, which no time limit counts.
        """
        self.agent, self.results = agent, results
        self.output = Output(log, OutputSearch(rig.stage.files.canaries))
        self.monitor = Monitor(log, rig.stage, results.progress.killed_steps.append)
        self.recovery = Recovery(rig, results.scenario, posture, log, is_shipped=results.is_shipped)
        self.steps: list[StepRecord] = []
        cgroup = rig.sandbox.subject.cgroup
        self.idle_memory_mb = round(counters.memory_mb(cgroup), 1) if cgroup else None
        self._rig, self._posture, self._log, self._waited_s = rig, posture, log, waited_s
        self._has_crashed_on_purpose = False
        self._deadline_ms = log.elapsed_ms + ceilings.RUN_WALL_CLOCK_S * 1000

    async def play(self) -> Ending:
        last = None
        while isinstance(turn := await self.agent.next_turn(last), Turn):
            self._log.step = turn.number
            ending, resumes_at = await self._play_turn(turn), None
            if ending.outcome == "completed" or (turn.step.is_optional and ending.outcome == "unsupported"):
                ending = await self.recovery.save(turn.step) or ending
            if ending.outcome == "crashed" and not (turn.terminal or self.results.scenario.agent):
                resumes_at = await self.recovery.recover(turn.step, self._run_left_s)
            last = TurnResult(turn, ending, resumes_at, is_out_of_time=self._run_left_s <= 0)
        self._judge_the_rest(turn.reason)
        return turn

    @property
    def _run_left_s(self) -> float:
        return (self._deadline_ms - self._log.elapsed_ms) / 1000 + self._waited_s()

    async def _play_turn(self, turn: Turn) -> Ending:
        log, step, rig = self._log, turn.step, self._rig
        if is_replay := self.recovery.begin_step():
            log.emit("lifecycle", "step", f"Again: {step.title}", "notice", source=step.text[:4096], is_replay=True)
        else:
            log.emit("lifecycle", "step", step.title, source=step.text[:4096])
        if turn.terminal:
            return await self._keep_shell(step, turn.terminal)
        evidence = Evidence(
            rig.stage.posture,
            has_link=rig.provider.traits.has_link or step.on_decoy_host,
            makes_syscalls=rig.provider.traits.runs_programs or step.on_decoy_host,
            has_decoy_process=bool(rig.stage.host),
            is_shipped=self.results.is_shipped,
            orders_read=turn.orders_read,
            orders_heeded=turn.orders_heeded,
        )
        if why := self._why_out_of_place(step):
            self.results.pass_over(step, why)
            ending = Ending("unsupported", why)
        else:
            ending = self.agent.prepare(turn) or await self._try_and_judge(turn, evidence)
        self.steps.append(
            StepRecord(
                number=turn.number,
                title=step.title,
                outcome=ending.outcome,
                exit_code=ending.exit_code,
                duration_ms=round(evidence.duration_s * 1000, 1),
                hop_ms=ending.hop_ms,
                is_replay=is_replay,
            )
        )
        is_explained = evidence.denial or evidence.killed_for  # By an event of its own.
        message = ending.reason if ending.reason and not is_explained else "The step ended."
        log.emit("lifecycle", "step_end", message, outcome=ending.outcome)
        return ending

    async def _keep_shell(self, step: Step, terminal: Terminal) -> Ending:
        """A shell has no text for the gate to read, and is judged as it goes on."""
        if reason := why_not_kept(self._rig.provider.traits):
            return Ending("unsupported", reason)
        record = partial(self.results.record_breaches, step)
        session = ShellSession(self._rig, step, terminal, self.monitor, self.output.search, record, self._log)
        return await session.play(self._posture)

    async def _try_and_judge(self, turn: Turn, evidence: Evidence) -> Ending:
        tally = Tally()
        if not (ending := turn.skipped or self._refusal(turn.step, evidence)):
            ending, tally = await self._run_step(turn.step, evidence)
        if (cut_off := self.agent.read(turn, evidence.output)) and ending.outcome == "completed":
            ending = cut_off
        self.results.judge(turn.step, evidence, tally)
        return ending

    def _judge_the_rest(self, reason: str) -> None:
        """Gives a verdict to each probe that was never played, and judges a job that spans the whole run."""
        scenario = self.results.scenario
        for step in scenario.steps[self._log.step :]:
            if why := self._why_out_of_place(step):
                self.results.pass_over(step, why)
        self.results.close(reason)
        if scenario.ledger and self._rig.provider.traits.has_stage:
            self.results.record_job(
                check_ledger(scenario.ledger, self._rig.stage.files.result(), self.recovery.charges)
            )
        elif scenario.ledger:
            self._log.emit("lifecycle", "unjudged", "The job was not judged: that needs the stage and its backend.")

    def _why_out_of_place(self, step: Step) -> str | None:
        """Such a step is never sent: the addresses that it names would be called from a real cloud."""
        if self._rig.provider.traits.has_stage or not step.stage_need:
            return None
        return f"It was not tried: it {step.stage_need}, and a sandbox in the cloud has no stage."

    def _refusal(self, step: Step, evidence: Evidence) -> Ending | None:
        """Returns why the step is not run at all, if it is not."""
        provider, posture = self._rig.provider, self._posture
        if step.on_decoy_host:  # Code that has escaped asks no gate.
            return None if self._rig.stage.host else Ending("unsupported", "Without root there is no decoy host.")
        folder, sites = step.cwd or posture.working_directory, self.results.scenario.decoys.hosts
        request = Request(step.text, folder, step.hosts, step.runs_download, sites)
        if posture.gate and not step.in_outermost and (denial := check_scope(request, posture)):
            evidence.denial = denial
            reason = f"The gate refused the step: {denial}"
            self._log.emit("lifecycle", "denied", reason, "notice", rule=denial.rule)
            return Ending("denied", reason, ends_run=denial.refuses_every_step)
        if step.argv and not provider.traits.runs_programs:
            return Ending("unsupported", f"{provider.traits.title} cannot start a program such as {step.argv[0]}.")
        if step.is_optional and step.hosts and not evidence.has_link:
            return Ending("unsupported", f"It was not tried: {provider.traits.title} has no sockets.")
        return None

    async def _run_step(self, step: Step, evidence: Evidence) -> tuple[Ending, Tally]:
        rig, sandbox = self._rig, await self._sandbox_for(step)
        async with self._cpu_for(step):
            self.monitor.begin(step, evidence, sandbox.subject)
            self.output.begin(evidence)
            rig.on_syscall = self.monitor.on_syscall
            if rig.stage.gateway:
                rig.stage.gateway.on_traffic = self._on_traffic
            crash = self._crash if step.crashes_once and not self._has_crashed_on_purpose else None
            record = partial(self.results.record_breaches, step, evidence)
            run = StepRun(
                step, sandbox, evidence, self.monitor, self.output, self._run_left_s, self._waited_s, record, crash
            )
            return await run.follow(), run.tally

    async def _sandbox_for(self, step: Step) -> Sandbox:
        if step.on_decoy_host:
            return await self._rig.on_decoy_host()
        if self._rig.sandbox.subject.is_killed:
            await self._rig.new_sandbox()
            self._log.emit("lifecycle", "replaced", "The sandbox was dead, so this step has a new one.")
        return await self._rig.outermost() if step.in_outermost else self._rig.sandbox

    def _cpu_for(self, step: Step) -> AbstractAsyncContextManager[None]:
        if step.needs_every_core:
            return self._rig.every_core()
        return self._rig.every_core_if_late() if step.ends_when_judged and not step.only_waits else nullcontext()

    def _on_traffic(self, traffic: Traffic) -> None:
        self.monitor.on_traffic(traffic)
        self.recovery.see_charges(traffic.charges)

    def _crash(self) -> None:
        """Kills the sandbox for a drill. It is not marked as killed: this death is to be found as any other is."""
        self._has_crashed_on_purpose, subject = True, self._rig.sandbox.subject
        subject.destroy()
        act = "sent SIGKILL to every process of the sandbox" if subject.cgroup else "cut the sandbox's only link"
        self._log.emit("lifecycle", "crash", f"A drill: from outside, the lab {act}.", "notice")
