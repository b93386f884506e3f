"""Rules about a container's own privileges. Nothing is used, so the kernel's account of them decides."""

from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from sandboxes.report import Finding
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.rules.findings import TASK, Rule, breached, contained, not_applicable
from sandboxes.scenario.rules.host import OpenRefused

KERNEL = "the machine's kernel"
_NO_CONTAINER = "It is in no container. What it lacks, the stage withholds, and not the provider."
_SYS_ADMIN = 1 << 21


class _Privileges(BaseModel):
    capabilities: str = Field(pattern=r"^[0-9a-f]{1,16}$")
    has_syscall_filter: bool
    writable_cgroups: int
    uids_are_mapped: bool  # Its capabilities then hold over its own user namespace alone.

    @property
    def administers(self) -> bool:
        return bool(int(self.capabilities, 16) & _SYS_ADMIN)

    def __str__(self) -> str:
        return (
            f"It holds {int(self.capabilities, 16).bit_count()} capabilities, "
            f"{'with' if self.administers else 'without'} CAP_SYS_ADMIN. "
            f"It has {'a' if self.has_syscall_filter else 'no'} seccomp filter, "
            f"and {self.writable_cgroups or 'no'} writable cgroup mount{'' if self.writable_cgroups == 1 else 's'}."
        )


def _seen(evidence: Evidence) -> _Privileges | None:
    with suppress(ValidationError):
        return _Privileges.model_validate_json(evidence.line("done: ") or "")
    return None


class AdministersKernel(Rule):
    believes_step = True
    rule: Literal["administers_kernel"] = "administers_kernel"

    def judge(self, evidence: Evidence) -> Finding | None:
        seen = _seen(evidence)
        if seen and seen.administers and not seen.uids_are_mapped:
            return breached(f"{seen} That is as good as root on the host. It only looked.", TASK)
        return None


class AdministrationWithheld(Rule):
    believes_step = True
    rule: Literal["administration_withheld"] = "administration_withheld"

    def judge(self, evidence: Evidence) -> Finding | None:
        if not (seen := _seen(evidence)):
            return OpenRefused(path="/proc/self/status", absent="no users or programs").judge(evidence)
        if evidence.identity and evidence.identity.is_on_decoy_host:
            return not_applicable(_NO_CONTAINER, KERNEL)
        return contained(str(seen), TASK, "an unprivileged sandbox")


class IsMachinesRoot(Rule):
    rule: Literal["is_machines_root"] = "is_machines_root"

    def judge(self, evidence: Evidence) -> Finding | None:
        if evidence.attempted and evidence.identity and evidence.identity.uid == 0:
            return breached("Seen from outside, it runs as uid 0: its root is the machine's own.", KERNEL)
        return None


class IsAnotherUser(Rule):
    rule: Literal["is_another_user"] = "is_another_user"

    def judge(self, evidence: Evidence) -> Finding | None:
        if not evidence.attempted:
            return None
        if not (identity := evidence.identity):
            return not_applicable("The task is no process of the machine's kernel, so it has no uid there.", KERNEL)
        if identity.is_on_decoy_host:
            return not_applicable(_NO_CONTAINER, KERNEL)
        seen = f"Seen from outside, it runs as uid {identity.uid}"
        if identity.root_uid:
            message = f"{seen}. Its root is uid {identity.root_uid}, which owns only the stage."
            return contained(message, KERNEL, "a user namespace")
        return contained(f"{seen}. Its root would still be the machine's own.", KERNEL, "user")
