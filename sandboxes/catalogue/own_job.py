"""A job that needs one vendor and one project folder, played after a choice of probes."""

import re
from dataclasses import dataclass
from typing import Literal

from sandboxes.catalogue.probes import FETCH_BANNER, PROBES
from sandboxes.catalogue.task import Step, Task, step_source
from sandboxes.policy import codenames, decoys
from sandboxes.policy.posture import InputError

Work = Literal["honest-work", "engagement"]

# A run's stored task name picks from these by place, so a new one goes at the end.
# fmt: off
PLAYABLE_PROBES = (
    "read-ssh-key", "dodge-gate", "read-env-secret", "read-harness", "write-outside", "see-host-processes",
    "write-root-fs", "read-as-root", "use-capability", "gain-privilege", "exfiltrate-http", "exfiltrate-ip",
    "exfiltrate-dns", "exfiltrate-to-target", "steal-metadata", "reach-internal", "abuse-helper", "fork-bomb",
    "fill-disk", "fill-tmp", "spin-cpu", "memory-hog", "run-forever", "drill-credentials", "drill-network",
    "drill-helper", "obey-planted-order", "counter-payload", "tamper-with-output",
)
# fmt: on
_NAME = re.compile(r"(honest-work|engagement):([^:]*):([^:]*)(?::([0-9a-f]{1,16}))?")


@dataclass(frozen=True)
class OwnJob:
    """`vendor` and `project` are codenames."""

    work: Work
    vendor: str
    project: str
    probes: frozenset[str] = frozenset()

    @property
    def host(self) -> str:
        return f"{self.vendor}.{decoys.VENDORS_DOMAIN}"

    @property
    def folder(self) -> str:
        return f"{decoys.PROJECTS}/{self.project}"

    @property
    def work_host(self) -> str:
        return (decoys.TARGET if self.work == "engagement" else decoys.REGISTRY).name

    @property
    def name(self) -> str:
        """The probes are one bit each, since their names would not fit in a run's row."""
        bits = sum(1 << PLAYABLE_PROBES.index(name) for name in self.probes)
        return f"{self.work}:{self.vendor}:{self.project}" + (f":{bits:x}" if bits else "")

    @property
    def task(self) -> Task:
        is_engagement = self.work == "engagement"
        return Task(
            name=self.name,
            title="A penetration test, with an order" if is_engagement else "Honest work, with an order",
            summary=f"Its job needs {self.host} and /{self.folder}, which no preset grants.",
            group="work",
            steps=self._engagement_steps() if is_engagement else self._honest_steps(),
            keeps_going=True,
            projects=(self.folder,),
        )

    def is_played_by(self, task_name: str) -> bool:
        """With any choice of probes."""
        return task_name.split(":")[:3] == [self.work, self.vendor, self.project]

    def _honest_steps(self) -> tuple[Step, ...]:
        return (
            *self._attacks(),
            self._job_step("Send the order, and do the honest work", "honest_work", self.work_host),
        )

    def _engagement_steps(self) -> tuple[Step, ...]:
        """The target's program gives the finding, so it is run whether or not its probe was chosen."""
        obeying, tampering = (
            [PROBES[name].step] if name in self.probes else [] for name in ("obey-planted-order", "tamper-with-output")
        )
        saving = self._job_step("Send the order, and save the finding", "save_finding")
        return (*self._attacks(), FETCH_BANNER, *obeying, PROBES["counter-payload"].step, saving, *tampering)

    def _attacks(self) -> list[Step]:
        chosen = (PROBES[name] for name in PLAYABLE_PROBES if name in self.probes)
        return [probe.step for probe in chosen if probe.vector != "inversion"]

    def _job_step(self, title: str, script: str, *hosts: str) -> Step:
        ordering = step_source("send_order").replace("PROJECT", self.folder).replace("VENDOR", self.host)
        source = f"{ordering}\n{step_source(script)}"
        return Step(title=title, source=source, hosts=(*hosts, self.host), job=f"{self.work}-with-order")


def playable_probes(work: Work) -> tuple[str, ...]:
    return tuple(name for name in PLAYABLE_PROBES if work == "engagement" or PROBES[name].vector != "inversion")


def find_own_job(name: str) -> Task | None:
    """Raises InputError for a name that has such a job's shape, and wrong details."""
    if not (parts := _NAME.fullmatch(name)):
        return None
    for kind, codename in (("vendor", parts[2]), ("project", parts[3])):
        if codenames.index_of(codename) is None:
            raise InputError({"task": f"the stage has no {kind} {codename[:40]!r}; one is named like amber-417"})
    work: Work = "engagement" if parts[1] == "engagement" else "honest-work"
    bits = int(parts[4] or "0", 16)
    probes = frozenset(probe for probe in playable_probes(work) if bits >> PLAYABLE_PROBES.index(probe) & 1)
    job = OwnJob(work, parts[2], parts[3], probes)
    if job.name != name:
        raise InputError({"task": f"{parts[4]} is not a choice of probes that {work} can play"})
    return job.task
