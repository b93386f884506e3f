"""Things that are slow to build, kept under a name made from what went into them."""

import hashlib
import shutil
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from sandboxes.machine.layout import Layout
from sandboxes.machine.locks import locked
from sandboxes.machine.waiting import blocking

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")  # An input for what holds only until the machine restarts.


async def cached(
    layout: Layout, name: str, inputs: Iterable[str | Path], build: Callable[[Path], Awaitable[None]]
) -> Path:
    """The folder that `build` filled. It gets its name only when whole, so an interrupted build is begun again."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
    folder = layout.cache_dir / f"{name}-{digest.hexdigest()[:12]}"
    layout.cache_dir.mkdir(exist_ok=True)
    async with locked(layout.cache_dir / f"{name}.lock"):
        if not folder.exists():
            unfinished = layout.cache_dir / f"{name}.unfinished"
            await blocking(shutil.rmtree, unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                await build(unfinished)
                unfinished.rename(folder)
            finally:
                await blocking(shutil.rmtree, unfinished, ignore_errors=True)
        folder.touch()
    return folder


def prune(layout: Layout) -> None:
    """Keeps the build of each name that was used last. No command may be using the lab."""
    by_use = sorted(layout.cache_dir.glob("*-*"), key=lambda folder: folder.stat().st_mtime_ns)
    latest = {folder.name.rpartition("-")[0]: folder for folder in by_use}
    for folder in set(by_use) - set(latest.values()):
        shutil.rmtree(folder)
