"""The local model: built once into the lab's cache, and served from the first call until the lab stops."""

import asyncio
import os
import shutil
import sys
from contextlib import AsyncExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

from sandboxes.errors import LabError
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import CLEAN_ENVIRONMENT, MAX_ERROR_CHARS, run_command
from sandboxes.machine.jail import Access
from sandboxes.machine.layout import is_root
from sandboxes.machine.machine import Machine
from sandboxes.machine.uids import MODEL_UID
from sandboxes.machine.waiting import blocking, uninterrupted
from sandboxes.model.local.ollama import Ollama, serving
from sandboxes.model.local.weights import choose_files
from sandboxes.model.settings import ModelSettings
from sandboxes.runtime import Runtime

# It picks its code to suit the processor. conda-forge's llama.cpp does not, and writes a tenth as fast.
PACKAGE = "ollama 0.24.* cpu_*"
SERVED_AS = "lab"
IMPORT_WAIT_S = 3600


class LocalServer:
    def __init__(self, runtime: Runtime, settings: ModelSettings) -> None:
        self._runtime, self._settings = runtime, settings
        self._running, self._starting = AsyncExitStack(), asyncio.Lock()
        self._ollama: Ollama | None = None

    async def prepare(self) -> tuple[Machine, Path, Path]:
        """Fetches what is missing. Returns the machine, Ollama's folder and the model's. Raises LabError."""
        machine, folder = await self._runtime.open(), self._settings.folder
        package = await cached(machine.layout, "ollama", [PACKAGE], partial(self._fetch, "server", PACKAGE))
        source = (
            [f"{file} {file.stat().st_mtime_ns}" for file in _weights_in(folder)] if folder else [self._settings.name]
        )
        return machine, package, await cached(machine.layout, "model", source, partial(self._build, machine, package))

    async def url(self) -> str:
        """Starts the server, if it has not been started or has died."""
        async with self._starting:
            if not self._ollama or self._ollama.process.returncode is not None:
                await self.aclose()
                starting = serving(*await self.prepare(), Access.READ, self._settings.calls_at_once)
                self._ollama = await self._running.enter_async_context(starting)
            return f"http://{self._ollama.address}/v1"

    async def aclose(self) -> None:
        self._ollama = None
        await uninterrupted(self._running.aclose())

    async def _build(self, machine: Machine, package: Path, store: Path) -> None:
        """Downloads are kept until the model is ready, so that a second try does not fetch whole files again."""
        downloads = machine.layout.machine_dir / "downloads" / self._settings.name.replace("/", "--")
        if not (folder := self._settings.folder):
            await self._fetch("weights", self._settings.name, folder := downloads)
        weights = _weights_in(folder)[0]
        is_ready_made = weights.suffix.lower() == ".gguf"
        self._runtime.progress("Preparing the model, once. It may take a few minutes")
        (recipe := store / "Modelfile").write_text(f'FROM "{weights if is_ready_made else folder}"')
        if is_root():
            os.chown(store, MODEL_UID, MODEL_UID)
        async with serving(machine, package, store, Access.WRITE, 1) as ollama:
            await run_command(
                *(package / "bin" / "ollama", "create", SERVED_AS, "--file", recipe),
                *(() if is_ready_made else ("--quantize", "q4_K_M")),
                timeout_s=IMPORT_WAIT_S,
                environment=CLEAN_ENVIRONMENT | {"HOME": str(store), "OLLAMA_HOST": ollama.address},
            )
        await blocking(_drop_unused_blobs, store)
        await blocking(shutil.rmtree, downloads.parent, ignore_errors=True)

    async def _fetch(self, what: str, name: str, folder: Path) -> None:
        if not find_spec("rattler"):
            raise LabError("Its Python packages are missing. Install the lab with its `model` extra.")
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)  # The server is another user.
        program = (sys.executable, "-P", "-u", "-m", "sandboxes.model.local.fetching", what, name, folder)
        with TemporaryFile() as errors:
            process = await asyncio.create_subprocess_exec(
                *program, stdout=asyncio.subprocess.PIPE, stderr=errors, start_new_session=True, umask=0o022
            )
            assert process.stdout
            try:
                async for line in process.stdout:
                    self._runtime.progress(line.decode(errors="replace").strip())
                await process.wait()
            finally:
                if process.returncode is None:
                    process.kill()
                    await uninterrupted(process.wait())
            if process.returncode:
                errors.seek(0)
                cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise LabError(f"Could not fetch {name}: {cause[:MAX_ERROR_CHARS]}")


def _weights_in(folder: Path) -> list[Path]:
    return [folder / name for name in choose_files(os.listdir(folder))]


def _drop_unused_blobs(store: Path) -> None:
    """An import leaves a copy of its input, and the model at full size: seven times what is needed."""
    manifests = "".join(file.read_text() for file in (store / "manifests").rglob("latest"))
    for blob in (store / "blobs").glob("sha256-*"):
        if blob.name.removeprefix("sha256-") not in manifests:
            blob.unlink()
