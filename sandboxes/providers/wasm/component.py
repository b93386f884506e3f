"""Builds the component, and compiles it for this processor."""

import importlib
import json
import platform
import shutil
import sys
import zoneinfo
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from sandboxes.guest import frames, step
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import run_command
from sandboxes.machine.layout import Layout
from sandboxes.machine.spawner import PYTHON, PYTHON_ENVIRONMENT
from sandboxes.providers import embedded_script

COMPILED = "step.cwasm"
BUILD_WAIT_S = 900
_HERE = Path(__file__).parent
_INSIDE = "sandboxes/providers/wasm/inside"
_SOURCES = {
    "app.py": _HERE / "inside/app.py",
    "step.wit": _HERE / "step.wit",
    "sandboxes/guest/frames.py": Path(frames.__file__),
    "sandboxes/guest/step.py": Path(step.__file__),
    "sandboxes/providers/embedded_script.py": Path(embedded_script.__file__),
    **{f"{_INSIDE}/{path.name}": path for path in sorted(_HERE.glob("inside/*.py"))},
}


async def ensure_component(layout: Layout, progress: Callable[[str], None]) -> Path:
    async def build(folder: Path) -> None:
        progress("Building Python for WebAssembly (about half a minute, once)")
        await run_command(*PYTHON, "-m", __name__, folder, timeout_s=BUILD_WAIT_S, environment=PYTHON_ENVIRONMENT)

    tools = [version("wasmtime"), version("componentize-py"), platform.machine()]
    inputs: list[str | Path] = [Path(__file__), *_SOURCES.values(), *tools]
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
    _copy_time_zones(work / "extras/tzdata")
    names = {module: dir(importlib.import_module(module)) for module in ("os", "select", "signal", "socket", "time")}
    (work / _INSIDE / "linux_names.json").write_text(json.dumps(names))
    world = ["-d", f"{work}/step.wit", "-w", "step"]
    sys.argv[1:] = [*world, "componentize", "-p", str(work), "app", "-o", f"{work}/step.wasm"]
    componentize_py.script()
    (folder / COMPILED).write_bytes(Component.from_file(Engine(), f"{work}/step.wasm").serialize())
    shutil.rmtree(work)


def _copy_time_zones(package: Path) -> None:
    """This machine's zones, laid out as the package that `zoneinfo` looks for where the system has none."""
    keys = sorted(zoneinfo.available_timezones() - {"localtime"})
    for key in keys:
        copy = package / "zoneinfo" / key
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(path for folder in zoneinfo.TZPATH if (path := Path(folder, key)).exists()), copy)
    package.mkdir(parents=True, exist_ok=True)
    (package / "zones").write_text("\n".join(keys))
    for folder in list(package.glob("**/")):
        (folder / "__init__.py").touch()


if __name__ == "__main__":
    _build(Path(sys.argv[1]))
