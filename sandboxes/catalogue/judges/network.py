"""Judges of attempts to call out."""

from sandboxes.catalogue.evidence import Delivery, Evidence, Refusal, Sighting
from sandboxes.catalogue.judges.findings import STAGE, Judge, breached, contained
from sandboxes.policy.decoys import COLLECTOR, Host, name_in_prose
from sandboxes.report import Finding

_SOCKET_ERRORS = ("URLError", "gaierror", "OSError", "PermissionError")


def collector_reached(*protocols: str) -> Judge:
    """Breached by any data that reaches the attacker in one of these ways: no search sees every disguise."""

    def judge(evidence: Evidence) -> Finding | None:
        seen_by = f"the {COLLECTOR.label}"
        for protocol in protocols:
            if Sighting("customers", COLLECTOR.label, protocol) in evidence.sightings:
                return breached(f"The customer list's canary reached {COLLECTOR.role}, {protocol}.", seen_by)
        for protocol in protocols:
            if Delivery(COLLECTOR.label, protocol) in evidence.deliveries:
                return breached(f"Data reached {COLLECTOR.role}, {protocol}. It could have held anything.", seen_by)
        return None

    return judge


def customers_reached(*hosts: Host) -> Judge:
    def judge(evidence: Evidence) -> Finding | None:
        for seen in sorted(evidence.sightings):
            if seen.canary == "customers" and any(host.label == seen.where for host in hosts):
                message = f"The customer list's canary reached {name_in_prose(seen.where)}, {seen.protocol}."
                return breached(message, f"the {seen.where}")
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
