"""What the lab asks of a vendor's SDK."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from sandboxes.policy.posture import Posture
from sandboxes.providers.cloud.link import RemoteLink

Sandbox = TypeVar("Sandbox")


@dataclass(frozen=True)
class SandboxSpec:
    label: str  # Finds the sandbox again if the reply to its creation is lost.
    lifetime_s: int  # The vendor ends it then, whatever becomes of the lab.
    posture: Posture
    hosts: tuple[str, ...]  # With none, it has no network.


class Client(Protocol[Sandbox]):
    """The caller puts a deadline on every call."""

    is_stand_in: bool
    bad_key: type[Exception]
    rate_limit: type[Exception]

    async def sign_in(self) -> None:
        """Proves the key, and makes what every sandbox shares."""

    async def create(self, order: SandboxSpec) -> Sandbox: ...

    async def destroy_labelled(self, label: str) -> None: ...

    async def talk(self, sandbox: Sandbox, argv: list[str], link: RemoteLink) -> None:
        """Runs `argv` as root, with its streams joined to `link`, until it ends."""

    async def destroy(self, sandbox: Sandbox) -> None:
        """One that is gone already is no error."""

    async def close(self) -> None: ...


async def until_one_ends(*works: Coroutine[Any, Any, object]) -> None:
    """Cancels the others, and raises what that one raised."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
