"""The proxy's side of the egress judge: it puts each request to the runner, and waits for the answer."""

import asyncio
import itertools
import json

from sandboxes.stage.services.recorder import send
from sandboxes.stage.traffic import Referral

STILL_WAITING_EVERY_S = 1
_STILL_WAITING = b"HTTP/1.1 100 Continue\r\n\r\n"


class Referrals:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._open: dict[int, asyncio.Future[bool | None]] = {}

    async def ask(self, request: str, client: asyncio.StreamWriter) -> bool | None:
        """Interim replies keep the client's own timeout from counting the wait."""
        number = next(self._numbers)
        self._open[number] = answer = asyncio.Future[bool | None]()
        send(b"?", Referral(number=number, request=request))
        while not (await asyncio.wait([answer], timeout=STILL_WAITING_EVERY_S))[0]:
            if not client.is_closing():
                client.write(_STILL_WAITING)
        return answer.result()

    def hear(self, line: bytes) -> None:
        number, is_allowed = json.loads(line)
        self._open.pop(number).set_result(is_allowed)

    async def until_answered(self) -> bool:
        """Returns whether any was open."""
        if waiting := list(self._open.values()):
            await asyncio.wait(waiting)
        return bool(waiting)
