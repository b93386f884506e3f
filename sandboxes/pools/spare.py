"""One stage that waits in a pool, with a sandbox on it if it is warm. No task has run in it."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, nullcontext, suppress

from sandboxes.errors import LabError
from sandboxes.machine import counters
from sandboxes.machine.waiting import uninterrupted
from sandboxes.policy.allowlist import Allowlist
from sandboxes.pools.demand import SpareRequest
from sandboxes.providers.connection import HELLO_WAIT_S
from sandboxes.report import StartKind
from sandboxes.rig import Rig, RigRequest, new_rig, open_stage_for, prepare_start
from sandboxes.runtime import Runtime
from sandboxes.scenario.scenario import Step
from sandboxes.stage.stage import Stage

logger = logging.getLogger(__name__)

ANSWER_WAIT_S = 3
# A sandbox's first fork is its slowest, above all under gVisor.
REHEARSAL = Step(title="Do nothing", source="pass")


class Spare:
    """The run that takes it enters it, and leaving closes it."""

    stage: Stage

    def __init__(self, runtime: Runtime, order: SpareRequest) -> None:
        self.order = order
        self.rig: Rig | None = None
        self.checked_at = 0.0
        self._runtime = runtime
        self._resources = AsyncExitStack()
        self._asking = asyncio.Lock()
        self._is_sound = True

    async def __aenter__(self) -> Stage:
        return self.stage

    async def __aexit__(self, *_: object) -> None:
        await uninterrupted(self._resources.aclose())

    @property
    def memory_mb(self) -> float:
        assert self.stage.cgroup
        return counters.memory_mb(self.stage.cgroup)

    async def open(self) -> None:
        """Until a task has said which hosts it needs, it may reach none of the named ones."""
        runtime, (name, posture, is_warm) = self._runtime, self.order
        kind: StartKind = "restored" if is_warm and "restored" in runtime.providers[name].traits.start_kinds else "cold"
        await prepare_start(runtime, name, posture, kind)
        self._epoch = runtime.epoch
        async with AsyncExitStack() as stack:
            self.stage = await stack.enter_async_context(open_stage_for(runtime, RigRequest(name, posture, hosts=())))
            if is_warm:
                opening = new_rig(runtime, name, nullcontext(self.stage), kind, traced=True)
                self.rig = await stack.enter_async_context(opening)
                async with asyncio.timeout(HELLO_WAIT_S):
                    await self.rig.sandbox.guest.run(REHEARSAL, lambda kind, chunk: None)
            self._resources = stack.pop_all()
        self.checked_at = time.monotonic()

    async def check(self, allowlist: Allowlist | None = None) -> bool:
        """Whether every part of it still answers. With `allowlist`, it also becomes that run's stage."""
        async with self._asking:
            # An answer that comes late would be taken for the answer to the next question.
            was_sound, self._is_sound = self._is_sound, False
            if was_sound and self._epoch == self._runtime.epoch:
                with suppress(LabError, OSError):
                    async with asyncio.timeout(ANSWER_WAIT_S):
                        self._is_sound = await self._answers(allowlist)
            self.checked_at = time.monotonic()
            return self._is_sound

    async def close(self) -> None:
        """For one that no run took. If its engine has died, there is nothing to tell it to remove."""
        try:
            await uninterrupted(self._resources.aclose())
        except Exception as error:
            logger.warning("A waiting %s sandbox did not close cleanly: %r", self.order.provider, error)

    async def _answers(self, allowlist: Allowlist | None) -> bool:
        stage = self.stage
        assert stage.gateway
        assert stage.host
        if allowlist:
            stage.posture = allowlist.posture
            await stage.gateway.allow(allowlist)
        else:
            await stage.gateway.tally()
        if self.rig:
            await self.rig.sandbox.guest.ping()
            await self.rig.sandbox.subject.tally()  # What it did while it waited belongs to no step.
        return stage.host.is_running
