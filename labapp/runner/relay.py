"""The runner's end of one terminal: it obeys the pages' orders, and answers their requests for output."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from channels.layers import get_channel_layer
from django.db import Error
from pydantic import ValidationError
from redis import RedisError

from labapp.runner.claims import held_by
from labapp.runner.database import in_database
from labapp.runs.models import Run
from labapp.terminals.messages import Ask, Keys, Press, Resize, TerminalMessage, Wish, terminal_group
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.policy.posture import InputError
from sandboxes.report import Report

logger = logging.getLogger(__name__)

MAX_PAGES = 4
STORE_EVERY_S = 1
RETRY_S = 1


@asynccontextmanager
async def relayed(run: Run, terminal: Terminal) -> AsyncIterator[None]:
    relay = _Relay(run, terminal)
    jobs = [asyncio.create_task(job) for job in (relay.listen(), relay.answer(), relay.store_samples())]
    try:
        yield
    finally:
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)
        await relay.send_last_output()


class _Relay:
    def __init__(self, run: Run, terminal: Terminal) -> None:
        self._run, self._terminal = run, terminal
        self._layer = get_channel_layer()
        self._pages: dict[str, Ask] = {}  # By channel, the one that asked last at the end.
        self._changed = asyncio.Event()
        terminal.on_change = self._changed.set

    async def listen(self) -> None:
        while True:
            with suppress(RedisError):
                channel = await self._layer.new_channel()
                await self._layer.group_add(terminal_group(self._run.pk), channel)
                try:
                    while True:
                        await self._hear(await self._layer.receive(channel))
                finally:
                    with suppress(RedisError):
                        await self._layer.group_discard(terminal_group(self._run.pk), channel)
            await asyncio.sleep(RETRY_S)

    async def answer(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            for channel in list(self._pages):
                if (ask := self._pages.get(channel)) and ask.is_ready:
                    await self._send_news(channel, ask)

    async def send_last_output(self) -> None:
        for channel, ask in self._pages.items():
            await self._send_news(channel, ask)

    async def store_samples(self) -> None:
        """The page plots them while the sandbox is open."""
        while True:
            await asyncio.sleep(STORE_EVERY_S)
            held, terminal = held_by(self._run.runner).filter(pk=self._run.pk), self._terminal
            so_far = Report.model_construct(samples=tuple(terminal.samples), cut_events=terminal.cut_events)
            details = so_far.model_dump_json(include={"samples", "cut_events"})
            with suppress(Error):
                await in_database(held.update, details=details, is_suspended=terminal.is_suspended)

    async def _hear(self, message: dict[str, Any]) -> None:
        try:
            order = TerminalMessage.model_validate(message)
            self._obey(order)
        except ValidationError:
            logger.warning("Terminal %d was sent something that is not an order", self._run.pk)
        except InputError as error:
            await self._send(order.reply_to, {"type": "terminal.refused", "reason": " ".join(error.problems.values())})

    def _obey(self, order: TerminalMessage) -> None:
        terminal = self._terminal
        match order.body:
            case Keys(keys=keys):
                terminal.type(keys.encode(errors="replace"))
            case Press(command=command):
                terminal.press(command)
            case Resize(rows=rows, columns=columns):
                terminal.resize(rows, columns)
            case Wish(wish="suspend"):
                terminal.suspend()
            case Wish(wish="resume"):
                terminal.resume()
            case Ask() as ask:
                terminal.note_watcher()
                self._pages.pop(order.reply_to, None)
                self._pages = dict([*self._pages.items(), (order.reply_to, ask)][-MAX_PAGES:])
                self._changed.set()

    async def _send_news(self, channel: str, ask: Ask) -> None:
        cut, output = self._terminal.scrollback.since(ask.after)
        is_suspended = self._terminal.is_suspended
        if output or is_suspended != ask.is_suspended:
            self._pages[channel] = Ask(after=ask.after + cut + len(output), is_suspended=is_suspended, is_ready=False)
            news = {"after": ask.after, "cut": cut, "output": output, "is_suspended": is_suspended}
            await self._send(channel, {"type": "terminal.output", **news})

    async def _send(self, channel: str, message: dict[str, Any]) -> None:
        with suppress(RedisError):  # The page asks again.
            await self._layer.send(channel, message)
