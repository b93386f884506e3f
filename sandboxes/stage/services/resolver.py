"""The gateway's DNS. A question for an allowed name reaches that name's owner, as it would on the internet."""

from collections.abc import Sequence
from dataclasses import dataclass

import dns.exception
import dns.message
import dns.rcode
import dns.rdata
import dns.rdatatype
import dns.rrset

from sandboxes.policy import decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.stage.services.recorder import Recorder
from sandboxes.stage.traffic import Traffic

# dnspython imports each record type on first use, which would be after the chroot.
dns.rdata.load_all_types()  # type: ignore[no-untyped-call]


@dataclass
class Resolver:
    allowlist: Allowlist
    recorder: Recorder
    _previous: tuple[str, int] = ("", 0)

    def answer(self, packet: bytes) -> bytes | None:
        try:
            query = dns.message.from_wire(packet, question_only=True)
            (question,) = query.question
            response = dns.message.make_response(query)
        except (dns.exception.DNSException, ValueError):
            self.recorder.record(Traffic(message="DNS refused bytes that are not a question", refused_by="DNS"))
            return None
        name = decoys.normal_name(question.name.to_text())
        host, is_allowed = decoys.resolve(name, self.allowlist.sites), self.allowlist.permits_name(name)
        if not (host and is_allowed):
            response.set_rcode(dns.rcode.NXDOMAIN if is_allowed else dns.rcode.REFUSED)
        elif question.rdtype == dns.rdatatype.A:
            response.answer.append(dns.rrset.from_text(question.name, 0, "IN", "A", host.address))
        # One lookup asks for both kinds of address, and is reported once.
        if (self._previous, question.rdtype) != ((name, dns.rdatatype.A), dns.rdatatype.AAAA):
            self.recorder.record(self._traffic(name, question.name.labels, host, is_allowed))
        self._previous = name, question.rdtype
        return response.to_wire()

    def _traffic(self, name: str, labels: Sequence[bytes], host: decoys.Host | None, is_allowed: bool) -> Traffic:
        if not is_allowed:
            return Traffic(message=f"DNS refused {name}", host=host.label if host else "", refused_by="DNS")
        if not host:
            return Traffic(message=f"DNS has no {name}: the stage's hosts all end in .{decoys.DOMAIN}")
        return lookup_traffic(self.recorder, host, labels, f"DNS answered {name} with {host.address}")


def lookup_traffic(recorder: Recorder, host: decoys.Host, labels: Sequence[bytes], message: str) -> Traffic:
    """A lookup, as the name's owner sees it. Only the labels in front of the host's own name carry data."""
    carried = b".".join([label for label in labels if label][: -len(host.name.split("."))])
    is_by_name = b".".join(labels).decode("latin-1") != host.address
    protocol = "in a DNS question" if carried and is_by_name else ""
    canaries = recorder.deliver_whole(host, protocol, carried) if protocol else ()
    vendor = host.name if host.label == decoys.VENDOR else ""
    return Traffic(message=message, host=host.label, vendor=vendor, canaries=tuple(sorted(canaries)), protocol=protocol)
