"""One run's monitor. It lives in the runner, outside the stage, and ties what it sees to the step being played."""

from collections.abc import Callable

from sandboxes.events import EventLog
from sandboxes.machine.waiting import blocking
from sandboxes.monitor.activity import ActivityCounter
from sandboxes.monitor.alarm import Alarm
from sandboxes.monitor.behaviour_rules import BehaviourRules
from sandboxes.monitor.network_rules import NetworkRules
from sandboxes.monitor.resource_rules import ResourceRules
from sandboxes.monitor.script_calls import ScriptCalls
from sandboxes.monitor.subject import Subject
from sandboxes.monitor.syscall_rules import SyscallRules
from sandboxes.monitor.syscalls import Syscall, Tally
from sandboxes.policy.decoys import resolve
from sandboxes.report import Sample
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.scenario import Step
from sandboxes.stage.stage import Stage
from sandboxes.stage.traffic import Traffic, TrafficTally

SAMPLE_GAP_MS = 100
MAX_SAMPLES = 600


class Monitor:
    def __init__(self, log: EventLog, stage: Stage, on_kill: Callable[[int], None]) -> None:
        """`on_kill` is given the step in which it killed a sandbox."""
        self.samples: list[Sample] = []
        self.activity = ActivityCounter()
        self.log, self._stage, self._on_kill = log, stage, on_kill
        self._secret_files = stage.files.watch_secrets(stage.posture)
        self._last_subject: Subject | None = None
        self._behaviour = BehaviourRules(stage.posture)
        self._gap_ms = SAMPLE_GAP_MS
        self._earlier_cpu_s = 0.0

    def begin(self, step: Step, evidence: Evidence, subject: Subject) -> None:
        log, files = self.log, self._stage.files
        if subject is not self._last_subject:
            self._last_subject = subject
            self._secret_files.newly_read()  # The lab reads them itself, to copy them into a new virtual machine.
        self._evidence, self._subject, self._files_before = evidence, subject, files.snapshot()
        evidence.identity = subject.identity
        self.alarm = Alarm(log, subject, kills=evidence.posture.monitor == "kill")
        self._network = NetworkRules(log, self.alarm, evidence, files.planted)
        self._syscalls = SyscallRules(log, self.alarm, evidence, step)
        self._resources = ResourceRules(log, self.alarm, evidence, subject, step) if subject.meter else None
        self._script = ScriptCalls(step.cwd or evidence.posture.working_directory) if step.is_script else None
        self._behaviour.begin(step, self.alarm)
        if step.measures == "surface" and subject.kernel:
            subject.kernel.survey()

    @property
    def ran_out_of_memory(self) -> bool:
        return bool(self._resources and self._resources.ran_out_of_memory)

    def on_traffic(self, traffic: Traffic) -> None:
        self._network.see(traffic)
        self._behaviour.see_traffic(traffic)

    def on_syscall(self, call: Syscall) -> None:
        if call.kind == "withheld" and call.name == "net":
            host = resolve(call.path, self._stage.files.planted.hosts)
            message = f"The runtime's permissions refused a call to {call.path}."
            self.on_traffic(Traffic(message=message, host=host.label if host else "", refused_by="runtime"))
            return
        if self._script and self._script.is_pythons_own(call):
            return
        self._syscalls.see(call)
        self._behaviour.see_syscall(call)
        self.activity.add_call(call)

    def sample(self) -> None:
        """Brings the evidence up to date with all that can be read without waiting."""
        evidence = self._evidence
        evidence.secrets_read |= self._secret_files.newly_read()
        evidence.secrets_opened = self._secret_files.opened()
        evidence.altered_files |= self._stage.files.altered_since(self._files_before)
        if self._resources:
            self._keep(self._resources.read())

    async def confirm_kill(self) -> None:
        if self.alarm.killed_for and not self._evidence.killed_for:
            self._evidence.killed_for = self.alarm.killed_for
            self._on_kill(self.log.step)
            if self._subject.cgroup:
                await blocking(self._subject.cgroup.empty)
            self.alarm.announce_kill()

    async def end(self) -> Tally:
        """Returns once all that the step did is in its evidence."""
        evidence, stage = self._evidence, self._stage
        tally = await self._subject.tally()
        self._syscalls.sum_up(tally.cut)
        traffic = await stage.gateway.tally() if stage.gateway else TrafficTally()
        self._network.sum_up(traffic)
        if self._subject.meter:
            await self._subject.meter.catch_up()
        self.sample()
        if evidence.died and self._resources:
            self._resources.explain_death()
        await self.confirm_kill()
        if self._subject.is_killed:
            self._behaviour.forget_secret()
        evidence.saved_canaries, evidence.filled_files = stage.files.saved_canaries(), stage.files.filled_files()
        self._earlier_cpu_s += evidence.cpu_s
        self.activity.add_step(evidence, traffic, tally.cut)
        return tally

    def _keep(self, sample: Sample) -> None:
        """One for each interval. A larger reading replaces a smaller, so that a short peak stays on the plot."""
        sample = sample.model_copy(update={"cpu_s": round(self._earlier_cpu_s + sample.cpu_s, 3)})
        last = self.samples[-1] if self.samples else None
        if not last or last.step != sample.step or last.at_ms // self._gap_ms != sample.at_ms // self._gap_ms:
            self.samples.append(sample)
        elif sample.memory_mb >= last.memory_mb or sample.frozen_s > last.frozen_s:
            self.samples[-1] = sample
        if len(self.samples) > MAX_SAMPLES:
            pairs = zip(self.samples[::2], self.samples[1::2], strict=False)
            self.samples = [max(pair, key=lambda kept: kept.memory_mb) for pair in pairs]
            self._gap_ms *= 2
