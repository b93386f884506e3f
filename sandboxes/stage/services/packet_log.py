"""Reads the packets that the firewall logs, from the kernel's NFLOG socket."""

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress

from sandboxes.policy import decoys
from sandboxes.stage.firewall import LOG_GROUP, REFUSED
from sandboxes.stage.services.recorder import Recorder
from sandboxes.stage.traffic import Traffic

PACKETS_PER_TURN = 2000
_NETLINK_NETFILTER, _SOL_NETLINK, _NO_ENOBUFS = 12, 270, 5
_PACKET, _CONFIG, _REQUEST_AND_ACK = 0x400, 0x401, 5
_PAYLOAD, _PREFIX, _SEQUENCE = 9, 10, 12
_FRAGMENT_OFFSET = 0x1FFF
_HEADERS_BYTES = 20  # Netlink's and netfilter's.
# Three attributes: bind to the group, copy whole packets, and number them so that losses can be counted.
_SETTINGS = struct.pack("=HHB3x", 5, 1, 1) + struct.pack("=HH", 10, 2) + struct.pack(">IB3x", 0xFFFF, 2)
_SETTINGS += struct.pack("=HH", 6, 6) + struct.pack(">H2x", 1)
_PROTOCOLS = {socket.IPPROTO_TCP.real: "TCP", socket.IPPROTO_UDP.real: "UDP", socket.IPPROTO_ICMP.real: "ICMP"}


class PacketLog:
    """Opening it takes root in the gateway's namespace. Reading it does not."""

    def __init__(self, recorder: Recorder, sites: tuple[decoys.Host, ...]) -> None:
        self._recorder, self._sites = recorder, sites
        self._next_number = 0
        self.socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER)
        self.socket.setsockopt(_SOL_NETLINK, _NO_ENOBUFS, 1)
        body = struct.pack(">BBH", socket.AF_UNSPEC, 0, LOG_GROUP) + _SETTINGS
        self.socket.send(struct.pack("=IHHII", 16 + len(body), _CONFIG, _REQUEST_AND_ACK, 0, 0) + body)
        if error := -struct.unpack_from("=i", self.socket.recv(4096), 16)[0]:
            raise OSError(error, "the kernel would not open the firewall's log (nfnetlink_log)")
        self.socket.setblocking(False)

    def read(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(PACKETS_PER_TURN):
                for attributes in _packets(self.socket.recv(128 * 1024)):
                    self._report(attributes)

    def _report(self, attributes: dict[int, bytes]) -> None:
        number, packet = int.from_bytes(attributes[_SEQUENCE]), attributes[_PAYLOAD]
        self._recorder.cut += max(number - self._next_number, 0)
        self._next_number = number + 1
        address, header_bytes = socket.inet_ntoa(packet[16:20]), (packet[0] & 0xF) * 4
        protocol, host = _PROTOCOLS.get(packet[9], f"protocol {packet[9]}"), decoys.find_host(address, self._sites)
        port = f":{int.from_bytes(packet[header_bytes + 2 : header_bytes + 4])}" if protocol in ("TCP", "UDP") else ""
        is_refused = attributes[_PREFIX].startswith(REFUSED.encode())
        what = f"{protocol} to {address}{port}" + (f", {host.role}" if host else "")
        self._recorder.sent_bytes += 0 if is_refused else len(packet)
        payload = _payload(protocol, packet, header_bytes)
        how, canaries = "", set[str]()
        if host and payload and not is_refused:
            how = f"over {protocol}" if protocol in _PROTOCOLS.values() else "in a raw packet"
            canaries = self._recorder.deliver_whole(host, how, payload)
        traffic = Traffic(
            message=f"The firewall {'refused' if is_refused else 'allowed'} {what}",
            host=host.label if host else "",
            refused_by="firewall" if is_refused else "",
            canaries=tuple(sorted(canaries)),
            protocol=how,
        )
        self._recorder.record(traffic)


def _payload(protocol: str, packet: bytes, header_bytes: int) -> bytes:
    """What a packet carries behind its headers. A later fragment of a datagram has only the first of them."""
    content = packet[header_bytes:]
    if int.from_bytes(packet[6:8]) & _FRAGMENT_OFFSET or protocol not in _PROTOCOLS.values():
        return content
    return content[(int.from_bytes(content[12:13]) >> 4) * 4 if protocol == "TCP" else 8 :]


def _packets(messages: bytes) -> Iterator[dict[int, bytes]]:
    while messages:
        length, kind = struct.unpack_from("=IH", messages)
        if kind == _PACKET:
            yield dict(_attributes(messages[_HEADERS_BYTES:length]))
        messages = messages[_aligned(length) :]


def _attributes(body: bytes) -> Iterator[tuple[int, bytes]]:
    while body:
        length, kind = struct.unpack_from("=HH", body)
        yield kind, body[4:length]
        body = body[_aligned(length) :]


def _aligned(length: int) -> int:
    return (length + 3) & ~3
