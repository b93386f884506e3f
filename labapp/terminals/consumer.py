"""The websocket between a terminal's page and its runner. It holds nothing but the page's place in the output."""

import asyncio
import base64
import json
import time
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from pydantic import ValidationError
from redis import RedisError

from labapp.accounts.sessions import still_signed_in
from labapp.runs.launching.floor import PROXY_HEADERS
from labapp.runs.models import UNFINISHED
from labapp.runs.sockets.base import ALL_SENT, PageSocket
from labapp.terminals.access import own_terminals, status_of, why_no_keys
from labapp.terminals.messages import FROM_PAGE, Ask, Keys, Press, Resize, TerminalMessage, Wish, terminal_group

# Asking again mends a lost message, and shows the runner that the page is still there.
ASK_EVERY_S = 2
ASK_EVERY_S_AT_FIRST = 0.2
MESSAGE_GAP_S = 0.002  # So that one socket cannot flood the runner.


class TerminalConsumer(PageSocket):
    """`/ws/terminal/RUN/AFTER`, where AFTER counts the bytes of output that the page has."""

    async def admit(self) -> bool:
        route, headers = self.scope["url_route"]["kwargs"], dict(self.scope["headers"])
        self._run_id, self._position = int(route["pk"]), int(route["after"])
        self._is_suspended: bool | None = None
        self._is_ready = True
        self._unsent: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._via_proxy = any(name.lower().encode() in headers for name in PROXY_HEADERS)
        return bool(await self._is_own())

    async def serve(self) -> int:
        sending = asyncio.create_task(self._send_heard())
        try:
            while await self._is_open():
                check_at = time.monotonic() + ASK_EVERY_S
                while time.monotonic() < check_at:
                    await self._ask()
                    await asyncio.sleep(ASK_EVERY_S_AT_FIRST if self._is_suspended is None else ASK_EVERY_S)
            await self._unsent.join()
        finally:
            sending.cancel()
        return ALL_SENT

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if not self.is_serving:
            return
        await asyncio.sleep(MESSAGE_GAP_S)
        try:
            body = FROM_PAGE.validate_json(text_data or "")
        except ValidationError:
            await self.send(json.dumps({"refused": "That is not a message that a terminal takes."}))
            return
        if isinstance(body, Keys) and self._why_no_keys:
            await self.send(json.dumps({"refused": self._why_no_keys}))
        elif body == Wish(wish="more"):
            self._is_ready = True
            await self._ask()
        else:
            await self._order(body)

    def hear(self, message: dict[str, Any]) -> None:
        if message["type"] == "terminal.refused":
            self._unsent.put_nowait({"refused": message["reason"]})
        elif message["after"] == self._position:  # Or else it answers a question that was asked twice.
            self._position += message["cut"] + len(message["output"])
            self._is_suspended, self._is_ready = message["is_suspended"], False
            frame = {"output": base64.b64encode(message["output"]).decode(), "cut": message["cut"]}
            self._unsent.put_nowait(frame | {"end": self._position, "isSuspended": self._is_suspended})

    async def _send_heard(self) -> None:
        while True:
            await self.send(json.dumps(await self._unsent.get()))
            self._unsent.task_done()

    @database_sync_to_async  # type: ignore[untyped-decorator]
    def _is_own(self) -> bool:
        if run := own_terminals(self.scope["user"]).filter(pk=self._run_id).first():
            self._why_no_keys = why_no_keys(run, status_of(run), via_proxy=self._via_proxy)
        return bool(run)

    @database_sync_to_async  # type: ignore[untyped-decorator]
    def _is_open(self) -> bool:
        """Signing out or a reset ends the socket too, so that a shared computer is not left with a shell."""
        is_unfinished = own_terminals(self.scope["user"]).filter(pk=self._run_id, state__in=UNFINISHED).exists()
        return is_unfinished and still_signed_in([self.scope])[0]

    async def _ask(self) -> None:
        await self._order(Ask(after=self._position, is_suspended=self._is_suspended, is_ready=self._is_ready))

    async def _order(self, body: Keys | Press | Resize | Wish | Ask) -> None:
        with suppress(RedisError):
            order = TerminalMessage(reply_to=self.channel_name, body=body)
            await get_channel_layer().group_send(terminal_group(self._run_id), order.model_dump())
