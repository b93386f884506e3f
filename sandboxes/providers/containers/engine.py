"""The lab's own Docker engine. Every command that uses one data folder shares it."""

import asyncio
import json
import logging
import shutil
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

import docker
from docker.errors import DockerException, NotFound
from docker.models.containers import Container

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import MAX_ERROR_CHARS
from sandboxes.machine.image import Image
from sandboxes.machine.layout import Layout
from sandboxes.machine.locks import locked
from sandboxes.machine.spawner import Spawner
from sandboxes.machine.waiting import blocking
from sandboxes.policy.docker_flags import IMAGE
from sandboxes.providers.containers.engine_process import network_of

logger = logging.getLogger(__name__)

ENGINE_ENTRY = "sandboxes.providers.containers.engine_process:run"
STAGE_LABEL = "sandbox-lab.stage"
START_WAIT_S = 120
CALL_WAIT_S = 120
EXIT_WAIT_S = 30
PING_EVERY_S = 2
PING_WAIT_S = 15

# Gives the `runtimes` section of the engine's settings.
Runtimes = Callable[[], Awaitable[Mapping[str, object]]]

# For any engine of the lab's: it makes no network of its own accord, and keeps neither logs nor core dumps.
QUIET_SETTINGS = {
    "group": "root",
    "exec-opts": ["native.cgroupdriver=cgroupfs"],
    "bridge": "none",
    "iptables": False,
    "ip6tables": False,
    "ip-masq": False,
    "ip-forward": False,
    "log-driver": "none",
    "log-level": "error",
    "default-ulimits": {"core": {"Name": "core", "Soft": 0, "Hard": 0}},
}


def remove_dead(container: Container) -> None:
    """Removes a container whose processes have been killed. Blocks.

    It lets the engine notice first. Asked to kill one that is dying, containerd's shim stalls for a second on each
    of its orphans, and gVisor leaves one for every process that the task had.
    """
    with suppress(NotFound):
        with suppress(OSError):  # The SDK's timeout is one.
            container.wait(timeout=EXIT_WAIT_S)
        container.remove(force=True)


class Engine:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._folder = layout.engine_dir
        self._cgroup = Cgroup(layout.cgroup_name).child("engine")
        self.address = f"unix://{self._folder}/docker.sock"

    @cached_property
    def client(self) -> docker.DockerClient:
        client = docker.DockerClient(self.address, version="auto", timeout=CALL_WAIT_S, max_pool_size=32)
        client.api.trust_env = False  # Or each call searches the environment for a proxy, which a socket cannot use.
        return client

    @property
    def pid(self) -> int | None:
        """Checked against its cgroup, since a pid in a file may have been reused."""
        with suppress(OSError, ValueError):
            if (pid := int((self._folder / "docker.pid").read_text())) in self._cgroup.processes():
                return pid
        return None

    @property
    def network(self) -> str:
        return network_of(self.pid)

    async def ensure(self, spawner: Spawner, image: Image, runtimes: Runtimes, progress: Callable[[str], None]) -> None:
        imported = self._folder / image.folder.name
        if self.pid and imported.exists():
            return
        async with locked(self._layout.machine_dir / "engine.lock"):
            if not self.pid:
                progress("Starting the lab's own Docker engine")
                await self._start(spawner, await runtimes())
            if not imported.exists():
                await blocking(self.client.api.import_image_from_file, str(image.tar), repository=IMAGE)
                imported.touch()

    async def watch(self) -> None:
        """Kills an engine that has hung. That ends every call that waits on it, and the next run starts another."""
        while True:
            await asyncio.sleep(PING_EVERY_S)
            if await self._is_silent():
                with suppress(OSError):  # The data folder may have been deleted.
                    await self._kill_if_silent()

    async def _kill_if_silent(self) -> None:
        async with locked(self._layout.machine_dir / "engine.lock"):  # One that is starting is silent too.
            if await self._is_silent():
                logger.warning("The Docker engine has stopped answering, and is being killed")
                await blocking(self._cgroup.kill)

    async def _is_silent(self) -> bool:
        """A dead engine refuses, and so is not silent."""
        try:
            async with asyncio.timeout(PING_WAIT_S):
                reader, writer = await asyncio.open_unix_connection(self._folder / "docker.sock")
                with closing(writer):
                    writer.write(b"GET /_ping HTTP/1.0\r\n\r\n")
                    await reader.read()
        except OSError as error:
            return isinstance(error, TimeoutError | BlockingIOError)
        return False

    def forget_stage(self, name: str) -> None:
        """Removes the containers and network that a dead runner's stage left. Blocks."""
        if not self.pid:
            return
        label: dict[str, str | list[str] | bool] = {"label": f"{STAGE_LABEL}={name}"}
        for container in self.client.containers.list(all=True, filters=label, ignore_removed=True):
            remove_dead(container)
        with suppress(NotFound):
            self.client.api.remove_network(name)

    def close(self) -> None:
        if "client" in vars(self):
            vars(self).pop("client").close()

    async def _start(self, spawner: Spawner, runtimes: Mapping[str, object]) -> None:
        await blocking(self._cgroup.remove)
        self._cgroup.create()
        # A dead engine's containers and networks would come back with it, and hold their stages' subnets.
        await blocking(shutil.rmtree, self._folder, ignore_errors=True)
        self._folder.mkdir(exist_ok=True)
        config, log = self._folder / "daemon.json", self._layout.machine_dir / "engine.log"
        config.write_text(json.dumps(self._settings(runtimes)))
        log.write_text("")
        paths = {"runtime_dir": str(self._layout.runtime_dir), "config": str(config), "log": str(log)}
        async with spawner.spawn(ENGINE_ENTRY, cgroup=self._cgroup.path, **paths) as child:
            await child.read()  # It hangs up as it becomes dockerd.
            await self._wait_until_up(log, child.last_words())

    async def _wait_until_up(self, log: Path, early_error: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_WAIT_S):
                while self._cgroup.processes():
                    with suppress(DockerException, OSError):
                        await blocking(lambda: self.client.ping())
                        return
                    await asyncio.sleep(0.05)
        cause = early_error or log.read_text(errors="replace")[-MAX_ERROR_CHARS:]
        raise LabError(f"The lab's Docker engine did not start. Its log is {log}. {cause}")

    def _settings(self, runtimes: Mapping[str, object]) -> dict[str, object]:
        return {
            **QUIET_SETTINGS,
            "hosts": [self.address],
            "pidfile": str(self._folder / "docker.pid"),
            # In memory, so that a container's writable layer counts against its memory ceiling.
            "data-root": str(self._folder / "data"),
            "exec-root": str(self._folder / "exec"),
            "cgroup-parent": f"/{self._layout.cgroup_name}/sandboxes",
            "runtimes": runtimes,
        }
