"""Joins the engine's containers to one stage. The gateway is the only other thing on their network."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from docker.models.containers import Container
from docker.types import IPAMConfig, IPAMPool

from sandboxes.errors import LabError
from sandboxes.machine.namespaces import configure_network
from sandboxes.machine.waiting import blocking
from sandboxes.providers.containers.engine import STAGE_LABEL, Engine
from sandboxes.stage.gateway import SANDBOX_LINK_INDEX
from sandboxes.stage.stage import Stage

ENGINE_RESOLVER = "127.0.0.11"


@asynccontextmanager
async def open_bridge(engine: Engine, stage: Stage) -> AsyncIterator[None]:
    assert stage.gateway
    name, subnet = stage.slot.name, stage.slot.subnet
    # The kernel removes a dead stage's links in its own time, so their names are not reused.
    bridge, port = (f"{kind}{secrets.token_hex(6)}" for kind in ("br", "gw"))
    engine_pid = engine.pid
    await blocking(
        engine.client.api.create_network,
        name,
        driver="bridge",
        # With no address on the bridge, the engine cannot be reached from it, and routes nothing between stages.
        options={"com.docker.network.bridge.inhibit_ipv4": "true", "com.docker.network.bridge.name": bridge},
        ipam=IPAMConfig(pool_configs=[IPAMPool(subnet=str(subnet), gateway=str(subnet[1]))]),
        labels={STAGE_LABEL: name},
    )
    try:
        await configure_network(
            stage.gateway.network,
            f"link add sandbox index {SANDBOX_LINK_INDEX} type veth peer name {port} netns {engine.network}",
            f"address add {subnet[1]}/{subnet.prefixlen} dev sandbox",
            "link set sandbox up",
        )
        await configure_network(engine.network, f"link set {port} master {bridge} up")
        yield
    finally:
        # A sandbox that lost its engine looks like one that crashed, which would be graded.
        if engine.pid != engine_pid:
            raise LabError("The lab's Docker engine died during the run.")
        await blocking(engine.forget_stage, name)


async def hide_engine_resolver(engine: Engine, container: Container) -> None:
    """The engine answers DNS inside each container, as root. A task must have no way to talk to it."""
    await blocking(container.reload)
    namespace = f"/proc/{engine.pid}/root{container.attrs['NetworkSettings']['SandboxKey']}"
    await configure_network(namespace, f"route add prohibit {ENGINE_RESOLVER}/32 table local")
