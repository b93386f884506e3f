"""All that an isolate is started from, in one folder: Deno, Pyodide, the lab's programs for them, and a snapshot."""

import os
import shutil
from importlib.metadata import version
from pathlib import Path

from deno import find_deno_bin

import sandboxes
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import CLEAN_ENVIRONMENT, run_command
from sandboxes.machine.machine import Machine
from sandboxes.machine.package_tree import DOWNLOAD_WAIT_S
from sandboxes.machine.waiting import blocking

PYODIDE_VERSION = "314.0.8"  # deno.lock has its checksum.
# Paths in the kit.
DENO, SNAPSHOT, BOOT, STEP = "deno", "snapshot/memory", "boot.js", "step.js"
# Enough that Python meets its own recursion limit first. A step runs on a stack of the second kind.
_STACK = "--v8-flags=--stack-size=7000,--wasm-stack-switching-stack-size=64000"
DENO_RUN = ("run", "--no-prompt", "--no-config", "--no-remote", "--no-npm", "--no-code-cache", "--quiet", _STACK)
DENO_ENVIRONMENT = {"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
BOOT_WAIT_S = 300

_HERE, _LIBRARY = Path(__file__).parent, Path(sandboxes.__file__).parent
_LOCK = _HERE / "deno.lock"
_SCRIPTS = sorted(_HERE.glob("inside/*.js"))
_MODULES = [
    *(_LIBRARY / name for name in ("guest/frames.py", "guest/step.py", "providers/embedded_script.py")),
    *sorted(_HERE.glob("inside/*.py")),
]


async def ensure_kit(machine: Machine) -> Path:
    async def build(kit: Path) -> None:
        machine.progress("Fetching Pyodide for the V8 isolate (some seconds, once)")
        await blocking(shutil.copy, find_deno_bin(), kit / DENO)
        for script in _SCRIPTS:
            shutil.copy(script, kit)
        for module in _MODULES:
            (copy := kit / "python" / module.relative_to(_LIBRARY.parent)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(module, copy)
        await _add_pyodide(kit)
        await run_command("chmod", "--recursive", "a+rX,go-w", kit)

    inputs: list[str | Path] = [Path(__file__), _LOCK, *_SCRIPTS, *_MODULES, version("deno")]
    return await cached(machine.layout, "v8", inputs, build)


async def _add_pyodide(kit: Path) -> None:
    """Deno fetches it, with the machine's own registry, proxy and certificates. None of its scripts is run."""
    downloads = kit / "downloads"
    settings = {"DENO_DIR": str(downloads), "DENO_TLS_CA_STORE": "system,mozilla"}
    environment = os.environ | CLEAN_ENVIRONMENT | DENO_ENVIRONMENT | settings
    fetch = ("cache", "--no-config", f"--lock={_LOCK}", "--frozen", f"npm:pyodide@{PYODIDE_VERSION}")
    await run_command(kit / DENO, *fetch, timeout_s=DOWNLOAD_WAIT_S, environment=environment)
    next(downloads.glob(f"npm/**/pyodide/{PYODIDE_VERSION}")).rename(kit / "pyodide")
    (snapshot := kit / SNAPSHOT).parent.mkdir()
    boot = (*DENO_RUN, f"--allow-read={kit}", f"--allow-write={snapshot.parent}", kit / BOOT, snapshot)
    await run_command(kit / DENO, *boot, timeout_s=BOOT_WAIT_S, environment=DENO_ENVIRONMENT | settings)
    shutil.rmtree(downloads)
