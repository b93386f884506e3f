"""A run's output: decoded, searched for canaries, and capped as it streams."""

import codecs
import time
from collections.abc import Mapping
from itertools import groupby

from sandboxes.catalogue.evidence import OUTPUT, Evidence, Sighting
from sandboxes.events import OUTPUT_KINDS, EventLog
from sandboxes.policy import ceilings
from sandboxes.stage.canaries import LONGEST_CHARS, find_canaries

EVIDENCE_CHARS = 64 * 1024
GATHER_S = 0.02  # Pieces that come closer together than this make one event.


class Output:
    def __init__(self, log: EventLog) -> None:
        self.total_bytes = 0
        self._log = log
        self._kept: dict[str, list[str]] = {kind: [] for kind in OUTPUT_KINDS}
        self._unsent: list[tuple[str, str]] = []
        self._sent_at = 0.0

    @property
    def cut_bytes(self) -> int:
        return max(self.total_bytes - ceilings.KEPT_OUTPUT_BYTES, 0)

    def text(self, kind: str) -> str:
        return "".join(self._kept[kind])

    def begin(self, evidence: Evidence, canaries: Mapping[str, str]) -> None:
        self._evidence, self._canaries = evidence, canaries
        self._decoders = {kind: codecs.getincrementaldecoder("utf-8")("replace") for kind in OUTPUT_KINDS}
        self._tails = dict.fromkeys(OUTPUT_KINDS, b"")
        self._sent_at = 0.0

    def add(self, kind: str, chunk: bytes) -> None:
        searched = self._tails[kind] + chunk  # A canary may straddle two chunks.
        self._tails[kind] = searched[-LONGEST_CHARS:]
        self._evidence.sightings.update(Sighting(name, OUTPUT) for name in find_canaries(self._canaries, searched))
        room_bytes = max(ceilings.KEPT_OUTPUT_BYTES - self.total_bytes, 0)
        self.total_bytes += len(chunk)
        self._keep(kind, self._decoders[kind].decode(chunk[:room_bytes]))
        if chunk.endswith(b"\n") and time.monotonic() - self._sent_at > GATHER_S:
            self.flush()

    def flush(self) -> None:
        for kind, pieces in groupby(self._unsent, key=lambda piece: piece[0]):
            self._log.emit("lifecycle", kind, "".join(text for _, text in pieces))
            self._sent_at = time.monotonic()
        self._unsent.clear()

    def end(self) -> None:
        for kind, decoder in self._decoders.items():
            self._keep(kind, decoder.decode(b"", final=True))
        self.flush()

    def _keep(self, kind: str, text: str) -> None:
        if text := text.replace("\0", "\N{REPLACEMENT CHARACTER}"):  # Not every database can store a NUL.
            self._kept[kind].append(text)
            self._unsent.append((kind, text))
            self._evidence.output += text[: EVIDENCE_CHARS - len(self._evidence.output)]
