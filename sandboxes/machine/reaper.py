"""Clears what a lab left on the machine. It ends processes only by the lab's own cgroups."""

import shutil
from collections.abc import Callable
from pathlib import Path

from sandboxes.machine import cache, kernel
from sandboxes.machine.cgroups import Cgroup, unusable_reason
from sandboxes.machine.layout import Layout, is_root
from sandboxes.machine.locks import locked, try_lock
from sandboxes.machine.waiting import blocking

SETUP_LOCK = "setup.lock"  # Held while a command arrives or leaves.
TENANTS_LOCK = "tenants.lock"  # Shared by every command that is using the lab.


# Removes what a provider keeps of a stage outside the stage's cgroup and folder, given the stage's name.
ForgetStage = Callable[[str], None]


async def reap(layout: Layout, forget_stage: ForgetStage) -> None:
    """Clears everything if no command is using the lab, and otherwise the stages of those that died."""
    async with locked(layout.machine_dir / SETUP_LOCK):
        await blocking(clear_abandoned, layout, forget_stage)


def clear_abandoned(layout: Layout, forget_stage: ForgetStage) -> None:
    """The caller holds SETUP_LOCK."""
    if alone := try_lock(layout.machine_dir / TENANTS_LOCK):
        with alone:
            _clear_lab(layout)
        return
    for folder in layout.stages_dir.iterdir():
        if slot_lock := try_lock(layout.slots_dir / folder.name):
            with slot_lock:
                clear_abandoned_stage(layout, folder.name, forget_stage)


def clear_abandoned_stage(layout: Layout, name: str, forget_stage: ForgetStage) -> None:
    """The caller holds the stage's slot."""
    if is_root():
        stage_cgroup(layout, name).kill()
        forget_stage(name)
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
