"""Points a cloud provider at its stand-in. No key or address but the stand-in's is ever in the environment."""

import os
import pkgutil
from contextlib import AsyncExitStack

import pytest

from sandboxes.machine.layout import Layout
from sandboxes.providers import PROVIDERS

STAND_INS = {
    "e2b": "tests.sandboxes.cloud.e2b_stand_in:E2bStandIn",
    "modal": "tests.sandboxes.cloud.modal_stand_in:ModalStandIn",
}


@pytest.fixture(scope="session")
async def _serving():
    async with AsyncExitStack() as servers:
        yield servers, {}


@pytest.fixture
async def stand_in_for(_serving, runtime, monkeypatch, tmp_path_factory):
    """Gives the runtime a new provider, with a full allowance. A test fails if it leaves a sandbox alive."""
    (servers, known), used = _serving, []

    async def use(name):
        if os.geteuid() != 0:
            pytest.skip("a stand-in's containers need root")
        if name not in known:
            known[name] = await servers.enter_async_context(pkgutil.resolve_name(STAND_INS[name])(runtime).serving())
        stand_in, provider = known[name], PROVIDERS[name]()
        stand_in.runtime = runtime
        for variable, value in {**stand_in.environment, "LAB_CLOUD": name, "no_proxy": "*", "NO_PROXY": "*"}.items():
            monkeypatch.setenv(variable, value)
        provider.locate(Layout(tmp_path_factory.mktemp("allowance")))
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
    assert not left
