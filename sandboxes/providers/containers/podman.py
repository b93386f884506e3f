"""The same container under Podman, with no daemon, in a user namespace whose root is one of the stage's uids."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from sandboxes.machine import uids
from sandboxes.machine.cache import cached
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import find_program
from sandboxes.machine.image import GUEST_ARGV
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import PODMAN_PROGRAMS, why_unavailable
from sandboxes.machine.spawner import Spawner
from sandboxes.machine.waiting import blocking
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy.docker_flags import IMAGE, container_flags, docker_run_line
from sandboxes.policy.posture import Posture
from sandboxes.providers.containers import podman_process
from sandboxes.providers.containers.docker import Docker
from sandboxes.providers.provider import Provider, Started
from sandboxes.stage.stage import Stage

IMPORT_ENTRY, RUN_ENTRY = (f"{podman_process.__name__}:{name}" for name in ("import_image", "run"))
STORE, VERSION = "store", "version"


class Podman(Provider):
    traits = replace(
        Docker.traits,
        name="podman",
        title="Podman",
        summary="A container with no daemon, in a user namespace: its root is not the machine's. It still calls "
        "the host's own kernel.",
        boundary="Namespaces, with users of its own",
        maps_uids=True,
        is_heavy=True,
    )

    def __init__(self) -> None:
        self._spawner = Spawner([IMPORT_ENTRY, RUN_ENTRY])
        self._store: Path | None = None

    def why_unavailable(self) -> str | None:
        return why_unavailable(PODMAN_PROGRAMS)

    async def version(self) -> str:
        """As noted with the store, since even `podman --version` reads the machine's settings."""
        return self._store.with_name(VERSION).read_text() if self._store else ""

    async def prepare(self, machine: Machine) -> None:
        if not self._store:
            machine.resources.push_async_callback(self._spawner.stop)
            self._store = await self._ensure_store(machine)
        await self._spawner.start()

    def connect(self, stage: Stage) -> AbstractAsyncContextManager[None]:
        assert stage.gateway
        return stage.gateway.link_sandbox(stage.slot.subnet)

    def docker_run(self, posture: Posture) -> str:
        return docker_run_line(posture, start=("podman", "run", *_id_maps("$FIRST_UID")))

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert stage.cgroup
        assert stage.gateway
        assert cgroup
        # Podman and its monitor stay outside the sandbox's cgroup, as Docker's engine and shim do.
        outside = stage.cgroup.child(f"podman-{cgroup.unified.name}").create()
        place = {"network": stage.gateway.sandbox_network, "files": str(stage.files.folder), "store": str(self._store)}

        async def settle() -> None:
            started.leaf = cgroup.child(next(cgroup.folder("pids").glob("libpod-*")).name)
            await blocking(started.leaf.gather)

        try:
            async with self._spawner.spawn(
                RUN_ENTRY, cgroup=outside.path, **place, words=_words(stage, cgroup)
            ) as link:
                yield (started := Started(link, None, settle=settle))
        finally:
            await blocking(outside.empty)
            await blocking(cgroup.empty)

    async def _ensure_store(self, machine: Machine) -> Path:
        image = await machine.image()

        async def build(folder: Path) -> None:
            machine.progress("Giving Podman the sandbox image")
            (folder / STORE).mkdir()
            cgroup = machine.cgroup.child("builds").create()
            place = {"cgroup": cgroup.path, "store": str(folder / STORE), "tar": str(image.tar)}
            async with self._spawner.spawn(IMPORT_ENTRY, **place) as importer:
                version = await importer.first_line("Podman")
            (folder / VERSION).write_text(f"Podman {version.decode().split()[-1]}")

        program = Path(str(find_program("podman"))).stat()
        inputs: list[str | Path] = [Path(podman_process.__file__), image.folder.name, str(program.st_mtime_ns)]
        return await cached(machine.layout, "podman", inputs, build) / STORE


def _id_maps(first_uid: object) -> list[str]:
    return [f"--{kind}map=0:{first_uid}:{uids.MAPPED_UIDS}" for kind in ("uid", "gid")]


def _words(stage: Stage, cgroup: Cgroup) -> list[str]:
    """What follows `podman run`."""
    api_key, network = stage.files.canaries["api_key"], "ns:" + podman_process.NETWORK
    flags = container_flags(stage.posture, gvisor=False, stage=podman_process.FILES, network=network, api_key=api_key)
    return [
        *_id_maps(stage.slot.first_uid),
        f"--cgroup-parent=/{cgroup.path}",
        *(f"--env={name}={value}" for name, value in stage.base_environment.items()),
        *(word for flag in flags for word in flag.words),
        IMAGE,
        *GUEST_ARGV,
    ]
