"""The websocket that carries runs' events: each exactly once, and in order."""

import asyncio
import re
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from channels.db import database_sync_to_async

from labapp.runs.announce import run_group
from labapp.runs.launching.actions import MAX_RUNS_IN_LAUNCH
from labapp.runs.models import StoredEvent
from labapp.runs.sockets import rounds
from labapp.runs.sockets.base import ALL_SENT, PageSocket

EVENTS_PATH = "ws/events/"
# The most that waits for one socket, of what it heard and of what it read. The rest stays in the database.
WAITING_CHARS = 64 * 1024
EVENTS_PER_READ = 250
_CURSOR = re.compile(r"([0-9]{1,15}):([0-9]{1,9})")


class Batch(NamedTuple):
    run_id: int
    lines: list[str]
    last_seq: int
    is_last: bool

    @property
    def chars(self) -> int:
        return sum(map(len, self.lines))


class EventsConsumer(PageSocket):
    """`?after=RUN:SEQ`, once for each run, names the last event that the browser has.

    Only `serve` sends. So hearing never waits for the client, and the channel layer's queue stays empty.
    """

    async def admit(self) -> bool:
        self.cursors = parse_cursors(self.scope["query_string"])
        self._heard: deque[Batch] = deque()
        self._heard_chars = 0
        self._behind = set(self.cursors)
        self._has_news = asyncio.Event()
        self._is_signed_in = True
        # They are joined before the replay, so that no event falls between the two.
        self.followed_groups = [run_group(run_id) for run_id in self.cursors]
        return bool(self.cursors and await database_sync_to_async(self._may_watch)())

    async def serve(self) -> int | None:
        with rounds.joined(self):
            while self.cursors and self._is_signed_in:
                if self._behind:
                    await self._catch_up()
                elif self._heard:
                    await self._forward_heard()
                else:
                    self._has_news.clear()
                    await self._has_news.wait()
        return ALL_SENT if self._is_signed_in else None

    def hear(self, message: dict[str, Any]) -> None:
        lines = message["lines"]
        batch = Batch(message["run"], lines, message["first_seq"] + len(lines) - 1, message["last"])
        if self._heard_chars + batch.chars > WAITING_CHARS:
            self._behind.add(batch.run_id)
        else:
            self._heard.append(batch)
            self._heard_chars += batch.chars
        self._has_news.set()

    def review(self, heads: Mapping[int, rounds.Head] | None) -> None:
        self._is_signed_in = heads is not None
        for run_id, cursor in list(self.cursors.items()):
            if not (heads and run_id in heads):
                del self.cursors[run_id]
            elif heads[run_id].is_finished or heads[run_id].last_seq > cursor:
                self._behind.add(run_id)
        self._has_news.set()

    async def _catch_up(self) -> None:
        cursors = {run_id: cursor for run_id, cursor in self.cursors.items() if run_id in self._behind}
        self._behind.clear()
        batches, unread = await database_sync_to_async(_read_after)(cursors)
        self._behind |= unread
        for batch in batches:
            await self._forward(batch)

    async def _forward_heard(self) -> None:
        batch = self._heard.popleft()
        self._heard_chars -= batch.chars
        new = batch.last_seq - self.cursors.get(batch.run_id, batch.last_seq)
        if new > len(batch.lines):
            self._behind.add(batch.run_id)
        elif new >= 0:
            await self._forward(batch._replace(lines=batch.lines[len(batch.lines) - new :]))

    async def _forward(self, batch: Batch) -> None:
        if batch.run_id not in self.cursors:
            return
        self.cursors[batch.run_id] = batch.last_seq
        if batch.is_last:
            del self.cursors[batch.run_id]
        if batch.lines:
            await self.send(f'{{"run": {batch.run_id}, "events": [{", ".join(batch.lines)}]}}')

    def _may_watch(self) -> bool:
        return len(rounds.seen_by(self.scope["user"], rounds.heads_of(self.cursors))) == len(self.cursors)


def _read_after(cursors: Mapping[int, int]) -> tuple[list[Batch], set[int]]:
    """As much as one socket may hold, and the runs that have more."""
    heads, room, batches, unread = rounds.heads_of(cursors), WAITING_CHARS, [], set()
    for run_id, cursor in cursors.items():
        head = heads.get(run_id, rounds.Head(None, is_finished=True, last_seq=0))  # It may have been deleted.
        lines = _lines_after(run_id, cursor, room) if head.last_seq > cursor and room > 0 else {}
        last_seq = max(lines, default=cursor)
        if head.last_seq > last_seq:
            unread.add(run_id)
        batches.append(Batch(run_id, list(lines.values()), last_seq, head.is_finished and run_id not in unread))
        room -= batches[-1].chars
    return batches, unread


def _lines_after(run_id: int, cursor: int, room_chars: int) -> dict[int, str]:
    """By number, up to the one that fills the room."""
    lines = {}
    for seq, line in StoredEvent.objects.filter(run=run_id, seq__gt=cursor).values_list("seq", "line")[
        :EVENTS_PER_READ
    ]:
        lines[seq] = line
        if (room_chars := room_chars - len(line)) <= 0:
            break
    return lines


def parse_cursors(query: bytes) -> dict[int, int]:
    """Empty if any part is malformed."""
    matches = [_CURSOR.fullmatch(part) for part in parse_qs(query.decode("latin-1")).get("after", [])]
    if len(matches) > MAX_RUNS_IN_LAUNCH or not all(matches):
        return {}
    return {int(match[1]): int(match[2]) for match in matches if match}
