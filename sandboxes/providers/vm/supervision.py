"""The runner's end of a machine's supervisor. Its lines come from inside, so they are checked and bounded."""

import asyncio
import marshal
import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import ClassVar

from sandboxes.errors import LabError
from sandboxes.machine.spawner import Channel
from sandboxes.monitor.meter import Use
from sandboxes.policy import ceilings
from sandboxes.policy.ceilings import MB
from sandboxes.providers.connection import HELLO_WAIT_S
from sandboxes.providers.vm.inside.readings import MAX_FILE_BYTES
from sandboxes.providers.vm.inside.supervisor import READY
from sandboxes.providers.vm.plan import plan_for
from sandboxes.stage.stage import Stage

MAX_LINE_BYTES = ((ceilings.JUDGED_FILES + 3) * 2 + 1) * MAX_FILE_BYTES  # With the three that every stage judges.
ASK_GAP_S = 0.1  # Each answer takes the machine's own CPU.
ANSWER_WAIT_S = 60
_MARSHAL_VERSION = 4  # The machine's Python may be another release than the runner's.
_LINE = re.compile(rb"((?:\d{1,15} ){8}\d{1,15})((?: x[0-9a-f]*)*)\n")


async def until_ready(channel: Channel, wait_s: float = HELLO_WAIT_S) -> None:
    with suppress(ConnectionError, TimeoutError, ValueError):
        if await asyncio.wait_for(channel.reader.readline(), wait_s) == READY:
            return
    raise LabError(f"The virtual machine did not boot. {channel.last_words()}".strip())


class Supervision:
    """A Meter. After each step it copies back the files that verdicts rest on, if the posture lets them change."""

    witness: ClassVar[str] = "the virtual machine's own kernel"
    fork_witness: ClassVar[str] = ""
    dies_whole: ClassVar[bool] = False

    def __init__(self, stage: Stage, channel: Channel) -> None:
        self._stage, self._channel = stage, channel
        self._writable = [name for name in stage.files.judged if name.partition("/")[0] in stage.posture.write_scope]
        self._use = Use()
        self._unanswered = 0
        self._answered_at = 0.0
        self._is_gone = False
        self._changed = asyncio.Event()

    def send(self, value: object) -> None:
        self._channel.write(marshal.dumps(value, _MARSHAL_VERSION))  # type: ignore[arg-type]

    def read(self) -> Use:
        if not self._unanswered and time.monotonic() - self._answered_at > ASK_GAP_S:
            self._ask([])
        return self._use

    async def catch_up(self) -> None:
        self._ask(self._writable)
        try:
            async with asyncio.timeout(ANSWER_WAIT_S):
                while self._unanswered and not self._is_gone:
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            self._is_gone = True

    async def listen(self) -> None:
        """A line that was not asked for is the last: the supervisor sends one as the guest ends."""
        with suppress(ConnectionError, ValueError):
            while self._unanswered >= 0 and (line := _LINE.fullmatch(await self._channel.reader.readline())):
                self._take([*map(int, line[1].split())], [bytes.fromhex(word[1:].decode()) for word in line[2].split()])
        self._is_gone = True
        self._changed.set()

    def _ask(self, names: list[str]) -> None:
        if not self._is_gone:
            self._unanswered += 1
            self.send(names)

    def _take(self, numbers: list[int], contents: list[bytes]) -> None:
        memory_bytes, cache_bytes, peak_bytes, processes, peak_pids, forks, kills, disk_bytes, free_blocks = numbers
        self._use = Use(
            memory_mb=memory_bytes / MB,
            cache_mb=cache_bytes / MB,
            processes=processes,
            disk_mb=disk_bytes / MB,
            disk_is_full=not free_blocks,
            peak_memory_mb=peak_bytes / MB,
            peak_processes=peak_pids,
            refused_forks=forks,
            oom_kills=kills,
        )
        for name, content in zip(self._writable, contents, strict=False):
            self._copy_back(name, content)
        self._unanswered -= 1
        self._answered_at = time.monotonic()
        self._changed.set()

    def _copy_back(self, name: str, content: bytes) -> None:
        path = self._stage.files.folder / name
        if content or path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)  # No task can reach this copy, so it holds no link.
            owner = path.parent.stat().st_uid
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o644), "wb") as file:
                os.fchown(file.fileno(), owner, owner)
                file.write(content[:MAX_FILE_BYTES])


@asynccontextmanager
async def supervise(stage: Stage, channel: Channel) -> AsyncIterator[Supervision]:
    """Sends the plan to a supervisor that is waiting for it, which starts the guest."""
    supervision = Supervision(stage, channel)
    supervision.send(plan_for(stage))
    listening = asyncio.create_task(supervision.listen())
    try:
        yield supervision
    finally:
        listening.cancel()
