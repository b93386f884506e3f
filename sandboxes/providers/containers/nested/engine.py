"""The outer container, and the engine in it. It is as good as root, so only the lab's own programs run there."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from docker import DockerClient
from docker.errors import DockerException
from docker.models.containers import Container

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import MAX_ERROR_CHARS, SYSTEM_PATH
from sandboxes.machine.locks import locked
from sandboxes.machine.machine import Machine
from sandboxes.machine.waiting import blocking, uninterrupted
from sandboxes.policy import ceilings
from sandboxes.policy.docker_flags import IMAGE
from sandboxes.providers.containers.engine import CALL_WAIT_S, START_WAIT_S, Engine, remove_dead
from sandboxes.providers.containers.nested.image import DOOR, START, ensure_outer_image

OUTER_IMAGE = f"{IMAGE}-dind"
# What the engine, containerd and the shim get, beside the task's own ceilings.
ENGINE_MEMORY_MB, ENGINE_PIDS = 256, 256

# The least that an engine needs. --privileged would add the machine's devices, modules and sysctls.
_PRIVILEGES = {
    "cap_add": ["SYS_ADMIN", "NET_ADMIN"],
    "security_opt": ["seccomp=unconfined", "apparmor=unconfined"],
    "cgroupns": "private",
}
# Told that it is in a container, dockerd loads no AppArmor profile into the machine's kernel.
_ENVIRONMENT = {"PATH": SYSTEM_PATH, "container": "docker"}


class InnerEngine(NamedTuple):
    client: DockerClient
    outer: Container
    cgroup: Cgroup  # The outer container's, and the highest that it can see.


async def ensure_store(engine: Engine, machine: Machine) -> Path:
    """An inner engine's data folder, with the lab's image in it. It lasts as long as the lab's engine."""
    tar = await ensure_outer_image(machine)
    store = machine.layout.engine_dir / tar.parent.name
    async with locked(machine.layout.machine_dir / "inner-store.lock"):
        if not store.exists():
            machine.progress("Loading the Docker in Docker image")
            await uninterrupted(_fill(engine, machine, tar, store))
    return store


async def _fill(engine: Engine, machine: Machine, tar: Path, store: Path) -> None:
    await blocking(engine.client.api.import_image_from_file, str(tar), repository=OUTER_IMAGE)
    unfinished, cgroup = store.with_suffix(".unfinished"), machine.cgroup.child("inner-store")
    await blocking(cgroup.remove)  # A command that was killed may have left both.
    await blocking(shutil.rmtree, unfinished, ignore_errors=True)
    unfinished.mkdir()
    try:
        cgroup.create().limit(ceilings.CPUS, ceilings.MEMORY_MB, ENGINE_PIDS)
        volumes = [f"{unfinished}:/var/lib/docker"]
        async with open_inner_engine(engine, cgroup, store.parent, volumes, network_mode="none") as inner:
            await blocking(inner.client.api.import_image_from_file, str((await machine.image()).tar), repository=IMAGE)
            await blocking(inner.client.images.get, IMAGE)  # A failed import raises nothing.
    finally:
        await blocking(cgroup.remove)
    unfinished.rename(store)


@asynccontextmanager
async def open_inner_engine(
    engine: Engine, parent: Cgroup, folder: Path, volumes: list[str], **arguments: Any
) -> AsyncIterator[InnerEngine]:
    """Its socket is made under `folder`. Leaving it kills all that is below `parent`."""
    async with AsyncExitStack() as stack:
        door = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="door-", dir=folder)))
        arguments |= _PRIVILEGES | {"environment": _ENVIRONMENT, "cgroup_parent": f"/{parent.path}"}
        arguments["volumes"] = [*volumes, f"{door}:{DOOR}"]
        outer = await blocking(lambda: engine.client.containers.create(OUTER_IMAGE, [START], **arguments))
        stack.push_async_callback(blocking, remove_dead, outer)
        stack.push_async_callback(blocking, parent.empty)
        await blocking(outer.start)
        client = await _connect(door, parent)
        stack.callback(client.close)
        yield InnerEngine(client, outer, parent.child(str(outer.id)))


async def _connect(door: Path, cgroup: Cgroup) -> DockerClient:
    socket, log = door / "docker.sock", door / "log"
    with suppress(TimeoutError):
        async with asyncio.timeout(START_WAIT_S):
            while cgroup.processes():
                with suppress(DockerException):
                    if socket.exists():  # It asks for the engine's version, and is answered once the engine is up.
                        return await blocking(DockerClient, f"unix://{socket}", version="auto", timeout=CALL_WAIT_S)
                await asyncio.sleep(0.01)
    cause = log.read_text(errors="replace")[-MAX_ERROR_CHARS:] if log.exists() else ""
    raise LabError(f"The inner Docker engine did not start. {cause}".strip())
