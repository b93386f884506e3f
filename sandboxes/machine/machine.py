"""One command's hold on the machine. The first to arrive sets the lab up, and the last to leave takes it down."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from sandboxes.errors import LabError
from sandboxes.machine import kernel, reaper
from sandboxes.machine.capacity import sandbox_memory_mb
from sandboxes.machine.cgroups import LAB_WEIGHT, Cgroup
from sandboxes.machine.image import Image, ensure_image
from sandboxes.machine.layout import Layout, is_root
from sandboxes.machine.locks import locked, try_lock
from sandboxes.machine.spawner import Spawner
from sandboxes.machine.waiting import blocking, uninterrupted

# What all of a lab's sandboxes may use together.
ALL_PIDS = 16_000


@dataclass
class Machine:
    layout: Layout
    progress: Callable[[str], None]
    spawner: Spawner
    forget_stage: reaper.ForgetStage
    resources: AsyncExitStack  # Closed before the lab is taken down.
    _image: Image | None = None

    @property
    def cgroup(self) -> Cgroup:
        return Cgroup(self.layout.cgroup_name)

    async def image(self) -> Image:
        self._image = self._image or await ensure_image(self.layout, self.progress)
        return self._image


@asynccontextmanager
async def open_machine(
    layout: Layout, progress: Callable[[str], None], entries: Sequence[str], forget_stage: reaper.ForgetStage
) -> AsyncIterator[Machine]:
    """`entries` are what the layers above will spawn."""
    layout.machine_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with AsyncExitStack() as resources:
        resources.push_async_callback(lambda: uninterrupted(_leave(layout, forget_stage)))
        async with locked(layout.machine_dir / reaper.SETUP_LOCK):
            await blocking(reaper.clear_abandoned, layout, forget_stage)
            if not layout.runtime_dir.exists():
                _set_up(layout)
            if is_root():  # Each time, since a command may have died while a step of its was favoured.
                Cgroup(layout.cgroup_name).weigh(LAB_WEIGHT)
            if not (tenancy := try_lock(layout.machine_dir / reaper.TENANTS_LOCK, shared=True)):
                raise LabError(f"Another program holds a lock in {layout.machine_dir}.")
            resources.enter_context(tenancy)
        machine = Machine(layout, progress, Spawner(entries), forget_stage, resources)
        resources.push_async_callback(machine.spawner.stop)
        yield machine


async def _leave(layout: Layout, forget_stage: reaper.ForgetStage) -> None:
    layout.machine_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # It may have been deleted meanwhile.
    await reaper.reap(layout, forget_stage)


def _set_up(layout: Layout) -> None:
    if is_root():
        # The size leaves room for the image beside all that the sandboxes can be charged for.
        kernel.mount_tmpfs(layout.runtime_dir, f"size={sandbox_memory_mb() + 1024}m,nr_inodes=0,mode=700", flags=0)
        kernel.mount("none", layout.runtime_dir, flags=kernel.SHARED)
        sandboxes = Cgroup(layout.cgroup_name).create().child("sandboxes").create()
        sandboxes.limit(memory_mb=sandbox_memory_mb(), pids=ALL_PIDS)
    for folder in (layout.stages_dir, layout.trace_dir, layout.slots_dir):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
