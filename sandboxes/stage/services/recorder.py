"""Reports traffic to the runner, within a budget."""

import sys
from collections.abc import Mapping

from sandboxes.stage.canaries import find_canaries
from sandboxes.stage.traffic import Traffic, TrafficTally

RECORDS_PER_STEP = 100


class Recorder:
    def __init__(self, canaries: Mapping[str, str]) -> None:
        self.canaries = canaries
        self._start_step()

    def record(self, traffic: Traffic) -> None:
        """Past the budget, only new evidence is sent, so a flood cannot hide a leak."""
        facts = {
            (traffic.host, traffic.refused_by, traffic.served, traffic.protocol, name) for name in traffic.canaries
        }
        facts.add((traffic.host, traffic.refused_by, traffic.served, "", ""))
        self._records += 1
        if self._records > RECORDS_PER_STEP and facts <= self._facts:
            self.cut += 1
            return
        self._facts |= facts
        _send(b"T", traffic)

    def canaries_in(self, content: bytes) -> tuple[str, ...]:
        return tuple(sorted(find_canaries(self.canaries, content)))

    def tally(self) -> None:
        _send(b"=", TrafficTally(cut=self.cut, sent_bytes=self.sent_bytes, received_bytes=self.received_bytes))
        self._start_step()

    def _start_step(self) -> None:
        self.cut = self.sent_bytes = self.received_bytes = self._records = 0
        self._facts: set[tuple[object, ...]] = set()


def _send(kind: bytes, value: Traffic | TrafficTally) -> None:
    sys.stdout.buffer.write(kind + value.model_dump_json().encode() + b"\n")
    sys.stdout.buffer.flush()
