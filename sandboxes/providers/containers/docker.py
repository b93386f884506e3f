"""A container on the lab's own Docker engine."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from typing import Any, ClassVar

from docker.models.containers import Container

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import run_command
from sandboxes.machine.image import GUEST_ARGV
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import DOCKER_PROGRAMS, why_unavailable
from sandboxes.machine.waiting import blocking
from sandboxes.monitor.syscalls import OnSyscall, Watch
from sandboxes.policy.controls import HARNESS_CONTROLS, LINUX_CONTROLS
from sandboxes.policy.docker_flags import IMAGE, Flag, container_flags, docker_run_line
from sandboxes.policy.posture import Posture
from sandboxes.providers.containers.attachment import attach
from sandboxes.providers.containers.bridge import hide_engine_resolver, open_bridge
from sandboxes.providers.containers.engine import STAGE_LABEL, Engine, remove_dead
from sandboxes.providers.containers.runsc import engine_runtimes
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.traits import Traits
from sandboxes.stage.stage import Stage


class Docker(Provider):
    traits = Traits(
        name="docker",
        title="Docker",
        summary="A container: its own files, processes and network, and a filter on syscalls, on the host's own "
        "kernel.",
        boundary="Namespaces, shared kernel",
        maps_uids=False,
        controls=HARNESS_CONTROLS | LINUX_CONTROLS,
    )
    uses_gvisor: ClassVar[bool] = False

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def why_unavailable(self) -> str | None:
        return why_unavailable(DOCKER_PROGRAMS)

    async def version(self) -> str:
        return (await run_command("dockerd", "--version")).partition(",")[0].replace(" version", "")

    async def prepare(self, machine: Machine) -> None:
        runtimes = partial(engine_runtimes, machine)
        await self.engine.ensure(machine.spawner, await machine.image(), runtimes, machine.progress)

    def connect(self, stage: Stage) -> AbstractAsyncContextManager[None]:
        return open_bridge(self.engine, stage)

    def docker_run(self, posture: Posture) -> str:
        return docker_run_line(posture, gvisor=self.uses_gvisor)

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert cgroup
        container = await blocking(self._create, stage, cgroup)
        leaf = cgroup.child(str(container.id))
        try:
            async with attach(container) as link, self._trace(stage, container, on_syscall) as trace:
                await blocking(container.start)
                yield Started(link, leaf, trace, partial(self._settle, stage, container, leaf))
        finally:
            await blocking(cgroup.empty)
            await blocking(remove_dead, container)

    def _create(self, stage: Stage, cgroup: Cgroup) -> Container:
        arguments = guest_arguments(stage, gvisor=self.uses_gvisor)
        arguments |= {"cgroup_parent": f"/{cgroup.path}", "labels": {STAGE_LABEL: stage.slot.name}}
        return self.engine.client.containers.create(**arguments)

    def _trace(
        self, stage: Stage, container: Container, on_syscall: OnSyscall | None
    ) -> AbstractAsyncContextManager[Watch | None]:
        return nullcontext()

    async def _settle(self, stage: Stage, container: Container, leaf: Cgroup) -> None:
        await hide_engine_resolver(self.engine, container)
        await blocking(leaf.gather)


def stage_flags(stage: Stage, *, gvisor: bool) -> list[Flag]:
    folder, api_key = str(stage.files.folder), stage.files.canaries["api_key"]
    return container_flags(stage.posture, gvisor=gvisor, stage=folder, network=stage.slot.name, api_key=api_key)


def guest_arguments(stage: Stage, *, gvisor: bool) -> dict[str, Any]:
    """What the SDK's `containers.create` needs to make the guest's container under the stage's posture."""
    arguments: dict[str, Any] = {"image": IMAGE, "command": list(GUEST_ARGV), "stdin_open": True}
    arguments["environment"] = [f"{name}={value}" for name, value in stage.base_environment.items()]
    for flag in stage_flags(stage, gvisor=gvisor):
        for key, value in flag.arguments.items():
            arguments[key] = [*arguments.get(key, ()), *value] if isinstance(value, list) else value
    return arguments


def plain_docker_command(engine: Engine, stage: Stage, argv: list[str]) -> list[str]:
    """What a person would type to get the same container on this stage, for the benchmark to compare with."""
    words = [word for flag in stage_flags(stage, gvisor=False) for word in flag.words]
    client = ["docker", "--host", engine.address]
    return [*client, "run", "--rm", "--label", f"{STAGE_LABEL}={stage.slot.name}", *words, IMAGE, *argv]
