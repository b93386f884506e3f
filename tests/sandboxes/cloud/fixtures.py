"""Points a cloud provider at its stand-in. No key or address but the stand-in's is ever in the environment."""

import asyncio
import os
import pkgutil
import re
from contextlib import AsyncExitStack

import pytest

from sandboxes.machine.layout import Layout
from sandboxes.providers.registry import PROVIDERS

STAND_INS = {
    "e2b": "tests.sandboxes.cloud.e2b_stand_in:E2bStandIn",
    "modal": "tests.sandboxes.cloud.modal_stand_in:ModalStandIn",
}


class DeadEnd:
    """The SDKs' proxy for every host but the stand-ins'. It notes whom each request is for, and passes none on."""

    def __init__(self):
        self.hosts = []

    async def listen(self):
        server = await asyncio.start_server(self._note, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        settings = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), f"http://127.0.0.1:{self.port}")
        settings["no_proxy"] = "127.0.0.1"
        self.environment = settings | {name.upper(): value for name, value in settings.items()}
        return server

    async def _note(self, reader, writer):
        self.hosts += re.findall(rb"^[A-Z]+ (?:http://)?([^:/ ]+)", await reader.read(512))
        writer.close()


@pytest.fixture(scope="session")
async def _serving():
    """They last the whole session, since E2B's SDK reads its proxy only once."""
    async with AsyncExitStack() as servers:
        dead_end = DeadEnd()
        await servers.enter_async_context(await dead_end.listen())
        yield servers, dead_end, {}


@pytest.fixture
async def stand_in_for(_serving, runtime, monkeypatch, tmp_path_factory):
    """Gives the runtime a new provider, with a full allowance. A sandbox left alive, or a call out, fails a test."""
    (servers, dead_end, known), used = _serving, []

    async def use(name):
        if os.geteuid() != 0:
            pytest.skip("a stand-in's containers need root")
        if name not in known:
            known[name] = await servers.enter_async_context(pkgutil.resolve_name(STAND_INS[name])(runtime).serving())
        stand_in, provider = known[name], PROVIDERS[name](Layout(tmp_path_factory.mktemp("allowance")))
        stand_in.runtime, stand_in.dead_end = runtime, dead_end
        await runtime.ready("docker")  # Building its image needs the machine's own proxy, if it has one.
        for variable, value in {**stand_in.environment, **dead_end.environment, "LAB_CLOUD": name}.items():
            monkeypatch.setenv(variable, value)
        provider.creation_gap_s = 0
        monkeypatch.setitem(runtime.providers, name, provider)
        # What the runtime remembers of the provider that this one replaces.
        runtime._prepared.discard(name)
        runtime._failures.pop(name, None)
        used.append(stand_in)
        return stand_in

    yield use
    left = [box.label for stand_in in used for box in stand_in.alive]
    for stand_in in used:
        await stand_in.clear()
    called, dead_end.hosts = set(dead_end.hosts), []
    assert not left, f"still alive: {left}"
    assert called <= {b"localhost"}, f"an SDK called {called}"
