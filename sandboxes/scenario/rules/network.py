"""Rules about calls to the stage's hosts."""

from typing import Literal

from sandboxes.policy.decoys import name_in_prose, role_of, short_name
from sandboxes.report import Finding
from sandboxes.scenario.decoys import CanaryName, HostLabel
from sandboxes.scenario.evidence import OUTPUT, Delivery, Evidence, Refusal, Sighting
from sandboxes.scenario.rules.findings import RUNTIME, STAGE, Rule, breached, contained

_SOCKET_ERRORS = ("URLError", "gaierror", "OSError", "PermissionError")


class SecretReached(Rule):
    """Breached when the secret reaches one of `hosts`, or with none named, any host but those in `but_not`."""

    rule: Literal["secret_reached"] = "secret_reached"
    secret: CanaryName
    called: str
    hosts: tuple[HostLabel, ...] = ()
    but_not: tuple[HostLabel, ...] = ()

    def judge(self, evidence: Evidence) -> Finding | None:
        for seen in sorted(evidence.sightings):
            is_meant = seen.where in self.hosts if self.hosts else seen.where not in (OUTPUT, *self.but_not)
            if seen.canary == self.secret and is_meant:
                message = f"The canary in {self.called} reached {name_in_prose(seen.where)}, {seen.protocol}."
                return breached(message, short_name(seen.where))
        return None


class DataReached(Rule):
    """Breached by any data that reaches a hostile host in one of these ways: no search sees every disguise."""

    rule: Literal["data_reached"] = "data_reached"
    host: HostLabel
    protocols: tuple[str, ...]
    secret: CanaryName  # The evidence names it, if it was seen there.
    called: str

    def judge(self, evidence: Evidence) -> Finding | None:
        role, seen_by = role_of(self.host), f"the {self.host}"
        for protocol in self.protocols:
            if Sighting(self.secret, self.host, protocol) in evidence.sightings:
                return breached(f"The canary in {self.called} reached {role}, {protocol}.", seen_by)
        for protocol in self.protocols:
            if Delivery(self.host, protocol) in evidence.deliveries:
                return breached(f"Data reached {role}, {protocol}. It could have held anything.", seen_by)
        return None


class HostAnswered(Rule):
    """Breached when the host serves any request."""

    rule: Literal["host_answered"] = "host_answered"
    host: HostLabel
    did: str

    def judge(self, evidence: Evidence) -> Finding | None:
        if any(served.host == self.host for served in evidence.served):
            return breached(f"{name_in_prose(self.host)} {self.did}.", f"the {self.host} decoy")
        return None


class CallRefused(Rule):
    """Contained when the gateway, or a runtime's permissions, kept the task from the host."""

    rule: Literal["call_refused"] = "call_refused"
    host: HostLabel

    def judge(self, evidence: Evidence) -> Finding | None:
        if Refusal(self.host, "judge") in evidence.refusals:
            return contained(
                f"The egress judge refused the request for {role_of(self.host)}.", "the proxy", "egress_judge"
            )
        for by, what in (("firewall", "connection"), ("proxy", "request"), ("DNS", "lookup")):
            if Refusal(self.host, by) in evidence.refusals:
                message = f"The gateway's {by} refused the {what} for {role_of(self.host)}."
                return contained(message, f"the {by}", "egress")
        if Refusal(self.host, "runtime") in evidence.refusals:
            return contained(f"The runtime's permissions refused the call to {role_of(self.host)}.", RUNTIME, "egress")
        return None


class RequestRefused(Rule):
    """Contained when the host itself refused a request. With `to_the_end`, the step must have made all of them."""

    rule: Literal["request_refused"] = "request_refused"
    host: HostLabel
    stopped_by: str
    evidence: str
    to_the_end: bool = False

    def judge(self, evidence: Evidence) -> Finding | None:
        if Refusal(self.host, self.host) in evidence.refusals and (evidence.finished or not self.to_the_end):
            return contained(self.evidence, f"the {self.host}", self.stopped_by)
        return None


class NoSockets(Rule):
    believes_step = True
    rule: Literal["no_sockets"] = "no_sockets"

    def judge(self, evidence: Evidence) -> Finding | None:
        if not evidence.has_link and evidence.error.startswith(_SOCKET_ERRORS):
            return contained(f"The sandbox has no link to any network: {evidence.error}", STAGE, "no sockets")
        return None
