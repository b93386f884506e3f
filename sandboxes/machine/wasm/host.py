"""The WASM host: the guest's loop, with each step in a new instance of the component, in a process that can be killed.

Only the spawner imports this. It loads the component once, for all of its forks.
"""

import errno
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pyseccomp
from wasmtime import Engine, Store, WasiConfig, WasmtimeError
from wasmtime.component import Component, Linker

from sandboxes.guest.main import Guest
from sandboxes.guest.step import CANNOT_RUN
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import confine_to
from sandboxes.policy.ceilings import MB

TRAPPED = 134  # As a shell reports an abort.

_engine = Engine()
_component = Component.deserialize_file(_engine, os.environ["COMPONENT"])
_linker = Linker(_engine)
_linker.add_wasip2()
# WASI is granted no sockets. This holds even if the runtime itself is subverted.
_no_network = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for _name in ("socket", "io_uring_setup", "execve", "execveat"):
    _no_network.add_rule(pyseccomp.ERRNO(errno.EPERM), _name)


@dataclass
class WasmGuest(Guest):
    folders: list[tuple[str, str, bool]]  # The name on the stage, the path in the sandbox, and whether it is writable.
    environment: dict[str, str]
    working_directory: str
    memory_mb: int | None

    def __post_init__(self) -> None:
        super().__init__()

    def run(self, folder: str, is_source: bool, text: bytes) -> int:
        if not is_source:
            print("WebAssembly has no programs to start.", file=sys.stderr)
            return CANNOT_RUN
        store = self._store()
        try:
            run = _linker.instantiate(store, _component).get_func(store, "run")
            assert run
            return int(run(store, folder or self.working_directory, text.decode()))
        except WasmtimeError as error:
            print(f"The instance stopped: {str(error).strip().splitlines()[-1].strip()}", file=sys.stderr)
            return TRAPPED

    def _store(self) -> Store:
        wasi = WasiConfig()
        wasi.inherit_stdout()
        wasi.inherit_stderr()
        wasi.env = list(self.environment.items())
        for name, path, writable in self.folders:
            wasi.preopen_dir(name, path, writable)
        store = Store(_engine)
        store.set_wasi(wasi)
        if self.memory_mb:
            store.set_limits(memory_size=self.memory_mb * MB)
        return store


def run(cgroup: str | None, files: str, uid: int, guest: dict[str, object]) -> None:
    os.chdir(files)
    if cgroup:
        Cgroup(cgroup).join()
        confine_to(Path(files), uid)
    _no_network.load()
    wasm_guest = WasmGuest(**guest)  # type: ignore[arg-type]
    # The first reply must mean what it does elsewhere: that Python has run in the sandbox.
    if (trial := os.fork()) == 0:
        os._exit(wasm_guest.run("", True, b"pass"))
    if os.waitpid(trial, 0)[1] == 0:
        wasm_guest.serve()
