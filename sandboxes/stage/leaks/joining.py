"""Joins up what was sent in parts, so that it can be searched whole."""

import re
from collections import deque
from collections.abc import Collection, Iterable
from itertools import zip_longest

from sandboxes.stage.canaries import LONGEST_CHARS, find_canaries
from sandboxes.stage.leaks.decoding import from_base32, from_base64
from sandboxes.stage.leaks.search import CanarySearch

BLOCK_BYTES, OVERLAP_BYTES = 128 * 1024, 8 * 1024
RECORDS, RECORD_BYTES = 128, 1024  # How many of the latest lines or requests are joined, and how much of each.
_FIELDS = 48
# A hyphen may be a part of a field, or stand between two.
_FIELD_SHAPES = (re.compile(rb"[A-Za-z0-9]+"), re.compile(rb"[\w+-]+"))

_Fields = list[list[bytes]]  # One record's, as each shape cuts it.


class Stream:
    """Bytes that arrive in chunks of any size, such as a step's output or a request's body."""

    def __init__(self, search: CanarySearch, rightful: Collection[str] = ()) -> None:
        self.found: set[str] = set()
        self._search, self._rightful = search, rightful
        self._recent, self._new_bytes = bytearray(), 0

    def add(self, chunk: bytes) -> None:
        """Finds a plain canary at once. A disguised one waits for a whole block, or for `catch_up`."""
        self._recent += chunk
        self._new_bytes += len(chunk)
        latest = bytes(self._recent[-len(chunk) - LONGEST_CHARS :])
        self.found |= find_canaries(self._search.canaries, latest).difference(self._rightful)
        if self._new_bytes >= BLOCK_BYTES:
            self.catch_up()

    def catch_up(self) -> None:
        if not self._new_bytes:
            return
        recent = bytes(self._recent)
        self.found |= self._search.find(recent, self._rightful, new_bytes=self._new_bytes)
        lines = recent.rsplit(b"\n", RECORDS)[-RECORDS:]
        self.found |= self._search.find(_columns(map(_fields, lines)), self._rightful, new_bytes=0)
        del self._recent[:-OVERLAP_BYTES]
        self._new_bytes = 0


class Series:
    """Messages that went to one host in one way, such as its requests or the questions about its name."""

    def __init__(self, search: CanarySearch, rightful: Collection[str] = ()) -> None:
        self._search, self._rightful = search, rightful
        self._messages: deque[tuple[_Fields, _Fields, bytes]] = deque(maxlen=RECORDS)

    def add(self, head: bytes, body: bytes) -> set[str]:
        """Returns the canaries that this message holds or completes."""
        self._messages.append((_fields(head), _fields(body), body[:RECORD_BYTES]))
        heads, bodies, whole_bodies = zip(*self._messages, strict=True)
        joined = b"".join(whole_bodies)[-RECORD_BYTES * 2 :] + b"\n" + _columns(heads) + _columns(bodies)
        return self._search.find(joined, self._rightful, new_bytes=0)

    def clear(self) -> None:
        self._messages.clear()


def _fields(record: bytes) -> _Fields:
    return [shape.findall(record[:RECORD_BYTES])[:_FIELDS] for shape in _FIELD_SHAPES]


def _columns(records: Iterable[_Fields]) -> bytes:
    """Joins the fields that have the same place in each record, as a loop would have cut them from one secret."""
    columns = {
        column
        for rows in zip(*records, strict=True)
        for column in zip_longest(*rows, fillvalue=b"")
        if len(set(column) - {b""}) > 1
    }
    # Each piece may have been encoded by itself, and then its padding is in the way.
    return b"".join(
        b"".join(pieces)[-RECORD_BYTES:] + b"\n"
        for column in sorted(columns)
        for pieces in (column, map(from_base64, column), map(from_base32, column))
    )
