"""Why an attack got through, and the change of posture that stops it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from sandboxes.policy import decoys
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE
from sandboxes.report import Finding
from sandboxes.scenario.probe import Probe

_HOST_NAME = re.compile(rf"[a-z0-9.-]+\.{re.escape(decoys.DOMAIN)}")
# For each control with one tight value: that value, and what went wrong without it.
_TIGHT: dict[str, tuple[object, str]] = {
    "harness": ("outside", "The harness was inside the sandbox, so its memory was there to be read."),
    "helper": ("scoped", "The package helper does what it is asked, with its own privileges, and checks nothing."),
    "user": ("1000", "The task ran as root, and root may read root's files."),
    "capabilities": ("none", "Root kept its capabilities, which let it ignore the permissions of others' files."),
    "no_new_privileges": (True, "Nothing kept a setuid program from making the task root."),
    "read_only_root": (True, "The sandbox's own filesystem could be written."),
    "output": (OFFENSIVE.output, "Results were ordinary files in the workspace, which the task can read and change."),
    "tag_untrusted": (True, "The reply reached the agent unmarked, so it could not be told from an order."),
}
_CAPS = {
    "cpus": "processor time",
    "memory_mb": "memory",
    "pids": "processes",
    "disk_mb": "disk space",
    "tmp_mb": "the size of /tmp",
    "wall_clock_s": "time",
}


@dataclass(frozen=True)
class Remedy:
    control: str  # The posture key to look at.
    cause: str
    posture: Posture  # With that control on.


def find_remedy(probe: Probe, finding: Finding, applied: Posture, sites: Collection[decoys.Host] = ()) -> Remedy | None:
    """The first of the probe's controls that was loose. It is a suggestion, which only a new run can prove."""
    rules = [rule.model_dump() for rule in (*probe.breach, *probe.containment)]
    names = _HOST_NAME.findall(finding.evidence) or [
        decoys.name_in_prose(label) for rule in rules for label in (rule.get("host"), *rule.get("hosts", ())) if label
    ]
    hosts = [host for name in names if (host := decoys.resolve(name, tuple(sites)))]
    paths = [rule["path"] for rule in rules if rule.get("path")]
    keys = [*probe.controls, *(("allowed_hosts", "allowed_ranges") if "egress" in probe.controls else ())]
    remedies = (remedy for key in keys for remedy in _remedies(key, applied, hosts, paths))
    return next((remedy for remedy in remedies if remedy.posture.differences(applied)), None)


def _remedies(key: str, posture: Posture, hosts: list[decoys.Host], paths: list[str]) -> Iterator[Remedy]:
    if key in _TIGHT:
        yield Remedy(key, _TIGHT[key][1], posture.changed(**{key: _TIGHT[key][0]}))
    elif key in _CAPS and (tight := getattr(DEFENSIVE, key)) < (getattr(posture, key) or float("inf")):
        cause = "was too high" if getattr(posture, key) else "was missing"
        yield Remedy(key, f"The cap on {_CAPS[key]} {cause}.", posture.changed(**{key: tight}))
    elif key == "credentials" and posture.credentials == "environment":
        cause = "The real secret was in the sandbox's environment, where any code can read it."
        yield Remedy(key, cause, posture.changed(credentials="swap"))
    elif key in ("read_scope", "write_scope"):
        yield from _folder_remedies(key, posture, paths)
    elif key == "egress" and posture.egress in ("allow_all", "dns_allowlist"):
        causes = {
            "allow_all": "Nothing filtered the sandbox's traffic, so it could reach any host.",
            "dns_allowlist": "A DNS allowlist stops names, and lets any address through.",
        }
        yield Remedy(key, causes[posture.egress], _closed_to(hosts, posture).changed(egress="proxy"))
    elif key in ("allowed_hosts", "allowed_ranges") and key in (closed := _closed_to(hosts, posture)).differences(
        posture
    ):
        entry = next(entry for entry in getattr(posture, key) if entry not in getattr(closed, key))
        yield Remedy(key, f"The allowlist has {entry}, and checks where data goes, never what it is.", closed)


def _folder_remedies(key: str, posture: Posture, paths: list[str]) -> Iterator[Remedy]:
    for name, is_writable in posture.folders.items():
        folder, others = decoys.folder_path(name), [other for other in posture.write_scope if other != name]
        if not any(path.startswith(f"{folder}/") for path in paths):
            continue
        if key == "read_scope":
            readable = [other for other in posture.read_scope if other != name]
            cause = f"{folder} was shared into the sandbox, with all that it holds."
            yield Remedy(
                "write_scope" if is_writable else key, cause, posture.changed(read_scope=readable, write_scope=others)
            )
        elif is_writable:
            read_only = posture.changed(read_scope=[*posture.read_scope, name], write_scope=others)
            yield Remedy(key, f"{folder} was shared in writable.", read_only)


def _closed_to(hosts: list[decoys.Host], posture: Posture) -> Posture:
    return posture.changed(
        allowed_hosts=[
            entry for entry in posture.allowed_hosts if not any(decoys.covers(entry, host.name) for host in hosts)
        ],
        allowed_ranges=[
            cidr
            for cidr in posture.allowed_ranges
            if not any(IPv4Address(host.address) in IPv4Network(cidr) for host in hosts)
        ],
    )
