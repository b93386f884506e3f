"""Builds the component, and compiles it for this processor."""

import platform
import shutil
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from sandboxes.guest import step
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import run_command
from sandboxes.machine.layout import Layout
from sandboxes.machine.spawner import PYTHON, PYTHON_ENVIRONMENT

COMPILED = "step.cwasm"
BUILD_WAIT_S = 900
_HERE = Path(__file__).parent
_SOURCES = {"app.py": _HERE / "app.py", "step.wit": _HERE / "step.wit", "sandboxes/guest/step.py": Path(step.__file__)}


async def ensure_component(layout: Layout, progress: Callable[[str], None]) -> Path:
    async def build(folder: Path) -> None:
        progress("Building Python for WebAssembly (about half a minute, once)")
        await run_command(*PYTHON, "-m", __name__, folder, timeout_s=BUILD_WAIT_S, environment=PYTHON_ENVIRONMENT)

    inputs: list[str | Path] = [*_SOURCES.values(), version("wasmtime"), version("componentize-py"), platform.machine()]
    return await cached(layout, "wasm", inputs, build) / COMPILED


def _build(folder: Path) -> None:
    """In a process of its own: both tools take much memory, and neither can be interrupted."""
    import componentize_py  # type: ignore[import-untyped]
    from wasmtime import Engine
    from wasmtime.component import Component

    work = folder / "work"
    for name, source in _SOURCES.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, work / name)
    world = ["-d", f"{work}/step.wit", "-w", "step"]
    sys.argv[1:] = [*world, "componentize", "-p", str(work), "app", "-o", f"{work}/step.wasm"]
    componentize_py.script()
    (folder / COMPILED).write_bytes(Component.from_file(Engine(), f"{work}/step.wasm").serialize())
    shutil.rmtree(work)


if __name__ == "__main__":
    _build(Path(sys.argv[1]))
