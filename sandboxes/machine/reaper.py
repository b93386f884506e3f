"""Clears what a lab left on the machine. It ends processes only by the lab's own cgroups."""

import asyncio
import shutil
from contextlib import closing
from pathlib import Path

from sandboxes.machine import cache, kernel
from sandboxes.machine.cgroups import Cgroup, unusable_reason
from sandboxes.machine.engine import Engine
from sandboxes.machine.layout import Layout, is_root
from sandboxes.machine.locks import locked, try_lock
from sandboxes.machine.waiting import blocking

SETUP_LOCK = "setup.lock"  # Held while a command arrives or leaves.
TENANTS_LOCK = "tenants.lock"  # Shared by every command that is using the lab.


def reap(data_dir: Path) -> None:
    """Clears everything if no command is using the lab, and otherwise the stages of those that died."""

    async def under_lock(layout: Layout) -> None:
        async with locked(layout.machine_dir / SETUP_LOCK):
            await blocking(clear_abandoned, layout)

    if Layout(data_dir).machine_dir.exists():
        asyncio.run(under_lock(Layout(data_dir)))


def clear_abandoned(layout: Layout) -> None:
    """The caller holds SETUP_LOCK."""
    if alone := try_lock(layout.machine_dir / TENANTS_LOCK):
        with alone:
            _clear_lab(layout)
        return
    for folder in layout.stages_dir.iterdir():
        if slot_lock := try_lock(layout.slots_dir / folder.name):
            with slot_lock:
                clear_abandoned_stage(layout, folder.name)


def clear_abandoned_stage(layout: Layout, name: str) -> None:
    """The caller holds the stage's slot."""
    if is_root():
        stage_cgroup(layout, name).kill()
        with closing(Engine(layout)) as engine:
            if engine.pid:
                engine.forget_stage(name)
    clear_stage(layout, name)


def clear_stage(layout: Layout, name: str) -> None:
    if is_root():
        stage_cgroup(layout, name).remove()
    _remove_folder(layout.stages_dir / name)


def stage_cgroup(layout: Layout, name: str) -> Cgroup:
    return Cgroup(layout.cgroup_name).child("sandboxes").child(name)


def _clear_lab(layout: Layout) -> None:
    """The engine is killed outright: its state is all in memory, and its mounts are in a namespace of its own."""
    if is_root() and not unusable_reason():
        Cgroup(layout.cgroup_name).remove()
    _remove_folder(layout.runtime_dir)
    cache.prune(layout)


def _remove_folder(folder: Path) -> None:
    if folder.is_mount():
        kernel.unmount(folder)
    if folder.exists():
        shutil.rmtree(folder)
