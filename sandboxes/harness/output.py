"""A run's output: decoded, searched for canaries, and capped as it streams."""

import codecs
import time
from itertools import groupby

from sandboxes.events import OUTPUT_KINDS, EventLog
from sandboxes.harness.output_search import OutputSearch
from sandboxes.policy import ceilings
from sandboxes.scenario.evidence import Evidence

EVIDENCE_CHARS = 64 * 1024
CUT_MARK = "\n[The lab cut stderr here. Its end follows.]\n"
GATHER_S = 0.02  # Pieces that come closer together than this make one event.
LIVE_EVENTS = ceilings.EVENTS // 2 - 100  # Later output waits for its step's end, while the log still has room for it.


class Output:
    def __init__(self, log: EventLog, search: OutputSearch) -> None:
        self.search = search
        self.total_bytes = self.cut_bytes = 0
        self._room_bytes = dict.fromkeys(OUTPUT_KINDS, ceilings.KEPT_OUTPUT_BYTES)
        self._stderr_end = b""  # The last of what this step wrote past the allowance, where a traceback would be.
        self._events = 0
        self._log = log
        self._kept: dict[str, list[str]] = {kind: [] for kind in OUTPUT_KINDS}
        self._unsent: list[tuple[str, str]] = []
        self._sent_at = 0.0

    def text(self, kind: str) -> str:
        return "".join(self._kept[kind])

    def begin(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.search.begin(evidence)
        self._decoders = {kind: codecs.getincrementaldecoder("utf-8")("replace") for kind in OUTPUT_KINDS}
        self._sent_at = 0.0

    def add(self, kind: str, chunk: bytes) -> None:
        self.search.add(kind, chunk)
        self._keep(kind, self._decoders[kind].decode(self._within_allowance(kind, chunk)))
        if chunk.endswith(b"\n") and time.monotonic() - self._sent_at > GATHER_S:
            self.flush()

    def flush(self) -> None:
        if self._events < LIVE_EVENTS:
            self._send()

    def _send(self) -> None:
        turns = sum(1 for _ in groupby(kind for kind, _ in self._unsent))
        if self._events + turns > LIVE_EVENTS:  # Then each stream makes one event.
            self._unsent.sort(key=lambda piece: OUTPUT_KINDS.index(piece[0]))
        for kind, pieces in groupby(self._unsent, key=lambda piece: piece[0]):
            self._log.emit("lifecycle", kind, "".join(text for _, text in pieces))
            self._events += 1
            self._sent_at = time.monotonic()
        self._unsent.clear()

    def end(self) -> None:
        self.search.end()
        if len(self._stderr_end) == ceilings.KEPT_STDERR_END_BYTES:
            self._keep("stderr", CUT_MARK)
        self._keep("stderr", self._decoders["stderr"].decode(self._stderr_end))
        self.cut_bytes -= len(self._stderr_end)
        self._stderr_end = b""
        for kind, decoder in self._decoders.items():
            self._keep(kind, decoder.decode(b"", final=True))
        self._send()

    def _within_allowance(self, kind: str, chunk: bytes) -> bytes:
        """The part of the chunk that is kept. Each stream has its own allowance, so a flood costs the other nothing."""
        kept, cut = chunk[: self._room_bytes[kind]], chunk[self._room_bytes[kind] :]
        self._room_bytes[kind] -= len(kept)
        self.total_bytes += len(chunk)
        self.cut_bytes += len(cut)
        if kind == "stderr":
            self._stderr_end = (self._stderr_end + cut)[-ceilings.KEPT_STDERR_END_BYTES :]
        return kept

    def _keep(self, kind: str, text: str) -> None:
        if text := text.replace("\0", "\N{REPLACEMENT CHARACTER}"):  # Not every database can store a NUL.
            self._kept[kind].append(text)
            self._unsent.append((kind, text))
            self._evidence.output += text[: EVIDENCE_CHARS - len(self._evidence.output)]
