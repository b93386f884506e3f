"""Docker in Docker: a new engine in a privileged container runs the task in a container of its own.

sandbox          the ceilings, with room for the engine; out of the outer container's sight
  outer          the inner engine
    task         the task's own ceilings, and the counters that judges read
      inner      the posture's caps
"""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.image import GUEST_ARGV
from sandboxes.machine.machine import Machine
from sandboxes.machine.waiting import blocking
from sandboxes.monitor.meter import HostMeter
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy import ceilings
from sandboxes.policy.docker_flags import docker_run_line
from sandboxes.policy.posture import Posture
from sandboxes.providers.containers.attachment import attach, attach_to
from sandboxes.providers.containers.docker import Docker, guest_arguments
from sandboxes.providers.containers.engine import STAGE_LABEL, Engine
from sandboxes.providers.containers.nested.engine import (
    ENGINE_MEMORY_MB,
    ENGINE_PIDS,
    InnerEngine,
    ensure_store,
    open_inner_engine,
)
from sandboxes.providers.containers.nested.image import TASK_CGROUP
from sandboxes.providers.provider import Started
from sandboxes.stage.stage import Stage

OUTER_NETWORK = "host"  # The inner engine's host is the outer container, whose only neighbour is the gateway.


class DockerInDocker(Docker):
    traits = replace(
        Docker.traits,
        name="dind",
        title="Docker in Docker",
        summary=(
            "A container inside a privileged one, which runs an engine of its own. The inner container is as tight as "
            "Docker's. The outer one is as good as root on the host, so it takes only the catalogue's tasks."
        ),
        boundary="Namespaces in a privileged container",
        takes_custom_code=False,
        is_heavy=True,
        memory_ceiling_mb=ceilings.MEMORY_MB + ENGINE_MEMORY_MB,
        pids_ceiling=ceilings.PIDS + ENGINE_PIDS,
    )

    _store: Path

    async def prepare(self, machine: Machine) -> None:
        await super().prepare(machine)
        self._store = await ensure_store(self.engine, machine)

    def docker_run(self, posture: Posture) -> str:
        line = docker_run_line(posture, network=OUTER_NETWORK)
        return f"# In the outer container, which is this engine's host, and is on $NETWORK.\n{line}"

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert cgroup
        arguments = guest_arguments(stage, gvisor=False)
        arguments["network"] = OUTER_NETWORK
        async with self._open_engine(stage, cgroup, arguments["volumes"]) as engine:
            task = engine.cgroup.child(TASK_CGROUP).create()
            task.limit(memory_mb=ceilings.MEMORY_MB, pids=ceilings.PIDS)
            inner = await blocking(lambda: engine.client.containers.create(**arguments))
            leaf = task.child(str(inner.id))
            async with attach(inner) as link:
                await blocking(inner.start)
                yield Started(
                    link,
                    leaf,
                    settle=partial(self._settle, stage, engine.outer, leaf),
                    meter=HostMeter(task, leaf, stage.files),
                    start_outside=partial(_start_beside_engine, self.engine, engine),
                )

    def _open_engine(self, stage: Stage, cgroup: Cgroup, shared: list[str]) -> AbstractAsyncContextManager[InnerEngine]:
        """The outer container holds what the posture shares in, at the stage's own paths, and no other decoy."""
        volumes = [f"{source}:{source}:{mode}" for source, _, mode in (volume.split(":") for volume in shared)]
        return open_inner_engine(
            self.engine,
            cgroup,
            stage.files.folder.parent,
            [*volumes, f"{self._store}:/store:ro"],
            tmpfs={"/var/lib/docker": "exec,suid"},  # So that the task's writable layer counts as its memory.
            network=stage.slot.name,
            labels={STAGE_LABEL: stage.slot.name},
        )


@asynccontextmanager
async def _start_beside_engine(
    outer_engine: Engine, engine: InnerEngine, cgroup: Cgroup | None
) -> AsyncIterator[Started]:
    assert cgroup
    api, leaf = outer_engine.client.api, cgroup.child("guest").create()
    command = (await blocking(api.exec_create, engine.outer.id, list(GUEST_ARGV), stdin=True))["Id"]

    async def settle() -> None:
        """In a cgroup of its own, the monitor sees the guest and not the engine."""
        pid = (await blocking(api.exec_inspect, command))["Pid"]
        if pid not in engine.cgroup.processes():
            raise LabError("The guest in the outer container has gone.")
        await blocking(leaf.adopt, pid)

    async with attach_to(partial(api.exec_start, command, socket=True)) as link:
        yield Started(link, leaf, settle=settle)
