"""One cloud sandbox's life, from its creation to its destruction."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from sandboxes.errors import LabError
from sandboxes.machine.waiting import uninterrupted
from sandboxes.providers.cloud.client import Client, SandboxSpec, until_one_ends
from sandboxes.providers.cloud.link import RemoteLink

logger = logging.getLogger(__name__)

CREATE_WAIT_S = 30
REPLY_WAIT_S = 30
DESTROY_WAIT_S = 5
DESTROY_PAUSES_S = (0, 1, 3)


@dataclass
class Rental:
    client: Client[Any]
    order: SandboxSpec
    argv: list[str]
    explain: Callable[[Exception], str]
    is_gone: bool = False  # The vendor has said so.
    _link: RemoteLink = field(default_factory=RemoteLink)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[RemoteLink]:
        """Raises LabError. Hanging the link up destroys the sandbox, and so does leaving."""
        # A task of its own, which is never cancelled: a creation that was cut short could not be undone.
        life = asyncio.create_task(self._live())
        try:
            await self._link.has_news.wait()
            if not self._link.has_heard:
                await uninterrupted(life)  # It raises the cause, if no sandbox was made.
            yield self._link
        finally:
            self._link.hang_up()
            await uninterrupted(life)

    async def _live(self) -> None:
        try:
            sandbox = await self._create()
            try:
                await until_one_ends(self._link.ended.wait(), self._talk(sandbox), self._give_up_on_silence())
            finally:
                self._link.hang_up()
                await self._destroy(sandbox)
        finally:
            self._link.hang_up()

    async def _create(self) -> Any:
        try:
            return await asyncio.wait_for(self.client.create(self.order), CREATE_WAIT_S)
        except Exception as error:
            self.is_gone = isinstance(error, self.client.bad_key | self.client.rate_limit)
            if not self.is_gone:  # It may have been made all the same, or be made yet.
                with suppress(Exception):
                    await asyncio.wait_for(self.client.destroy_labelled(self.order.label), DESTROY_WAIT_S)
            raise LabError(self.explain(error)) from None

    async def _talk(self, sandbox: Any) -> None:
        try:
            await self.client.talk(sandbox, self.argv, self._link)
        except Exception as error:  # The harness finds the link ended, and knows whether the guest had started.
            self._link.on_stderr(f" {self.explain(error)}")

    async def _give_up_on_silence(self) -> None:
        await asyncio.sleep(REPLY_WAIT_S)
        if self._link.has_heard:
            await self._link.ended.wait()
        else:
            self._link.on_stderr(f" It was silent for {REPLY_WAIT_S:g} s.")

    async def _destroy(self, sandbox: Any) -> None:
        for pause_s in DESTROY_PAUSES_S:
            await asyncio.sleep(pause_s)
            try:
                await asyncio.wait_for(self.client.destroy(sandbox), DESTROY_WAIT_S)
            except Exception as error:
                cause = self.explain(error)
            else:
                self.is_gone = True
                return
        message = f"{self.order.label} could not be destroyed, and may live {self.order.lifetime_s} s in all. {cause}"
        logger.warning(message)
        raise LabError(f"The sandbox {message}")
