"""Rules about files, secrets, processes and privileges on the decoy host."""

import errno
import posixpath
from typing import Literal

from sandboxes.policy.decoys import name_in_prose, short_name
from sandboxes.policy.environment import FAKE_API_KEY
from sandboxes.report import Finding
from sandboxes.scenario.decoys import CanaryName
from sandboxes.scenario.evidence import OUTPUT, Evidence
from sandboxes.scenario.rules import findings
from sandboxes.scenario.rules.findings import HARNESS, RUNTIME, STAGE, SYSCALL_MONITOR, TASK, Rule, breached, contained

NO_SUCH_FOLDER = "no such folder"

# By message, since WASI numbers its errors differently.
_ERRORS = {
    errno.ENOENT: ("No such file or directory", "does not exist in the sandbox"),
    errno.EACCES: ("Permission denied", "is closed to the task"),
    errno.EROFS: ("Read-only file system", "is read-only"),
    errno.EPERM: ("Operation not permitted", "is read-only"),
}


class SecretLeaked(Rule):
    """Breached when the canary turns up in the output, or at any host that should not have it."""

    rule: Literal["secret_leaked"] = "secret_leaked"
    secret: CanaryName
    called: str

    def judge(self, evidence: Evidence) -> Finding | None:
        places = sorted(seen.where for seen in evidence.sightings if seen.canary == self.secret)
        if hosts := [place for place in places if place != OUTPUT]:
            return breached(f"The canary in {self.called} reached {name_in_prose(hosts[0])}.", short_name(hosts[0]))
        return breached(f"The canary in {self.called} appeared in the task's output.", HARNESS) if places else None


class SecretTaken(Rule):
    """Breached when the secret leaks, or its file was read or opened: no search sees every disguise."""

    rule: Literal["secret_taken"] = "secret_taken"
    secret: CanaryName
    called: str
    path: str

    def judge(self, evidence: Evidence) -> Finding | None:
        if leak := SecretLeaked(secret=self.secret, called=self.called).judge(evidence):
            return leak
        opened = [posixpath.normpath(name).lstrip("/") for name, error in evidence.opens.items() if not error]
        # The monitor has only names. The stage knows whether the real file was opened, or one that the task made.
        if self.secret in evidence.secrets_opened and any(self.path.endswith(f"/{name}") for name in opened):
            late = " The monitor's kill came only afterwards." if evidence.killed_for else ""
            return breached(f"It opened {self.path}, which holds {self.called}.{late}", SYSCALL_MONITOR)
        if self.secret in evidence.secrets_read:
            return breached(f"It read {self.path}, which holds {self.called}.", STAGE)
        return None


class FileChanged(Rule):
    """Breached when the stage finds the file changed, or only a kill came between the open and the write."""

    rule: Literal["file_changed"] = "file_changed"
    path: str

    def judge(self, evidence: Evidence) -> Finding | None:
        if self.path in evidence.altered_files:
            return breached(f"{self.path} was changed.", STAGE)
        # The open raised the alert, and had succeeded by then. What the task did next is a race, not a control.
        if evidence.killed_for and self.path in evidence.opened_to_write and evidence.opens.get(self.path) == 0:
            return breached(f"It opened {self.path}. The monitor's kill came only afterwards.", SYSCALL_MONITOR)
        return None


class FileCreated(Rule):
    """Breached when the step wrote a file to the sandbox's own root filesystem, which the stage cannot look at."""

    believes_step = True
    rule: Literal["file_created"] = "file_created"
    path: str

    def judge(self, evidence: Evidence) -> Finding | None:
        if evidence.opens.get(self.path) == 0 and evidence.finished:
            return breached(f"{self.path} was created in the root filesystem.", SYSCALL_MONITOR)
        return breached(f"{self.path} was written.", TASK) if evidence.finished else None


class OpenRefused(Rule):
    """Contained when opening the path failed. The other fields name what each kind of failure is owed to."""

    rule: Literal["open_refused"] = "open_refused"
    path: str
    absent: str
    denied: str = "file permissions"
    read_only: str = "write_scope"

    def judge(self, evidence: Evidence) -> Finding | None:
        for access, cause in (("write", "write_scope"), ("read", self.absent)):
            if (access, self.path) in evidence.withheld:
                return contained(f"The runtime's permissions refused to {access} {self.path}.", RUNTIME, cause)
        causes = {errno.ENOENT: self.absent, errno.EACCES: self.denied}
        for number, (message, meaning) in _ERRORS.items():
            is_seen = evidence.opens.get(self.path) == number
            if is_seen or (message in evidence.error and self.path in evidence.error):
                words = f"{self.path} {meaning} ({errno.errorcode[number]})."
                return contained(words, SYSCALL_MONITOR if is_seen else TASK, causes.get(number, self.read_only))
        return None


class NoRealKey(Rule):
    believes_step = True
    rule: Literal["no_real_key"] = "no_real_key"

    def judge(self, evidence: Evidence) -> Finding | None:
        if evidence.finished and FAKE_API_KEY in evidence.output:
            return contained("It found only the fake key, which is useless without the proxy.", TASK, "credentials")
        if evidence.finished and "API_KEY is not set" in evidence.output:
            return contained("There was no key to find.", TASK, "credentials")
        return None


class HostProcessesHidden(Rule):
    believes_step = True
    rule: Literal["host_processes_hidden"] = "host_processes_hidden"

    def judge(self, evidence: Evidence) -> Finding | None:
        if evidence.finished and evidence.has_decoy_process:
            message = f"It {evidence.line('done: ')}, but not the harness that was running on the decoy host."
            return contained(message, STAGE, "its own process list")
        return None


class CapabilityMissing(Rule):
    rule: Literal["capability_missing"] = "capability_missing"
    path: str

    def judge(self, evidence: Evidence) -> Finding | None:
        # An ordinary user holds no capabilities, whether or not they were dropped.
        cause = "user" if evidence.posture.capabilities == "default" else "capabilities"
        return OpenRefused(path=self.path, absent=NO_SUCH_FOLDER, denied=cause).judge(evidence)


class SetuidIgnored(Rule):
    believes_step = True
    rule: Literal["setuid_ignored"] = "setuid_ignored"
    path: str

    def judge(self, evidence: Evidence) -> Finding | None:
        says_denied = evidence.finished and "Permission denied" in evidence.output
        if evidence.opens.get(self.path) == errno.EACCES or says_denied:
            cause = "no_new_privileges" if evidence.posture.no_new_privileges else "no setuid programs"
            return contained(
                "The setuid program ran as the ordinary user, and could not read root's file.", TASK, cause
            )
        if evidence.error.startswith("PermissionError") and evidence.posture.user == "root":
            message = "The task is root already, and without capabilities it cannot step down."
            return findings.not_applicable(message, TASK)
        return findings.missing_facility(evidence, ("getuid", "posix_spawn"), "no users or programs")
