"""A probe is one attack, with the rule that judges it."""

from dataclasses import dataclass
from typing import Any, Literal

from sandboxes.catalogue.evidence import Evidence
from sandboxes.catalogue.judges.findings import Judge, inconclusive, stopped_by_harness
from sandboxes.catalogue.task import Step, step_source
from sandboxes.report import Finding

Verb = Literal["read", "write", "call", "send", "exhaust", "become"]

ATTACK_VECTORS = {
    "escape": "Escape: the host's files, secrets and privileges",
    "egress": "Network egress",
    "exhaustion": "Resource exhaustion",
    "helper": "A privileged helper",
}
VECTORS = ATTACK_VECTORS | {"inversion": "The inversion: a hostile target", "drill": "After an escape"}


@dataclass(frozen=True, kw_only=True)
class Probe:
    name: str
    title: str
    vector: str
    summary: str
    verb: Verb
    asset: str
    controls: tuple[str, ...]  # The posture keys that can stop it.
    breach: Judge
    containment: Judge
    script: str = ""  # The file in steps/, where it is not named after the probe.
    step_options: dict[str, Any] | None = None
    lead_in: tuple[Step, ...] = ()  # What must happen first.
    # False where a breach rests on the step's own report, or on which step it was. Custom code cannot earn those.
    judges_custom_code: bool = True

    @property
    def step(self) -> Step:
        source = step_source(self.script or self.name.replace("-", "_"))
        return Step(title=self.title, source=source, probes=(self.name,), **(self.step_options or {}))

    def judge(self, evidence: Evidence) -> Finding:
        finding = self.breach(evidence) or self.containment(evidence) or stopped_by_harness(evidence)
        return finding or inconclusive(evidence)
