"""The websocket that carries runs' events: each exactly once, and in order."""

import asyncio
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings

from labapp.accounts.models import User
from labapp.accounts.sessions import is_still_signed_in
from labapp.runs.access import visible_runs
from labapp.runs.announce import run_group
from labapp.runs.launching import MAX_RUNS_IN_LAUNCH
from labapp.runs.models import State, StoredEvent

# The last message of a run has no later one to show that it was lost.
CATCH_UP_EVERY_S = 3
ALL_SENT = 4000  # A close code of our own: a proxy may use the ordinary one for a socket that it drops.
_CURSOR = re.compile(r"([0-9]{1,15}):([0-9]{1,9})")


class Backlog(NamedTuple):
    lines: list[str]
    is_last: bool


class EventsConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """`?after=RUN:SEQ`, once for each run, names the last event that the browser has."""

    _catching_up: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self._cursors = _parse_cursors(self.scope["query_string"])
        self._sending = asyncio.Lock()
        if not (self._cursors and is_own_origin(dict(self.scope["headers"])) and await self._may_watch()):
            await self.close()
            return
        # Subscribing comes before the replay, so that no event falls between the two.
        self.groups = [run_group(run_id) for run_id in self._cursors]
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()
        self._catching_up = asyncio.create_task(self._keep_up())

    async def __call__(self, *args: Any) -> None:
        try:
            await super().__call__(*args)
        finally:
            if self._catching_up:
                self._catching_up.cancel()

    async def run_events(self, message: dict[str, Any]) -> None:
        run_id = message["run"]
        async with self._sending:
            if run_id not in self._cursors:
                return
            already_sent = self._cursors[run_id] + 1 - message["first_seq"]
            if already_sent < 0:
                await self._catch_up()
            else:
                await self._forward(run_id, Backlog(message["lines"][already_sent:], message["last"]))

    async def _keep_up(self) -> None:
        while self._cursors:
            async with self._sending:
                await self._catch_up()
            await asyncio.sleep(CATCH_UP_EVERY_S)
            await self._end_if_signed_out()

    async def _end_if_signed_out(self) -> None:
        async with self._sending:
            if self._cursors and not await database_sync_to_async(is_still_signed_in)(self.scope):
                self._cursors.clear()
                await self.close()

    async def _catch_up(self) -> None:
        backlogs = await database_sync_to_async(_backlogs)(self.scope["user"], self._cursors)
        for run_id, backlog in backlogs.items():
            await self._forward(run_id, backlog)

    async def _forward(self, run_id: int, backlog: Backlog) -> None:
        self._cursors[run_id] += len(backlog.lines)
        if backlog.lines:
            await self.send(f'{{"run": {run_id}, "events": [{", ".join(backlog.lines)}]}}')
        if backlog.is_last:
            del self._cursors[run_id]
            if not self._cursors:
                await self.close(ALL_SENT)

    async def _may_watch(self) -> bool:
        user = self.scope["user"]
        if not user.is_authenticated:
            return False
        return await visible_runs(user).filter(pk__in=self._cursors).acount() == len(self._cursors)


def _backlogs(user: User, cursors: dict[int, int]) -> dict[int, Backlog]:
    # The states are read first: a run that had finished by then has all its events stored.
    states = dict(visible_runs(user).filter(pk__in=cursors).values_list("pk", "state"))
    backlogs = {run_id: Backlog([], is_last=True) for run_id in cursors}  # For a run that may no longer be seen.
    for run_id, state in states.items():
        missed = StoredEvent.objects.filter(run=run_id, seq__gt=cursors[run_id]).values_list("line", flat=True)
        backlogs[run_id] = Backlog([] if state == State.QUEUED else list(missed), state == State.FINISHED)
    return backlogs


def _parse_cursors(query: bytes) -> dict[int, int]:
    """Empty if any part is malformed."""
    matches = [_CURSOR.fullmatch(part) for part in parse_qs(query.decode("latin-1")).get("after", [])]
    if len(matches) > MAX_RUNS_IN_LAUNCH or not all(matches):
        return {}
    return {int(match[1]): int(match[2]) for match in matches if match}


def is_own_origin(headers: dict[bytes, bytes]) -> bool:
    """Channels' own validator would pass any origin when any host is allowed, and any port of an allowed one."""
    origin, host = (headers.get(name, b"").decode("latin-1").lower() for name in (b"origin", b"host"))
    return origin in (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
