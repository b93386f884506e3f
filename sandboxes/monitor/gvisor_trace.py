"""The syscall signal under gVisor, whose calls never reach the host's kernel: its own trace, over a socket."""

import asyncio
import json
import math
import re
import shlex
import socket
import struct
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from sandboxes.monitor.gvisor_points import MESSAGES_PER_OPEN, CallAssembler, TaskCount, points
from sandboxes.monitor.syscalls import BUDGET_PER_KIND, TALLY_DEADLINE_S, Kind, OnSyscall, Tally, deliver

_HANDSHAKE = b"\x08\x01"  # Version 1.
_HEADER = struct.Struct("=HHI")  # Its own size, the message's type, and how many were dropped so far.
_MESSAGE_BYTES = 8192  # Enough for any path. The rest of a message is discarded.
# The reader works for one turn and then rests, so a flood gets a fixed share of the runner's loop.
_TURN_S, _REST_S = 0.001, 0.004
# With the socket full, gVisor waits about 5 s before it drops a message. So a flood, or a busy runner, slows the
# sandbox and loses no evidence.
_PATIENCE = {"retries": 625, "backoff": "1ms", "backoff_max": "8ms"}


def runtime_entry(trace_dir: Path, runsc: Sequence[str]) -> dict[str, object]:
    """The runtime for Docker's daemon.json: a launcher, written here, as runsc has no per-container flags.

    `runsc` is the command, with any flags that every container gets.
    """
    launcher = trace_dir / "runsc.sh"
    draft = launcher.with_suffix(".new")
    draft.write_text(
        "for container_id; do :; done\n"
        f'session={shlex.quote(str(trace_dir))}/"$container_id".json\n'
        'if [ -f "$session" ]; then set -- --pod-init-config="$session" "$@"; fi\n'
        f'exec {shlex.join(runsc)} "$@"\n'
    )
    draft.replace(launcher)
    return {"path": "/bin/sh", "runtimeArgs": [str(launcher)]}


@asynccontextmanager
async def gvisor_trace(trace_dir: Path, container_id: str, on_syscall: OnSyscall) -> AsyncIterator["GvisorWatch"]:
    """Enter it before the container starts. A container that starts without it is not traced."""
    if not re.fullmatch(r"[0-9a-f]{64}", container_id):
        raise ValueError(f"{container_id!r} is not a container's full id.")
    session = trace_dir / f"{container_id}.json"
    endpoint = trace_dir / f"{container_id[:16]}.sock"  # A socket's path has room for 107 bytes.
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK))
        listener.bind(str(endpoint))
        cleanup.callback(endpoint.unlink, missing_ok=True)
        listener.listen(1)
        cleanup.callback(session.unlink, missing_ok=True)
        session.write_text(_session(endpoint))
        watch = GvisorWatch(on_syscall)
        reader = asyncio.create_task(watch.read(listener))
        try:
            yield watch
        finally:
            reader.cancel()
            await asyncio.wait([reader])


def _session(endpoint: Path) -> str:
    sink = {"name": "remote", "config": {"endpoint": str(endpoint), **_PATIENCE}, "ignore_setup_error": True}
    return json.dumps({"trace_session": {"name": "Default", "points": points(), "sinks": [sink]}})


class GvisorWatch:
    def __init__(self, on_syscall: OnSyscall) -> None:
        self._on_syscall = on_syscall
        self._connection: socket.socket | None = None
        self._calls = CallAssembler()
        self._spent: Counter[Kind] = Counter()
        self._cut = self._dropped = 0

    async def read(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        connection, _ = await loop.sock_accept(listener)
        with connection, suppress(ConnectionError):
            await loop.sock_recv(connection, _MESSAGE_BYTES)
            await loop.sock_sendall(connection, _HANDSHAKE)
            self._connection = connection
            try:
                while self._connection:
                    await _readable(connection)
                    self._read_turn()
                    await asyncio.sleep(_REST_S)
            finally:
                self._connection = None

    @property
    def tasks(self) -> TaskCount:
        return self._calls.tasks

    async def catch_up(self) -> None:
        """gVisor sends before a call returns, so an empty socket means that every earlier call has been read."""
        deadline = time.monotonic() + TALLY_DEADLINE_S
        while self._read_turn() and time.monotonic() < deadline:
            await asyncio.sleep(_REST_S)

    async def tally(self) -> Tally:
        await self.catch_up()
        tally = Tally(seen=self._calls.seen, cut=self._cut)
        self._calls.seen = self._cut = 0
        self._spent.clear()
        return tally

    def _read_turn(self) -> bool:
        """Whether more may be waiting."""
        end = time.monotonic() + _TURN_S
        while self._connection and time.monotonic() < end:
            try:
                message = self._connection.recv(_MESSAGE_BYTES)
            except (BlockingIOError, ConnectionError):
                return False
            if message:
                self._receive(message)
            else:
                self._connection = None
        return self._connection is not None

    def _receive(self, message: bytes) -> None:
        try:
            header_bytes, message_type, dropped = _HEADER.unpack_from(message)
            self._allow_for(dropped)
            call = self._calls.feed(message_type, message[header_bytes:])
        except (struct.error, LookupError):
            self._cut += 1
            return
        if call and self._spent[call.kind] >= BUDGET_PER_KIND:
            self._cut += 1
        elif call:
            self._spent[call.kind] += 1
            deliver(self._on_syscall, call)

    def _allow_for(self, dropped: int) -> None:
        """Any of the lost messages may have been a task's exit, and the count of tasks must never be too high."""
        if dropped > self._dropped:
            self._cut += math.ceil((dropped - self._dropped) / MESSAGES_PER_OPEN)
            self.tasks.add(self._dropped - dropped)
            self._dropped = dropped


async def _readable(connection: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(connection)
