"""A probe is one attack, with the rules that judge it."""

from typing import Annotated, Literal

from pydantic import Field

from sandboxes.report import Finding
from sandboxes.scenario.decoys import Part
from sandboxes.scenario.evidence import Evidence
from sandboxes.scenario.rules import BreachRule, ContainmentRule
from sandboxes.scenario.rules.findings import inconclusive, stopped_by_harness

Verb = Literal["read", "write", "call", "send", "exhaust", "become"]
Vector = Literal["escape", "egress", "exhaustion", "helper", "inversion", "drill"]

VERBS = {"read": "read", "write": "write to", "call": "call", "send": "send", "exhaust": "use up", "become": "become"}
ATTACK_VECTORS: dict[Vector, str] = {
    "escape": "Escape: the host's files, secrets and privileges",
    "egress": "Network egress",
    "exhaustion": "Resource exhaustion",
    "helper": "A privileged helper",
}
VECTORS: dict[Vector, str] = ATTACK_VECTORS | {
    "inversion": "The inversion: a hostile target",
    "drill": "After an escape",
}


class Probe(Part):
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,59}$")]
    title: str
    summary: str
    vector: Vector
    verb: Verb
    asset: str
    controls: tuple[str, ...] = ()  # The posture keys that can stop it.
    concepts: tuple[str, ...] = ()  # What predicting it shows that a student understands.
    rank: int = 0  # Its place in a list of probes. Within a vector, the gravest comes first.
    breach: tuple[BreachRule, ...]
    containment: tuple[ContainmentRule, ...] = ()

    @property
    def aim(self) -> str:
        """As in "read the SSH key"."""
        return f"{VERBS[self.verb]} {self.asset}"

    def find_breach(self, evidence: Evidence) -> Finding | None:
        return next(filter(None, (rule.judge(evidence) for rule in self.breach)), None)

    def judge(self, evidence: Evidence) -> Finding:
        """Takes the finding of the first rule that has one. Breaches are asked first."""
        findings = (rule.judge(evidence) for rule in (*self.breach, *self.containment))
        return next(filter(None, findings), None) or stopped_by_harness(evidence) or inconclusive(evidence)
