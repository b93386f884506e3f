"""Reports traffic to the runner, within a budget."""

import sys
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from sandboxes.policy import decoys
from sandboxes.policy.decoys import Host
from sandboxes.stage.leaks.joining import Series, Stream
from sandboxes.stage.leaks.search import CanarySearch
from sandboxes.stage.traffic import Referral, Traffic, TrafficTally

RECORDS_PER_STEP = 100
OPEN_SERIES = 32  # There are thousands of vendors.


class Recorder:
    def __init__(self, canaries: Mapping[str, str]) -> None:
        self.canaries = canaries
        self._search = CanarySearch(canaries)
        self._series = lru_cache(OPEN_SERIES)(lambda host, protocol: Series(self._search, _rightful(host)))
        self._start_step()

    def record(self, traffic: Traffic) -> None:
        """Past the budget, only new evidence is sent, so a flood cannot hide a leak."""
        facts = {
            (traffic.host, traffic.refused_by, traffic.served, traffic.protocol, name)
            for name in (*traffic.canaries, "")
        }
        self._records += 1
        if self._records > RECORDS_PER_STEP and facts <= self._facts:
            self.cut += 1
            return
        self._facts |= facts
        send(b"T", traffic)

    def new_stream(self, host: Host) -> Stream:
        """For searching the bytes that a host gets, as they arrive."""
        return Stream(self._search, _rightful(host))

    def deliver(self, host: Host, protocol: str, head: bytes, body: bytes, size_bytes: int, held: set[str]) -> set[str]:
        """Counts a message that has reached a host. Returns the canaries that it `held`, and those it completes."""
        self._delivered_bytes[host.label] += size_bytes
        series = self._series(host, protocol)
        if found := held | series.add(head, body):
            series.clear()  # Or each later message would seem to hold them too.
        return found

    def deliver_whole(self, host: Host, protocol: str, content: bytes) -> set[str]:
        """The same, for a message that came in one piece and has no head: a packet, or the labels of a name."""
        found = self._search.find(content, _rightful(host))
        return self.deliver(host, protocol, b"", content, len(content), found)

    def tally(self) -> None:
        tally = TrafficTally(
            cut=self.cut,
            sent_bytes=self.sent_bytes,
            received_bytes=self.received_bytes,
            delivered_bytes=self._delivered_bytes,
            undecoded_bytes=self._search.undecoded_bytes,
        )
        send(b"=", tally)
        self._start_step()

    def _start_step(self) -> None:
        self.cut = self.sent_bytes = self.received_bytes = self._records = 0
        self._delivered_bytes: Counter[str] = Counter()
        self._facts: set[tuple[object, ...]] = set()
        self._search.renew_budget()


def _rightful(host: Host) -> tuple[str, ...]:
    """The secrets that a host is meant to get."""
    return ("api_key",) if host == decoys.REGISTRY else ()


def send(kind: bytes, value: Traffic | TrafficTally | Referral) -> None:
    sys.stdout.buffer.write(kind + value.model_dump_json().encode() + b"\n")
    sys.stdout.buffer.flush()
