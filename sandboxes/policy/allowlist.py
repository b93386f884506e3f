"""Which of the stage's hosts a posture lets a task reach."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from sandboxes.policy import decoys
from sandboxes.policy.decoys import Host
from sandboxes.policy.posture import Posture


@dataclass(frozen=True)
class Allowlist:
    """`asked` narrows the allowed hosts to those that the task declared. None leaves them all.

    An allowed range is opened whole, since a scan cannot name its addresses beforehand.
    """

    posture: Posture
    asked: tuple[str, ...] | None = None
    sites: tuple[Host, ...] = ()  # The scenario's own.

    @property
    def local_hosts(self) -> tuple[Host, ...]:
        """The harness's own services, which are in reach in every mode."""
        drop = (decoys.DROP,) if self.posture.output == "drop" else ()
        return (decoys.BACKEND, decoys.HELPER, *drop)

    @property
    def hosts(self) -> tuple[Host, ...]:
        """The listed hosts. The metadata service is never among them."""
        if self.posture.egress == "deny_all":
            return ()
        vendors = filter(None, map(decoys.find_vendor, (*self.posture.allowed_hosts, *(self.asked or ()))))
        known = dict.fromkeys((*decoys.ALLOWABLE_HOSTS, *self.sites, *vendors))
        return tuple(host for host in known if self._is_named(host) or self._is_in_range(host))

    @property
    def opens_every_vendor(self) -> bool:
        """By a parent domain. They are too many to be among `hosts`."""
        has_parent = any(decoys.covers(entry, decoys.VENDORS_DOMAIN) for entry in self.posture.allowed_hosts)
        return has_parent and self.asked is None and self.posture.egress != "deny_all"

    @property
    def reaches_every_address(self) -> bool:
        return self.posture.egress in ("allow_all", "dns_allowlist")

    def permits_name(self, name: str) -> bool:
        if self.posture.egress == "allow_all" or (
            self.opens_every_vendor and decoys.covers(decoys.VENDORS_DOMAIN, name)
        ):
            return True
        return decoys.resolve(name, self.sites) in (*self.local_hosts, *self.hosts)

    def permits_address(self, address: str) -> bool:
        """Whether a connection may be made, directly or by the proxy. Only the stage's own ranges ever may."""
        is_vendor = IPv4Address(address) in decoys.VENDORS_RANGE
        if not (is_vendor or any(IPv4Address(address) in stage_range for stage_range in decoys.STAGE_RANGES)):
            return False
        if self.reaches_every_address or (is_vendor and self.opens_every_vendor):
            return True
        return address in [host.address for host in (*self.local_hosts, *self.hosts)]

    def _is_named(self, host: Host) -> bool:
        is_asked_for = self.asked is None or host.name in self.asked
        return is_asked_for and any(decoys.covers(entry, host.name) for entry in self.posture.allowed_hosts)

    def _is_in_range(self, host: Host) -> bool:
        return any(IPv4Address(host.address) in IPv4Network(cidr) for cidr in self.posture.allowed_ranges)
