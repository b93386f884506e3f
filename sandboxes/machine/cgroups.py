"""The lab's own cgroups, on v2 alone or on the hybrid layout, where the controllers are v1."""

import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.policy.ceilings import MB

ROOT = Path("/sys/fs/cgroup")
IS_V2 = (ROOT / "cgroup.controllers").exists()
UNIFIED = ROOT if IS_V2 else ROOT / "unified"
CONTROLLERS = ("cpu", "memory", "pids")
CPU_PERIOD_US = 100_000
EMPTY_WAIT_S = 30
# CPU weights, on v2's scale. A lab's top cgroup holds its sandboxes and its engine, and the site is outside it.
USUAL_WEIGHT, LAB_WEIGHT, WEB_WEIGHT, FAVOURED_WEIGHT = 100, 50, 1000, 10_000
V1_USUAL_SHARES = 1024

_LAB_PATH = re.compile(r"sandbox-lab-[\w-]+(/[\w-]+)*")


def unusable_reason() -> str | None:
    """The root cgroup is the machine's, so the lab asks for a controller there and never enables it."""
    if IS_V2:
        enabled = (ROOT / "cgroup.subtree_control").read_text().split()
        if missing := " ".join(f"+{name}" for name in CONTROLLERS if name not in enabled):
            return f"Ceilings need more cgroup controllers. Enable them: echo {missing} > {ROOT}/cgroup.subtree_control"
    elif not all((ROOT / name / "cgroup.procs").exists() for name in (*CONTROLLERS, "cpuacct", "unified")):
        return "Ceilings need cgroup v2, or the hybrid layout. Boot with systemd.unified_cgroup_hierarchy=1."
    if not os.access(UNIFIED, os.W_OK):
        return f"{ROOT} is read-only, as in an ordinary container. Run the lab on a machine or in a virtual machine."
    return None


@dataclass(frozen=True)
class Cgroup:
    """One path in every hierarchy. It can name only a lab's own cgroups."""

    path: str

    def __post_init__(self) -> None:
        if not _LAB_PATH.fullmatch(self.path):
            raise ValueError(f"{self.path!r} is not one of the lab's cgroups")

    def child(self, name: str) -> "Cgroup":
        return Cgroup(f"{self.path}/{name}")

    @property
    def unified(self) -> Path:
        return UNIFIED / self.path

    def folder(self, controller: str) -> Path:
        return self.unified if IS_V2 else ROOT / controller / self.path

    def read(self, name: str) -> str:
        """One of a controller's files, such as `pids.peak`. Each step reads dozens, so this builds no Path."""
        hierarchy = ROOT if IS_V2 else f"{ROOT}/{name.partition('.')[0]}"
        return _text(f"{hierarchy}/{self.path}/{name}")

    def create(self) -> "Cgroup":
        if IS_V2 and "/" in self.path:
            (self.unified.parent / "cgroup.subtree_control").write_text("+cpu +memory +pids")
        for folder in self._own_folders():
            folder.mkdir(exist_ok=True)
        return self

    def limit(self, cpus: float | None = None, memory_mb: int | None = None, pids: int | None = None) -> None:
        if cpus:
            quota_us = round(cpus * CPU_PERIOD_US)
            (self.folder("cpu") / ("cpu.max" if IS_V2 else "cpu.cfs_quota_us")).write_text(str(quota_us))
        if memory_mb:
            self._limit_memory(memory_mb * MB)
        if pids:
            (self.folder("pids") / "pids.max").write_text(str(pids))

    def weigh(self, weight: int) -> None:
        """Sets its share of a busy CPU, against its siblings'. An idle CPU is anyone's."""
        name, value = ("cpu.weight", weight) if IS_V2 else ("cpu.shares", weight * V1_USUAL_SHARES // USUAL_WEIGHT)
        (self.folder("cpu") / name).write_text(str(value))

    @contextmanager
    def favoured(self) -> Iterator[None]:
        """Gives it, and the lab's cgroups above it, first call on the CPU."""
        lab, *below = map(Cgroup, accumulate(self.path.split("/"), "{}/{}".format))
        try:
            for cgroup in (lab, *below):
                cgroup.weigh(FAVOURED_WEIGHT)
            yield
        finally:
            lab.weigh(LAB_WEIGHT)
            for cgroup in below:
                cgroup.weigh(USUAL_WEIGHT)

    def join(self) -> None:
        """Moves the caller, which must have one thread. On v1, moving a thread skips a slow machine-wide lock."""
        for folder in self._own_folders():
            (folder / ("cgroup.procs" if folder == self.unified else "tasks")).write_text("0")

    def adopt(self, pid: int) -> None:
        for folder in self._own_folders():
            (folder / "cgroup.procs").write_text(str(pid))

    def gather(self) -> None:
        """Brings into the v2 cgroup those processes that a runtime placed in v1 alone."""
        self.unified.mkdir(exist_ok=True)
        while strays := self.processes() - _processes_under(self.unified):
            for pid in strays:
                with suppress(ProcessLookupError):
                    (self.unified / "cgroup.procs").write_text(str(pid))

    def processes(self) -> set[int]:
        return _processes_under(self.folder("pids"))

    def freeze(self) -> None:
        """Blocks until every process has stopped. A frozen process can still be killed."""
        deadline = time.monotonic() + EMPTY_WAIT_S
        (self.unified / "cgroup.freeze").write_text("1")
        while "frozen 1" not in (self.unified / "cgroup.events").read_text():
            _pause_until(deadline, f"The processes in {self.path} would not freeze.")

    def thaw(self) -> None:
        (self.unified / "cgroup.freeze").write_text("0")

    def kill(self) -> None:
        """Signals every process, and does not wait. No more can be forked here afterwards."""
        with suppress(OSError):
            (self.folder("pids") / "pids.max").write_text("0")
        with suppress(OSError):  # Since Linux 5.14.
            (self.unified / "cgroup.kill").write_text("1")
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def empty(self) -> None:
        """Kills, and blocks until no process is left."""
        deadline = time.monotonic() + EMPTY_WAIT_S
        self.kill()
        while self.processes():
            _pause_until(deadline, f"The processes in {self.path} would not die.")
            self.kill()

    def remove(self) -> None:
        """Blocks. Container runtimes copy the path into every hierarchy, so it is removed from all of them."""
        deadline = time.monotonic() + EMPTY_WAIT_S
        self.empty()
        hierarchies = [ROOT] if IS_V2 else list(ROOT.iterdir())
        while folders := [folder for top in hierarchies for folder, _, _ in os.walk(top / self.path, topdown=False)]:
            try:
                for folder in folders:
                    os.rmdir(folder)
            except OSError:
                _pause_until(deadline, f"The cgroup {self.path} stayed busy.")
                self.kill()

    def _own_folders(self) -> list[Path]:
        return [self.unified, *([] if IS_V2 else map(self.folder, (*CONTROLLERS, "cpuacct")))]

    def _limit_memory(self, limit_bytes: int) -> None:
        folder = self.folder("memory")
        (folder / ("memory.max" if IS_V2 else "memory.limit_in_bytes")).write_text(str(limit_bytes))
        swap = folder / ("memory.swap.max" if IS_V2 else "memory.memsw.limit_in_bytes")
        if swap.exists():
            swap.write_text("0" if IS_V2 else str(limit_bytes))


def _processes_under(top: Path) -> set[int]:
    pids: set[int] = set()
    for folder, _, _ in os.walk(top):
        with suppress(OSError):
            pids.update(map(int, _text(f"{folder}/cgroup.procs").split()))
    return pids - {0}  # A process of another pid namespace is listed as 0, which kill() takes for our own group.


def _text(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode()


def _pause_until(deadline: float, failure: str) -> None:
    if time.monotonic() > deadline:
        raise LabError(failure)
    time.sleep(0.002)
