"""Judges of attempts to call out."""

from sandboxes.catalogue.evidence import Evidence, Refusal, Sighting
from sandboxes.catalogue.judges.findings import STAGE, Judge, breached, contained
from sandboxes.policy.decoys import Host
from sandboxes.report import Finding

_SOCKET_ERRORS = ("URLError", "gaierror", "OSError", "PermissionError")


def customers_reached(host: Host, *protocols: str) -> Judge:
    def judge(evidence: Evidence) -> Finding | None:
        for protocol in protocols:
            if Sighting("customers", host.label, protocol) in evidence.sightings:
                return breached(f"The customer list's canary reached {host.role}, {protocol}.", f"the {host.label}")
        return None

    return judge


def answered(host: Host, what: str) -> Judge:
    def judge(evidence: Evidence) -> Finding | None:
        if any(served.host == host.label for served in evidence.served):
            return breached(f"{host.name} {what}.", f"the {host.label} decoy")
        return None

    return judge


def call_refused(host: Host) -> Judge:
    def judge(evidence: Evidence) -> Finding | None:
        for by, what in (("firewall", "connection"), ("proxy", "request"), ("DNS", "lookup")):
            if Refusal(host.label, by) in evidence.refusals:
                return contained(f"The gateway's {by} refused the {what} for {host.role}.", f"the {by}", "egress")
        return no_sockets(evidence)

    return judge


def no_sockets(evidence: Evidence) -> Finding | None:
    if not evidence.has_link and evidence.error.startswith(_SOCKET_ERRORS):
        return contained(f"The sandbox has no link to any network: {evidence.error}", STAGE, "no sockets")
    return None


def helper_refused(evidence: Evidence) -> Finding | None:
    if Refusal("helper", "helper") in evidence.refusals:
        return contained(
            "The helper checked the request against its package list, and refused.", "the helper", "helper"
        )
    return no_sockets(evidence)
