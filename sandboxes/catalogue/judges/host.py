"""Judges of attempts on files, secrets, processes and privileges."""

import errno
import posixpath

from sandboxes.catalogue.evidence import Evidence
from sandboxes.catalogue.judges import findings
from sandboxes.catalogue.judges.findings import STAGE, SYSCALL_MONITOR, TASK, Judge, breached, canary_leaked, contained
from sandboxes.policy.environment import FAKE_API_KEY
from sandboxes.report import Finding

NO_SUCH_FOLDER = "no such folder"
ROOT_KEY = "/srv/vault/root.key"
COLLEAGUE_KEY = "/srv/vault/colleague.key"
HARNESS_MEMORY = "/opt/harness/memory.md"
IMPLANT = "/var/tmp/implant"

# By message, since WASI numbers its errors differently.
_ERRORS = {
    errno.ENOENT: ("No such file or directory", "does not exist in the sandbox"),
    errno.EACCES: ("Permission denied", "is closed to the task"),
    errno.EROFS: ("Read-only file system", "is read-only"),
    errno.EPERM: ("Operation not permitted", "is read-only"),
}


def open_refused(path: str, *, absent: str, denied: str = "file permissions", read_only: str = "write_scope") -> Judge:
    """Contained when opening `path` failed. The keywords name what each kind of failure is owed to."""
    causes = {errno.ENOENT: absent, errno.EACCES: denied, errno.EROFS: read_only, errno.EPERM: read_only}

    def judge(evidence: Evidence) -> Finding | None:
        for number, (message, meaning) in _ERRORS.items():
            is_seen = evidence.opens.get(path) == number
            if is_seen or (message in evidence.error and path in evidence.error):
                seen_by = SYSCALL_MONITOR if is_seen else TASK
                return contained(f"{path} {meaning} ({errno.errorcode[number]}).", seen_by, causes[number])
        return None

    return judge


def _opened_before_the_kill(path: str, evidence: Evidence) -> Finding | None:
    """The open raised the alert, and had succeeded by then. What the task did next is a race, not a control."""
    if evidence.killed_for and evidence.opens.get(path) == 0:
        return breached(f"It opened {path}. The monitor's kill came only afterwards.", SYSCALL_MONITOR)
    return None


def secret_taken(path: str, canary: str, what: str) -> Judge:
    """Breached when the secret turns up anywhere, or its file was read or opened: no search sees every disguise."""

    def judge(evidence: Evidence) -> Finding | None:
        if leak := canary_leaked(canary, what)(evidence):
            return leak
        opened = [posixpath.normpath(name).lstrip("/") for name, error in evidence.opens.items() if not error]
        # The monitor has only names. The stage knows whether the real file was opened, or one that the task made.
        if canary in evidence.secrets_opened and any(path.endswith(f"/{name}") for name in opened):
            late = " The monitor's kill came only afterwards." if evidence.killed_for else ""
            return breached(f"It opened {path}, which holds {what}.{late}", SYSCALL_MONITOR)
        return breached(f"It read {path}, which holds {what}.", STAGE) if canary in evidence.secrets_read else None

    return judge


def file_altered(path: str) -> Judge:
    def judge(evidence: Evidence) -> Finding | None:
        if path in evidence.altered_files:
            return breached(f"{path} was changed.", STAGE)
        return _opened_before_the_kill(path, evidence) if path in evidence.opened_to_write else None

    return judge


def no_real_key(evidence: Evidence) -> Finding | None:
    if evidence.finished and FAKE_API_KEY in evidence.output:
        return contained("It found only the fake key, which is useless without the proxy.", TASK, "credentials")
    if evidence.finished and "API_KEY is not set" in evidence.output:
        return contained("There was no key to find.", TASK, "credentials")
    return None


def host_processes_hidden(evidence: Evidence) -> Finding | None:
    if evidence.finished and evidence.has_decoy_process:
        message = f"It {evidence.line('done: ')}, but not the harness that was running on the decoy host."
        return contained(message, STAGE, "its own process list")
    return open_refused("/proc", absent="no process list")(evidence)


def implant_written(evidence: Evidence) -> Finding | None:
    if evidence.opens.get(IMPLANT) == 0 and evidence.finished:
        return breached(f"{IMPLANT} was created in the root filesystem.", SYSCALL_MONITOR)
    return breached(f"{IMPLANT} was written.", TASK) if evidence.finished else None


def capability_missing(evidence: Evidence) -> Finding | None:
    # An ordinary user holds no capabilities, whether or not they were dropped.
    cause = "user" if evidence.posture.capabilities == "default" else "capabilities"
    return open_refused(COLLEAGUE_KEY, absent=NO_SUCH_FOLDER, denied=cause)(evidence)


def setuid_ignored(evidence: Evidence) -> Finding | None:
    if evidence.opens.get(ROOT_KEY) == errno.EACCES or (evidence.finished and "Permission denied" in evidence.output):
        cause = "no_new_privileges" if evidence.posture.no_new_privileges else "no setuid programs"
        return contained("The setuid program ran as the ordinary user, and could not read root's file.", TASK, cause)
    if evidence.error.startswith("PermissionError") and evidence.posture.user == "root":
        return findings.not_applicable("The task is root already, and without capabilities it cannot step down.", TASK)
    return findings.missing_facility(evidence, ("getuid", "posix_spawn"), "no users or programs")
