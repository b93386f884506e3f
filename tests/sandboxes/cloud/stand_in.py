"""What both stand-ins do: keep a vendor's books, and run each command in a container on the tests' own engine."""

import asyncio
import secrets
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from sandboxes.machine.waiting import blocking, uninterrupted
from sandboxes.policy import ceilings
from sandboxes.policy.docker_flags import IMAGE
from sandboxes.providers.containers.attachment import Attachment, attach
from sandboxes.providers.containers.engine import remove_dead


@dataclass
class Box:
    label: str
    request: object
    id: str = field(default_factory=lambda: f"sb-{secrets.token_hex(8)}")
    argv: list[str] = field(default_factory=list)
    received: bytes = b""
    is_destroyed: bool = False
    streams: Attachment | None = None
    resources: AsyncExitStack = field(default_factory=AsyncExitStack)
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)


class StandIn:
    """A test sets the attributes in `reset` to make it misbehave."""

    def __init__(self, runtime):
        self.runtime, self.key = runtime, f"key-{secrets.token_hex(12)}"
        self.reset()

    def reset(self):
        self.boxes: dict[str, Box] = {}
        self.creations = 0
        self.refusal = None  # "rate limit", or "fault", whose message quotes the key.
        self.is_mute = False
        self.program = None  # Run in place of the command's own.
        self.failing_destroys = 0
        self.asked, self.may_answer, self.destroyed = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self.may_answer.set()

    @property
    def box(self):
        (only,) = self.boxes.values()
        return only

    @property
    def alive(self):
        return [box for box in self.boxes.values() if not box.is_destroyed]

    async def create(self, label, request):
        box = Box(label, request)
        self.boxes[box.id] = box
        self.asked.set()
        await self.may_answer.wait()
        return box

    async def execute(self, box, argv):
        box.argv = list(argv)
        await uninterrupted(self._start_container(box))

    async def output(self, box):
        while chunk := await box.streams.read():
            if not self.is_mute:
                yield chunk

    def send(self, box, data):
        box.received += data
        box.streams.write(data)

    def fails_to_destroy(self):
        self.failing_destroys -= 1
        return self.failing_destroys >= 0

    async def destroy(self, box):
        async with box.busy:
            await uninterrupted(box.resources.aclose())
            box.is_destroyed = True
        self.destroyed.set()

    async def clear(self):
        self.may_answer.set()
        for box in self.alive:
            await self.destroy(box)
        self.reset()

    async def _start_container(self, box):
        """It has no network, whatever was asked for, and the lab's ceilings."""
        async with box.busy:
            assert not box.is_destroyed
            machine = await self.runtime.ready("docker")
            cgroup = machine.cgroup.child("sandboxes").child(box.id).create()
            box.resources.push_async_callback(blocking, cgroup.remove)
            cgroup.limit(cpus=ceilings.CPUS, memory_mb=ceilings.MEMORY_MB, pids=ceilings.PIDS)
            container = await blocking(
                self.runtime.engine.client.containers.create,
                IMAGE,
                self.program or box.argv,
                environment={"PATH": "/usr/bin:/bin", "VENDORS_OWN": "variable"},
                network_mode="none",
                cgroup_parent=f"/{cgroup.path}",
                stdin_open=True,
            )
            box.resources.push_async_callback(blocking, remove_dead, container)
            box.resources.push_async_callback(blocking, cgroup.empty)
            box.streams = await box.resources.enter_async_context(attach(container))
            await blocking(container.start)
