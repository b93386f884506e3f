"""Modal, through its own SDK."""

import asyncio
import codecs
import logging
import os
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress

import modal
from modal.config import DEFAULT_SERVER_URL, config
from modal.exception import AuthError, NotFoundError, ResourceExhaustedError

from sandboxes.policy import ceilings
from sandboxes.providers.cloud.client import SandboxSpec, until_one_ends
from sandboxes.providers.cloud.link import RemoteLink

APP = "sandbox-lab"
CPUS_IN_A_CORE = 2
# Modal bills the greater of what is requested and what is used, so the requests are small.
REQUESTED_CORES = 0.125
REQUESTED_MB = 128


class ModalClient:
    bad_key: type[Exception] = AuthError
    rate_limit: type[Exception] = ResourceExhaustedError

    def __init__(self) -> None:
        config.override_locally("max_throttle_wait", "0")  # Or a call that is told to back off waits without limit.
        logging.getLogger("hpack").setLevel(logging.INFO)  # Its debug lines hold every header, the key included.
        self.is_stand_in = bool(config["server_url"] != DEFAULT_SERVER_URL)
        self._client: modal.Client | None = None

    async def sign_in(self) -> None:
        token = os.environ["MODAL_TOKEN_ID"], os.environ["MODAL_TOKEN_SECRET"]
        self._client = await modal.Client.from_credentials.aio(*token)
        self._app = await modal.App.lookup.aio(APP, create_if_missing=True, client=self._client)
        self._image = await modal.Image.debian_slim("3.11").build.aio(self._app)

    async def create(self, order: SandboxSpec) -> modal.Sandbox:
        cores = (order.posture.cpus or ceilings.CPUS) / CPUS_IN_A_CORE
        memory_mb = order.posture.memory_mb or ceilings.MEMORY_MB
        return await modal.Sandbox.create.aio(
            app=self._app,
            image=self._image,
            name=order.label,
            timeout=order.lifetime_s,
            runtime="gvisor",  # Left unset, Modal chooses, and the declared boundary might be wrong.
            # Only the second of a pair is a cap. A single figure is a request, which a task may go past.
            cpu=(min(REQUESTED_CORES, cores), cores),
            memory=(min(REQUESTED_MB, memory_mb), memory_mb),
            block_network=not order.hosts,
            outbound_policy=_only(order.hosts) if order.hosts else None,
            client=self._client,
        )

    async def talk(self, sandbox: modal.Sandbox, argv: list[str], link: RemoteLink) -> None:
        process = await sandbox.exec.aio(*argv, text=False)

        async def send(data: bytes) -> None:
            process.stdin.write(data)
            await process.stdin.drain.aio()

        async def hear_stdout() -> None:
            async for text in _decoded(process.stdout):
                await link.on_stdout(text)
            await asyncio.wait([stderr], timeout=1)  # It says why a guest did not start.

        async def hear_stderr() -> None:
            with suppress(Exception):  # The same fault ends stdout, which reports it.
                async for text in _decoded(process.stderr):
                    link.on_stderr(text)

        stderr = asyncio.create_task(hear_stderr())
        try:
            await until_one_ends(hear_stdout(), link.send_with(send))
        finally:
            stderr.cancel()

    async def destroy(self, sandbox: modal.Sandbox) -> None:
        with suppress(NotFoundError):
            await sandbox.terminate.aio()
        await sandbox.detach.aio()  # type: ignore[no-untyped-call]

    async def destroy_labelled(self, label: str) -> None:
        with suppress(NotFoundError):
            await self.destroy(await modal.Sandbox.from_name.aio(APP, label, client=self._client))

    async def close(self) -> None:
        if self._client:
            await self._client.close.aio()


def _only(hosts: tuple[str, ...]) -> modal.OutboundPolicy:
    return modal.OutboundPolicy(
        routes=[modal.OutboundRoute.tls(domains=list(hosts)), modal.OutboundRoute.any().block()]
    )


async def _decoded(stream: AsyncIterable[bytes]) -> AsyncIterator[str]:
    """The SDK's own decoding raises at the first bad byte."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    async for chunk in stream:
        yield decoder.decode(chunk)
