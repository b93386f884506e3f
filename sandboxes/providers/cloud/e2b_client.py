"""E2B, through its own SDK."""

import os

from e2b import AsyncSandbox, AuthenticationException, RateLimitException, SandboxNetworkOpts, SandboxQuery
from e2b.connection_config import ApiParams

from sandboxes.providers.cloud.client import SandboxSpec, until_one_ends
from sandboxes.providers.cloud.link import RemoteLink

EVERYWHERE = "0.0.0.0/0"
LABEL = "sandbox-lab"
REQUEST_WAIT_S = 30


class E2bClient:
    bad_key: type[Exception] = AuthenticationException
    rate_limit: type[Exception] = RateLimitException

    def __init__(self) -> None:
        self.is_stand_in = any(os.environ.get(name) for name in ("E2B_API_URL", "E2B_SANDBOX_URL", "E2B_DOMAIN"))
        # A retry's pause would be timed as the cold start. In debug mode, the SDK runs commands on this machine.
        self._options = ApiParams(retries=0, debug=False, request_timeout=REQUEST_WAIT_S)

    async def sign_in(self) -> None:
        await AsyncSandbox.list(limit=1, **self._options).next_items()

    async def create(self, order: SandboxSpec) -> AsyncSandbox:
        # Left alone, its ports are public, and whatever `allow_out` does not name is allowed too.
        network = SandboxNetworkOpts(allow_public_traffic=False, deny_out=[EVERYWHERE])
        if order.hosts:
            network["allow_out"] = list(order.hosts)
        return await AsyncSandbox.create(
            os.environ.get("LAB_E2B_TEMPLATE") or "base",
            timeout=order.lifetime_s,
            lifecycle={"on_timeout": "kill"},
            metadata={LABEL: order.label},
            network=network,
            **self._options,
        )

    async def talk(self, sandbox: AsyncSandbox, argv: list[str], link: RemoteLink) -> None:
        command = await sandbox.commands.run(
            argv[-1],
            shell=["/usr/bin/env", *argv[:-1]],  # The SDK adds the command to these words, so no shell reads it.
            background=True,
            user="root",
            stdin=True,
            timeout=0,
            retain_output=False,
            on_stdout=link.on_stdout,
            on_stderr=link.on_stderr,
        )
        try:
            await until_one_ends(command.wait(), link.send_with(command.send_stdin))
        finally:
            await command.disconnect()

    async def destroy(self, sandbox: AsyncSandbox) -> None:
        await sandbox.kill()

    async def destroy_labelled(self, label: str) -> None:
        for found in await AsyncSandbox.list(SandboxQuery(metadata={LABEL: label}), **self._options).next_items():
            if found.metadata.get(LABEL) == label:  # The key may own sandboxes that are not the lab's.
                await AsyncSandbox.kill(found.sandbox_id, **self._options)

    async def close(self) -> None:
        """The SDK's connections belong to the process."""
