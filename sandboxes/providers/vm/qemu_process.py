"""One QEMU process, with a socket to the runner for each of its channels."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

from qemu.qmp import QMPClient, QMPError

from sandboxes.errors import LabError
from sandboxes.machine import uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.spawner import Channel, Spawner
from sandboxes.machine.waiting import blocking
from sandboxes.providers.connection import HELLO_WAIT_S
from sandboxes.providers.vm import kit
from sandboxes.providers.vm.base import GUEST_MAC, KERNEL_ARGUMENTS, TAP, Size
from sandboxes.providers.vm.console import follow_console
from sandboxes.providers.vm.emulation import emulated_kernel_arguments
from sandboxes.providers.vm.inside.channels import PORTS
from sandboxes.providers.vm.supervision import MAX_LINE_BYTES
from sandboxes.stage.stage import Stage

ENTRY = "sandboxes.providers.vm.jail:run"
_SECCOMP = "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"
_CHUNK_BYTES = 1024 * 1024


class Hardware(NamedTuple):
    machine: str
    bus: str  # The end of each virtio device's name.
    size: Size
    uses_kvm: bool


@dataclass
class QemuProcess:
    guest: Channel
    supervisor: Channel
    sockets: dict[str, socket.socket]

    async def save(self, snapshot: IO[bytes]) -> None:
        """QEMU gets a socket and never the file, so one that is taken over cannot change what others start from."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            try:
                await asyncio.wait_for(self._migrate(ours, theirs, snapshot), HELLO_WAIT_S)
            except (QMPError, TimeoutError) as error:
                raise LabError(f"QEMU could not take a snapshot. {error} {self.guest.last_words()}") from error

    async def load(self, snapshot: IO[bytes]) -> None:
        def send() -> None:
            link, size_bytes, sent_bytes = self.sockets["incoming"], os.fstat(snapshot.fileno()).st_size, 0
            while sent_bytes < size_bytes:
                sent_bytes += os.sendfile(link.fileno(), snapshot.fileno(), sent_bytes, size_bytes)

        try:
            await blocking(send)
        except OSError as error:
            raise LabError(f"QEMU could not restore its snapshot. {self.guest.last_words() or error}") from error

    async def _migrate(self, ours: socket.socket, theirs: socket.socket, snapshot: IO[bytes]) -> None:
        qmp = QMPClient()
        await qmp.connect(self.sockets["qmp"].dup())
        try:
            qmp.send_fd_scm(theirs.fileno())
            await qmp.execute("getfd", {"fdname": "snapshot"})
            theirs.close()
            await qmp.execute("migrate-set-parameters", {"max-bandwidth": 2**40})
            await qmp.execute("migrate", {"uri": "fd:snapshot"})
            ours.setblocking(False)
            while chunk := await asyncio.get_running_loop().sock_recv(ours, _CHUNK_BYTES):
                snapshot.write(chunk)
            snapshot.flush()
            match await qmp.execute("query-migrate"):
                case {"status": "completed"}:
                    return
                case state:
                    raise QMPError(str(state))
        finally:
            await qmp.disconnect()


@asynccontextmanager
async def open_qemu(
    spawner: Spawner, root: str, hardware: Hardware, stage: Stage, leaf: Cgroup, *, restores: bool = False
) -> AsyncIterator[QemuProcess]:
    assert stage.gateway
    async with AsyncExitStack() as stack:
        stack.push_async_callback(blocking, leaf.empty)
        ours, theirs = {}, {}
        for name in (*PORTS, "incoming" if restores else "qmp"):
            ours[name], theirs[name] = map(stack.enter_context, socket.socketpair())
        place = {"cgroup": leaf.path, "root": root, "uid": stage.slot.first_uid + uids.VIRTUAL_MACHINE}
        link = {"network": stage.gateway.network, "tap": TAP, "runner": os.getpid()}
        child = await stack.enter_async_context(
            spawner.spawn(
                ENTRY,
                **place,
                **link,
                sockets={name: end.fileno() for name, end in theirs.items()},
                devices=["/dev/null", "/dev/urandom", *(["/dev/kvm"] if hardware.uses_kvm else [])],
                argv=_command(hardware, restores),
            )
        )
        await child.first_line("QEMU")
        for end in theirs.values():
            end.close()
        last_words, channels = await stack.enter_async_context(follow_console(child)), {}
        for name in PORTS:
            streams = await asyncio.open_unix_connection(sock=ours[name].dup(), limit=MAX_LINE_BYTES)
            channels[name] = Channel(*streams, last_words)
            stack.callback(channels[name].hang_up)
        yield QemuProcess(channels["guest"], channels["supervisor"], ours)


def _command(hardware: Hardware, restores: bool) -> list[str]:
    machine, bus, size, uses_kvm = hardware
    options = [
        f"-machine {machine} -smp {size.cpus} -m {size.memory_mb}",
        "-accel kvm -cpu host" if uses_kvm else "-accel tcg,tb-size=128",
        f"-nodefaults -no-user-config -no-reboot -display none -sandbox {_SECCOMP}",
        f"-kernel /{kit.KERNEL} -initrd /{kit.RAM_DISK}",
        f"-drive id=root,file=/{kit.DISK},format=raw,if=none,readonly=on,file.locking=off",
        f"-device virtio-blk-{bus},drive=root",
        f"-netdev tap,id=link,fd={{tap}} -device virtio-net-{bus},netdev=link,mac={GUEST_MAC}",
        # The disk's threads are made at the start, so that the calls which make one are never part of a survey.
        "-object main-loop,id=main-loop,thread-pool-min=2,thread-pool-max=2",
        "-serial stdio",
        f"-device virtio-serial-{bus},max_ports=3",
        *(
            f"-chardev socket,id={name},fd={{{name}}} -device virtserialport,chardev={name},nr={number}"
            for name, number in PORTS.items()
        ),
        "-incoming fd:{incoming}" if restores else "-chardev socket,id=qmp,fd={qmp} -mon chardev=qmp,mode=control",
    ]
    return [
        f"/{kit.QEMU}",
        *" ".join(options).split(),
        "-append",
        KERNEL_ARGUMENTS if uses_kvm else f"{KERNEL_ARGUMENTS} {emulated_kernel_arguments()}",
    ]
