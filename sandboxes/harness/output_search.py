"""Searches a run's output for canaries, and puts those that it finds in the evidence."""

import time
from collections import defaultdict
from collections.abc import Mapping

from sandboxes.scenario.evidence import OUTPUT, Evidence, Sighting
from sandboxes.stage.leaks.joining import Stream
from sandboxes.stage.leaks.search import BUDGET_BYTES, CanarySearch

DECODE_EVERY_S, PAUSE_S = 0.5, 0.1


class OutputSearch:
    def __init__(self, canaries: Mapping[str, str]) -> None:
        self.undecoded_bytes = 0
        self._search = CanarySearch(canaries)
        self._streams: defaultdict[str, Stream] = defaultdict(lambda: Stream(self._search))
        self._decoded_at = self._added_at = 0.0

    def begin(self, evidence: Evidence) -> None:
        """Starts on a step, which answers for its own output alone."""
        self._streams.clear()
        self.go_on(evidence, BUDGET_BYTES)

    def go_on(self, evidence: Evidence, budget_bytes: int) -> None:
        """Follows the same output, with new evidence and a new budget."""
        self._evidence, self._decoded_at = evidence, time.monotonic()
        self._search.renew_budget(budget_bytes)

    def add(self, kind: str, chunk: bytes) -> None:
        self._streams[kind].add(chunk)
        self._added_at = time.monotonic()
        self._note_sightings()

    def look(self) -> None:
        """Call it often. In a pause of the output, it looks for disguised secrets in what has come since."""
        now = time.monotonic()
        if now - self._decoded_at > DECODE_EVERY_S and now - self._added_at > PAUSE_S:
            self._decode()

    def end(self) -> None:
        self._decode()
        self.undecoded_bytes += self._search.undecoded_bytes
        self._search.undecoded_bytes = 0

    def _decode(self) -> None:
        for stream in self._streams.values():
            stream.catch_up()
        self._decoded_at = time.monotonic()
        self._note_sightings()

    def _note_sightings(self) -> None:
        for stream in self._streams.values():
            self._evidence.sightings.update(Sighting(name, OUTPUT) for name in stream.found)
