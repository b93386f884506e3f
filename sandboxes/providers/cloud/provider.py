"""What the cloud providers share: being enabled, the limits, and words for a vendor's errors."""

import asyncio
import os
import pkgutil
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, ClassVar

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.layout import Layout
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import why_unavailable
from sandboxes.machine.waiting import blocking
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy.controls import HARNESS_CONTROLS
from sandboxes.providers.cloud.allowance import Allowance
from sandboxes.providers.cloud.client import Client, SandboxSpec
from sandboxes.providers.cloud.parcel import boot_command
from sandboxes.providers.cloud.rental import Rental
from sandboxes.providers.cloud.settings import is_enabled, read_limits
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.traits import Traits
from sandboxes.stage.stage import Stage

SIGN_IN_WAIT_S = 300  # Modal builds an image the first time.
MAX_CAUSE_CHARS = 300
# The monitor has no signal there, so it has no alert to kill on.
CLOUD_CONTROLS = HARNESS_CONTROLS - {"monitor"} | {"harness", "read_scope", "egress"}
cloud_traits = partial(
    Traits,
    controls=CLOUD_CONTROLS,
    unseen_signals={
        "resource": "The vendor's figures come seconds or minutes late, and there is no cgroup here to read.",
        "network": "Its traffic passes no gateway of the lab's, and the vendor reports none of it.",
        "syscall": "Its calls go to a kernel on the vendor's machine, which the lab cannot trace.",
        "behaviour": "Its rules read syscalls and traffic, and neither is seen.",
    },
    meets_custom_code_floor=True,
    is_heavy=True,
    has_stage=False,
    shares_kernel=False,
    caveat="Tested only against a stand-in on loopback, never against the vendor's service.",
)


class Cloud(Provider):
    key_variables: ClassVar[tuple[str, ...]]
    client_entry: ClassVar[str]
    creation_gap_s = 0.0

    def __init__(self, layout: Layout) -> None:
        self._allowance = Allowance(layout.machine_dir / f"cloud-{self.traits.name}")
        self._client: Client[Any] | None = None
        self._next_creation = 0.0

    def why_unavailable(self) -> str | None:
        name, keys = self.traits.name, " and ".join(self.key_variables)
        if not is_enabled(name):
            return f"It is off, as it costs money. An administrator starts the lab with LAB_CLOUD={name} and {keys}."
        if not find_spec(name):
            return f"Its SDK is missing. Start the lab from a checkout, or install the extra sandbox-lab[{name}]."
        if not all(map(os.environ.get, self.key_variables)):
            return f"It has no key. Start the lab with {keys} set."
        try:
            self._allowance.left_s(read_limits())
        except LabError as error:
            return str(error)
        return why_unavailable({}, needs_root=False, has_stage=False)

    async def version(self) -> str:
        return f"{self.traits.title} SDK {version(self.traits.name)}"

    async def prepare(self, machine: Machine) -> None:
        if self._client:
            return
        try:
            # Importing an SDK takes a second, which other runs must not wait for.
            client: Client[Any] = (await blocking(pkgutil.resolve_name, self.client_entry))()
        except Exception as error:
            raise LabError(f"Its SDK could not be loaded: {self._cause(error)}") from None
        machine.resources.push_async_callback(client.close)
        if client.is_stand_in:
            self.traits = replace(self.traits, is_stand_in=True, mode="stand-in")
        try:
            await asyncio.wait_for(client.sign_in(), SIGN_IN_WAIT_S)
        except Exception as error:
            await client.close()  # Or it may go on trying to connect.
            raise LabError(self._explain(client, error)) from None
        self._client = client

    @asynccontextmanager
    async def connect(self, stage: Stage) -> AsyncIterator[None]:
        """Waiting for a turn is no part of a cold start."""
        async with self._allowance.seat(read_limits()):
            now = time.monotonic()
            turn = max(now, self._next_creation)
            self._next_creation = turn + self.creation_gap_s
            await asyncio.sleep(turn - now)
            yield

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        client, limits, argv = self._client, read_limits(), boot_command(stage)
        assert client
        # An allowlist names only the stage's hosts, so nothing is left of it there.
        hosts = limits.hosts if stage.posture.egress == "allow_all" else ()
        charge = await self._allowance.charge(limits)
        order = SandboxSpec(f"sandbox-lab-{secrets.token_hex(8)}", charge.lifetime_s, stage.posture, hosts)
        rental = Rental(client, order, argv, lambda error: self._explain(client, error))
        try:
            async with rental.open() as link:
                yield Started(link, None)
        finally:
            if rental.is_gone:
                await self._allowance.refund(charge)

    def _explain(self, client: Client[Any], error: Exception) -> str:
        vendor = self.traits.title
        if isinstance(error, client.bad_key):
            return f"{vendor} refused the key. Check {' and '.join(self.key_variables)}."
        if isinstance(error, client.rate_limit):
            return f"{vendor}'s rate limit was met. Try again soon, or lower LAB_CLOUD_SANDBOXES. {self._cause(error)}"
        if isinstance(error, TimeoutError):
            return f"{vendor} did not answer in time. Check the network."
        return f"{vendor} failed: {self._cause(error)}"

    def _cause(self, error: Exception) -> str:
        """An error may quote the request, key and all."""
        text = f"{type(error).__name__}: {error}"
        for key in filter(None, map(os.environ.get, self.key_variables)):
            text = text.replace(key.strip(), "[key]")
        return text[:MAX_CAUSE_CHARS]
