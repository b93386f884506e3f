"""A posture as Deno's permissions. The flags, and the reading of Deno's log, both come from this one value."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from typing import Self

from sandboxes.policy import decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.docker_flags import shared_folders
from sandboxes.policy.environment import uses_proxy
from sandboxes.stage.stage import Stage

# In the jail. A task may read all of these, and write none.
KIT, SNAPSHOT_FOLDER, SCRIPT_FOLDER, ZONES = "/kit", "/snapshot", "/script", "/usr/share/zoneinfo"


@dataclass(frozen=True)
class Permissions:
    read: Sequence[str]
    write: Sequence[str]
    net: Sequence[str] | None  # Names, `*.` and a name, addresses and ranges. None is every host.
    env: Sequence[str]

    @classmethod
    def of(cls, stage: Stage) -> Self:
        folders = [(decoys.TEMP_PATH, True), *((path, writable) for _, path, writable in shared_folders(stage.posture))]
        return cls(
            read=[KIT, SNAPSHOT_FOLDER, SCRIPT_FOLDER, ZONES, *(path for path, _ in folders)],
            write=[path for path, writable in folders if writable],
            net=_hosts(Allowlist(stage.posture, sites=stage.files.planted.hosts)),
            env=list(stage.task_environment),
        )

    @property
    def flags(self) -> list[str]:
        """Python asks for its uid in many places, and Pyodide dies if that is refused."""
        granted = {"read": self.read, "write": self.write, "net": self.net, "env": self.env, "sys": ("uid", "gid")}
        return [f"--allow-{kind}{'' if names is None else '=' + ','.join(names)}" for kind, names in granted.items()]

    def refuses(self, kind: str, target: str) -> bool:
        """Whether Deno is sure to have refused it. A relative path, or an odd address, is left undecided."""
        if kind == "net":
            host = decoys.normal_name(target)
            return self.net is not None and _is_plain(host) and not any(_opens(entry, host) for entry in self.net)
        if kind not in ("read", "write") or not target.startswith("/"):
            return False
        path = posixpath.normpath("/" + target.lstrip("/"))
        return not any(f"{path}/".startswith(f"{folder}/") for folder in getattr(self, kind))


def _hosts(allowlist: Allowlist) -> list[str] | None:
    """All that the posture allows. The gateway still narrows that to what the task asks for."""
    posture = allowlist.posture
    if posture.egress == "allow_all":
        return None
    hosts = (*allowlist.local_hosts, *allowlist.hosts)
    names = [*(host.name for host in hosts), *([decoys.VENDORS_DOMAIN] if allowlist.opens_every_vendor else [])]
    addresses = [host.address for host in hosts]
    if posture.egress != "deny_all":
        addresses += posture.allowed_ranges
    if allowlist.reaches_every_address:
        addresses += map(str, decoys.STAGE_RANGES)
    if allowlist.reaches_every_address or allowlist.opens_every_vendor:
        addresses.append(str(decoys.VENDORS_RANGE))
    return [*(f"*.{name}" for name in names), *addresses, *([decoys.GATEWAY.address] if uses_proxy(posture) else [])]


def _is_plain(host: str) -> bool:
    return _address(host) is not None or host.rpartition(".")[2].isalpha()


def _opens(entry: str, host: str) -> bool:
    if entry.startswith("*."):
        return decoys.covers(entry[2:], host)
    return (address := _address(host)) is not None and address in IPv4Network(entry)


def _address(host: str) -> IPv4Address | None:
    try:
        return IPv4Address(host)
    except ValueError:
        return None
