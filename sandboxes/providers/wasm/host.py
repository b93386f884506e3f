"""The WASM host: the guest's loop, with each step in a new instance of the component, in a process that can be killed.

Only the spawner imports this. It loads the component once, for all of its forks.
"""

import errno
import os
import resource
import sys
from dataclasses import dataclass
from pathlib import Path

import pyseccomp
from wasmtime import Config, Engine, Store, WasiConfig, WasmtimeError, _ffi
from wasmtime.component import Component, Linker

from sandboxes.guest import frames
from sandboxes.guest.main import Guest
from sandboxes.guest.step import CANNOT_RUN
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import confine_to
from sandboxes.policy.ceilings import MB

TRAPPED = 134  # As a shell reports an abort.
STACK_BYTES = 32 * MB  # Enough that Python meets its own recursion limit first.
SPARE_FOLDER = "script"  # On the stage. It holds a script whose working folder cannot, and the task only reads it.

# WebAssembly's calls are on this process's own stack, which must be the larger.
_hard_limit = resource.getrlimit(resource.RLIMIT_STACK)[1]
_stack_bytes = STACK_BYTES if _hard_limit == resource.RLIM_INFINITY else min(STACK_BYTES, _hard_limit // 2)
resource.setrlimit(resource.RLIMIT_STACK, (2 * _stack_bytes, _hard_limit))
_config = Config()
_config.max_wasm_stack = _stack_bytes
_ffi.wasmtime_config_async_stack_size_set(_config.ptr(), _stack_bytes)  # Unused, but it must be no smaller.
_engine = Engine(_config)
_component = Component.deserialize_file(_engine, os.environ["COMPONENT"])
_linker = Linker(_engine)
_linker.add_wasip2()
with _linker.root() as _imports:
    _imports.add_func("exit-now", lambda _, code: os._exit(code))
# WASI is granted no sockets. This holds even if the runtime itself is subverted.
_no_network = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for _name in ("socket", "io_uring_setup", "execve", "execveat"):
    _no_network.add_rule(pyseccomp.ERRNO(errno.EPERM), _name)


@dataclass
class WasmGuest(Guest):
    is_the_interpreter = False

    folders: list[tuple[str, str, bool]]  # The name on the stage, the path in the sandbox, and whether it is writable.
    environment: dict[str, str]
    working_directory: str
    memory_mb: int | None

    def __post_init__(self) -> None:
        super().__init__()

    def script_folders(self, folder: str) -> list[str]:
        working = folder or self.working_directory
        return [*(name for name, path, writable in self.folders if writable and path == working), SPARE_FOLDER]

    def run(self, folder: str, kind: int, text: bytes) -> int:
        if kind == frames.RUN_ARGV:
            print("WebAssembly has no programs to start.", file=sys.stderr)
            return CANNOT_RUN
        folder, export, argument, folders = folder or self.working_directory, "run-source", text.decode(), self.folders
        if kind == frames.RUN_SCRIPT:
            name, file = os.path.split(argument)
            place = f"/{SPARE_FOLDER}" if name == SPARE_FOLDER else folder
            export, argument = "run-script", f"{place}/{file}"
            if name == SPARE_FOLDER:
                folders = [*folders, (name, place, False)]
        store = self._store(folders)
        try:
            run = _linker.instantiate(store, _component).get_func(store, export)
            assert run
            return int(run(store, folder, argument))
        except WasmtimeError as error:
            print(f"The instance stopped: {str(error).strip().splitlines()[-1].strip()}", file=sys.stderr)
            return TRAPPED

    def _store(self, folders: list[tuple[str, str, bool]]) -> Store:
        wasi = WasiConfig()
        wasi.inherit_stdout()
        wasi.inherit_stderr()
        wasi.env = list(self.environment.items())
        for name, path, writable in folders:
            wasi.preopen_dir(name, path, writable)
        store = Store(_engine)
        store.set_wasi(wasi)
        if self.memory_mb:
            store.set_limits(memory_size=self.memory_mb * MB)
        return store


def run(cgroup: str | None, files: str, uid: int, guest: dict[str, object]) -> None:
    os.chdir(files)
    os.makedirs(SPARE_FOLDER, exist_ok=True)
    if cgroup:
        os.chown(SPARE_FOLDER, uid, uid)
        Cgroup(cgroup).join()
        confine_to(Path(files), uid)
    _no_network.load()
    wasm_guest = WasmGuest(**guest)  # type: ignore[arg-type]
    # The first reply must mean what it does elsewhere: that Python has run in the sandbox.
    if (trial := os.fork()) == 0:
        os._exit(wasm_guest.run("", frames.RUN_SOURCE, b"pass"))
    if os.waitpid(trial, 0)[1] == 0:
        wasm_guest.serve()
