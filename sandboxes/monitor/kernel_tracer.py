"""The syscall signal for sandboxes that share the host's kernel: one bpftrace for all of a runner's runs."""

import asyncio
import itertools
import json
import logging
import os
import platform
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from sandboxes.monitor import kernel_program as program
from sandboxes.monitor.kernel_calls import call_name
from sandboxes.monitor.kernel_maps import KernelMaps
from sandboxes.monitor.syscalls import PATH_BYTES, TALLY_DEADLINE_S, OnSyscall, Syscall, Tally, deliver
from sandboxes.policy.exposure import ARCHITECTURES, SWEEP_NAMES

logger = logging.getLogger(__name__)

START_DEADLINE_S = 120.0  # Compiling the program takes seconds on a fast machine, and is not tried again.
_MAP_KEYS = "16384"
_SETTINGS = {
    "BPFTRACE_PERF_RB_PAGES": "512",  # Room on each processor for the full budgets of about 15 runs.
    # Each under its name before and after bpftrace 0.20.
    **dict.fromkeys(("BPFTRACE_STRLEN", "BPFTRACE_MAX_STRLEN"), str(PATH_BYTES + 1)),
    **dict.fromkeys(("BPFTRACE_MAP_KEYS_MAX", "BPFTRACE_MAX_MAP_KEYS"), _MAP_KEYS),
}
# The tmpfs hides whatever the machine has mounted there, so that these steps are the same everywhere.
_MOUNT_AND_TRACE = (
    "mount -t tmpfs tmpfs /sys/kernel/debug && mkdir /sys/kernel/debug/tracing"
    ' && mount -t tracefs tracefs /sys/kernel/debug/tracing && exec bpftrace -f json -e "$0"'
)
_COMMAND = ("setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "sh", "-c", _MOUNT_AND_TRACE)


class KernelTracer:
    """Start it from a thread that outlives it: the kernel ends bpftrace when that thread ends."""

    def __init__(self, lab_cgroup: Path) -> None:
        self._lab_cgroup = lab_cgroup.resolve()
        if not (self._lab_cgroup.parent / "cgroup.controllers").exists():
            raise ValueError(f"{lab_cgroup} is not below the root of the cgroup v2 tree.")
        self.unavailable: str | None = _because("the tracer is not running")
        self._process: asyncio.subprocess.Process | None = None
        self._reader: asyncio.Task[None] | None = None
        self._maps: KernelMaps | None = None
        self._watches: dict[int, KernelWatch] = {}
        self._keys = itertools.count(program.KEY_STEP, program.KEY_STEP)

    async def start(self) -> None:
        """Where eBPF cannot be used, `unavailable` says why, and watches see nothing."""
        await self.stop()
        try:
            async with asyncio.timeout(START_DEADLINE_S):
                await self._attach()
        except OSError as error:
            await self.stop()
            self.unavailable = _because(f"eBPF could not be used ({str(error) or 'bpftrace took too long to start'})")
        except asyncio.CancelledError:
            await self.stop()
            raise

    async def stop(self) -> None:
        process, reader, self._process, self._reader = self._process, self._reader, None, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await (reader or process.communicate())
            await process.wait()
        self.unavailable = _because("the tracer is not running")

    @asynccontextmanager
    async def watch(self, cgroup: Path, on_syscall: OnSyscall | None) -> AsyncIterator["KernelWatch"]:
        """Watches the processes in `cgroup` itself, not those below it. Without `on_syscall`, only counts."""
        cgroup_id, key = self._id_of(cgroup), next(self._keys)
        watch = KernelWatch(self._maps, key, on_syscall)
        watch.open(cgroup_id)
        self._watches[key] = watch
        try:
            yield watch
        finally:
            del self._watches[key]
            watch.close(cgroup_id)

    def _id_of(self, cgroup: Path) -> int:
        real = cgroup.resolve()
        if self._lab_cgroup not in real.parents or not (real / "cgroup.type").exists():
            raise ValueError(f"{cgroup} is not a cgroup inside the lab's own, {self._lab_cgroup}.")
        return real.stat().st_ino

    async def _attach(self) -> None:
        if os.geteuid() != 0:
            raise OSError("it needs root")
        if platform.machine() not in ARCHITECTURES:
            raise OSError(f"the lab has no syscall numbers for {platform.machine()}")
        self._process = await asyncio.create_subprocess_exec(
            *_COMMAND,
            program.source(await _bpftrace_version()),
            env={"PATH": os.environ.get("PATH", os.defpath), **_SETTINGS},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._process.stdout
        await _until_ready(self._process.stdout)
        self._maps = KernelMaps(self._process.pid)
        self._reader = asyncio.create_task(self._read(self._process.stdout, self._maps))
        self.unavailable = None

    async def _read(self, output: asyncio.StreamReader, maps: KernelMaps) -> None:
        try:
            async for line in output:
                self._route(line)
        finally:
            self.unavailable = _because("the tracer stopped unexpectedly")
            self._maps = None
            for watch in self._watches.values():
                watch.go_blind()
            maps.close()

    def _route(self, line: bytes) -> None:
        try:
            key, call = program.parse_record(_printed(line))
        except ValueError:
            logger.warning("bpftrace said %r", line)
            return
        if watch := self._watches.get(key):
            watch.receive(call)


class KernelWatch:
    def __init__(self, maps: KernelMaps | None, key: int, on_syscall: OnSyscall | None) -> None:
        self._maps, self._key, self._on_syscall = maps, key, on_syscall
        self._tallied = [0] * program.COUNTERS
        self._received = self._lost = 0
        self._changed = asyncio.Event()
        self._is_surveying = False

    def open(self, cgroup_id: int) -> None:
        if self._maps:
            try:
                self._maps.add("watched", cgroup_id, self._key + (0 if self._on_syscall else program.COUNT_ONLY))
            except FileExistsError:
                raise ValueError("That cgroup is already being watched.") from None

    def close(self, cgroup_id: int) -> None:
        if self._maps:
            self._maps.discard("watched", cgroup_id)
            self._renew_budget(self._maps)
            self._end_survey(self._maps)
            for offset in range(program.COUNTERS):
                self._maps.discard("counts", self._key + offset)
        self.go_blind()

    def survey(self) -> None:
        """Notes every kind of call from now until the next tally."""
        if self._maps:
            self._maps.add("surveyed", self._key, 1)
            self._is_surveying = True

    def go_blind(self) -> None:
        self._maps = None
        self._changed.set()

    def receive(self, call: Syscall) -> None:
        self._received += 1
        self._changed.set()
        if self._on_syscall:
            deliver(self._on_syscall, call)

    async def tally(self) -> Tally:
        # The kernel counts what it sends, so the wait ends with the last record, and a lost one is known.
        with suppress(TimeoutError):
            async with asyncio.timeout(TALLY_DEADLINE_S):
                while self._on_the_way() > 0:
                    self._changed.clear()
                    await self._changed.wait()
            return self._take_counts(lost=0)
        return self._take_counts(lost=max(0, self._on_the_way()))

    def _on_the_way(self) -> int:
        if not self._maps:
            return 0
        sent = self._maps.total("counts", self._key + program.SENT)
        self._lost = min(self._lost, sent - self._received)  # Some that were given up may have come after all.
        return sent - self._received - self._lost

    def _take_counts(self, lost: int) -> Tally:
        if not self._maps:
            return Tally()
        totals = [self._maps.total("counts", self._key + offset) for offset in range(program.COUNTERS)]
        new = [total - before for total, before in zip(totals, self._tallied, strict=True)]
        self._tallied = totals
        self._lost += lost
        self._renew_budget(self._maps)
        swept = frozenset(itertools.compress(SWEEP_NAMES, new[program.FIRST_SWEPT :]))
        called = self._end_survey(self._maps)
        return Tally(seen=new[program.SEEN], cut=new[program.CUT] + lost, swept=swept, called=called)

    def _end_survey(self, maps: KernelMaps) -> frozenset[str]:
        if not self._is_surveying:
            return frozenset()
        self._is_surveying, first = False, self._key * program.NUMBERS
        maps.discard("surveyed", self._key)
        numbers = [number for number in range(program.NUMBERS) if maps.total("called", first + number)]
        for number in numbers:
            maps.discard("called", first + number)
        return frozenset(map(call_name, numbers))

    def _renew_budget(self, maps: KernelMaps) -> None:
        for offset in range(len(program.KINDS)):
            maps.discard("spent", self._key + offset)


async def _bpftrace_version() -> tuple[int, ...]:
    """Empty if it does not say. Starting it then shows what is wrong."""
    asking = await asyncio.create_subprocess_shell(
        "bpftrace --version", stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL
    )
    version = re.search(rb"(\d+)\.(\d+)", (await asking.communicate())[0])
    return tuple(map(int, version.groups())) if version else ()


async def _until_ready(output: asyncio.StreamReader) -> None:
    """bpftrace passes on what BEGIN printed only once every probe is attached. Raises OSError, with its complaint."""
    said = []
    async for line in output:
        with suppress(ValueError):
            if _printed(line) == program.READY.encode():
                return
        if line.strip() and not line.startswith(b"{"):
            said.append(line.decode(errors="replace").strip())
            logger.debug("bpftrace said %r", line)
    # An error in the program is followed by the line at fault, and by a row of "~" under it. bpftrace 0.17 also
    # calls it an error that it could not raise RLIMIT_MEMLOCK, and then goes on.
    errors = [line for line in said if "ERROR: " in line and "RLIMIT_MEMLOCK" not in line]
    raise OSError(errors[0] if errors else said[-1] if said else "bpftrace ended as it started")


def _printed(line: bytes) -> bytes:
    """The bytes of one printf, UTF-8 or not."""
    # On x86-64, bpftrace 0.17 writes the byte 0xc3 as \uffffffc3. Escaped backslashes are matched to be passed over.
    mended = re.sub(rb"(\\\\)|\\uffffff", lambda escape: escape[1] or rb"\u00", line)
    match json.loads(mended.decode("latin-1")):
        case {"type": "printf", "data": str(text)}:
            return text.encode("latin-1")
    raise ValueError("Not a record.")


def _because(reason: str) -> str:
    return f"Syscalls cannot be seen on this machine, because {reason}."
