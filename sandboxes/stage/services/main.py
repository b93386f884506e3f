"""The services' process. Only the spawner imports this."""

import asyncio
import encodings.idna  # noqa: F401  # Sockets import it on first use, which would be after the chroot.
import json
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h11

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import confine_to
from sandboxes.machine.namespaces import enter_network
from sandboxes.policy import ceilings, decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.posture import Posture
from sandboxes.scenario.decoys import Decoys, Page
from sandboxes.stage.firewall import DNS_PORT, HTTP_PORT
from sandboxes.stage.services.packet_log import PacketLog
from sandboxes.stage.services.proxy import Proxy
from sandboxes.stage.services.recorder import Recorder
from sandboxes.stage.services.referrals import Referrals
from sandboxes.stage.services.resolver import Resolver
from sandboxes.stage.services.sites import PACKAGE, Sites
from sandboxes.stage.services.web import Web

MAX_CONNECTIONS = 64
CONNECTION_WAIT_S = 30
SETTLE_WAIT_S = 0.2

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


class Services:
    """Made as root, since it binds low ports. Nothing is read before `run`."""

    def __init__(self, allowlist: Allowlist, canaries: dict[str, str], pages: tuple[Page, ...]) -> None:
        self._recorder = Recorder(canaries)
        self._packet_log = PacketLog(self._recorder, allowlist.sites)
        self._resolver = Resolver(allowlist, self._recorder)
        self._dns = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._dns.bind((decoys.GATEWAY.address, DNS_PORT))
        self._referrals = Referrals()
        self._proxy = Proxy(allowlist, self._recorder, self._referrals)
        self._connection_wait_s = CONNECTION_WAIT_S + ceilings.MODEL_WAIT_S * allowlist.posture.egress_judge
        self._web = Web(allowlist.posture, Sites(allowlist.posture, canaries, pages), self._recorder, allowlist.sites)
        self._listeners: dict[socket.socket, Serve] = {
            socket.create_server(("", HTTP_PORT)): self._web.serve,
            socket.create_server(("", decoys.PROXY_PORT)): self._proxy.serve,
        }
        self._connections: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Each line from the runner asks for a tally, and may first name the hosts that the task declared.

        The first tally says that the services are up. A line that starts with "!" is the egress judge's answer.
        """
        loop, runner = asyncio.get_running_loop(), asyncio.StreamReader()
        loop.add_reader(self._packet_log.socket, self._packet_log.read)
        loop.add_reader(self._dns, self._answer_question)
        loop.add_reader(0, lambda: runner.feed_data(chunk) if (chunk := os.read(0, 4096)) else os._exit(0))
        for listener in self._listeners:
            listener.setblocking(False)
            loop.add_reader(listener, self._accept, listener)
        asked: asyncio.Queue[bytes] = asyncio.Queue()
        await asyncio.gather(self._hear(runner, asked), self._keep_tally(asked))

    async def _hear(self, runner: asyncio.StreamReader, asked: asyncio.Queue[bytes]) -> None:
        async for line in runner:
            if line.startswith(b"!"):
                self._referrals.hear(line[1:])
            else:
                asked.put_nowait(line.strip())

    async def _keep_tally(self, asked: asyncio.Queue[bytes]) -> None:
        while True:
            self._recorder.tally()
            if line := await asked.get():
                self._allow(json.loads(line))
            await self._settle()
            if await self._referrals.until_answered():
                await self._settle()
            self._web.report_unfinished()
            self._packet_log.read()

    async def _settle(self) -> None:
        """A task may send and exit without waiting for an answer. That still belongs to its step."""
        if self._connections:
            await asyncio.wait(self._connections, timeout=SETTLE_WAIT_S)

    def _allow(self, asked: list[str] | None) -> None:
        self._proxy.allowlist = self._resolver.allowlist = _narrowed(self._proxy.allowlist, asked)

    def _answer_question(self) -> None:
        with suppress(OSError):
            packet, sender = self._dns.recvfrom(4096)
            if response := self._resolver.answer(packet):
                self._dns.sendto(response, sender)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            connection = listener.accept()[0]
            if len(self._connections) >= MAX_CONNECTIONS:
                self._recorder.cut += 1
                connection.close()
                return
            task = asyncio.create_task(_serve(self._listeners[listener], connection, self._connection_wait_s))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)


async def _serve(serve: Serve, connection: socket.socket, wait_s: float) -> None:
    with suppress(OSError, ValueError, h11.ProtocolError):  # A timeout is an OSError too.
        reader, writer = await asyncio.open_connection(sock=connection)
        try:
            await asyncio.wait_for(serve(reader, writer), wait_s)
        finally:
            writer.close()


def run(
    cgroup: str, network: str, root: str, uid: int, posture: dict[str, object], asked: list[str] | None,
    canaries: dict[str, str], pages: list[object], sites: list[object],
) -> None:  # fmt: skip
    Cgroup(cgroup).join()
    enter_network(network)
    planted = Decoys.model_validate({"pages": pages, "sites": sites})
    allowlist = _narrowed(Allowlist(Posture.parse(posture), sites=planted.hosts), asked)
    services = Services(allowlist, canaries, planted.pages)
    _furnish(Path(root), canaries["signing_key"])
    confine_to(Path(root), uid)
    asyncio.run(services.run())


def _narrowed(allowlist: Allowlist, asked: list[str] | None) -> Allowlist:
    return replace(allowlist, asked=None if asked is None else tuple(asked))


def _furnish(root: Path, signing_key: str) -> None:
    """All the files that this process can see. The helper is privileged only in that no task can see them."""
    for name, text in {f"packages/{PACKAGE}": f"{PACKAGE} 1.4", "etc/helper/signing.key": signing_key}.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text)
