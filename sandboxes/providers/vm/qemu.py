"""QEMU's two machines: the smallest that it has, and a whole PC."""

import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, ClassVar

from sandboxes.errors import LabError
from sandboxes.machine.cache import BOOT_ID, cached
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.machine import Machine
from sandboxes.machine.namespaces import configure_network
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.providers.connection import HELLO_WAIT_S
from sandboxes.providers.provider import Started
from sandboxes.providers.vm.base import (
    EMULATION_SLOWDOWN,
    GATEWAY_END,
    GATEWAY_MAC,
    KVM,
    KVM_DEVICE,
    KVM_TRIAL_WAIT_S,
    TAP,
    Size,
    VirtualMachine,
    started,
    vm_traits,
)
from sandboxes.providers.vm.qemu_process import ENTRY, Hardware, QemuProcess, open_qemu
from sandboxes.providers.vm.supervision import supervise, until_ready
from sandboxes.report import EMULATED
from sandboxes.stage.stage import Stage


class Qemu(VirtualMachine):
    entry = ENTRY
    machine_type: ClassVar[str]
    bus: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self._snapshots: dict[Size, IO[bytes]] = {}

    async def version(self) -> str:
        return ", guest ".join(self._kit.versions) if self._kit else ""

    async def prepare(self, machine: Machine) -> None:
        await super().prepare(machine)
        if not self.traits.mode:
            mode, slowdown = (KVM, 1) if await self._has_working_kvm(machine) else (EMULATED, EMULATION_SLOWDOWN)
            self.traits = replace(self.traits, mode=mode, slowdown=slowdown)

    @asynccontextmanager
    async def connect(self, stage: Stage) -> AsyncIterator[None]:
        assert stage.gateway
        await configure_network(
            stage.gateway.network,
            f"tuntap add {TAP} mode tap",
            f"address add {GATEWAY_END}/30 dev {TAP}",
            f"link set {TAP} address {GATEWAY_MAC} up",
        )
        yield

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert cgroup
        leaf = cgroup.child("qemu").create()
        async with self._open(stage, leaf, Size.of(stage.posture), self.traits.mode == KVM) as qemu:
            await until_ready(qemu.supervisor)
            async with supervise(stage, qemu.supervisor) as supervision:
                yield started(qemu.guest, leaf, supervision, stage.posture)

    async def prepare_snapshot(self, machine: Machine, posture: Posture) -> None:
        """It lasts as long as the runner, so it can never be of another QEMU, kernel or processor."""
        size = Size.of(posture)
        async with self._snapshotting:
            if size not in self._snapshots:
                machine.progress(f"Booting a {self.traits.name} once, to take its snapshot")
                snapshot = machine.resources.enter_context(TemporaryFile(dir=machine.layout.machine_dir))  # noqa: SIM115
                async with self._blank(machine, size, self.traits.mode == KVM, HELLO_WAIT_S) as qemu:
                    await qemu.save(snapshot)
                self._snapshots[size] = snapshot

    @asynccontextmanager
    async def restore(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None
    ) -> AsyncIterator[Started]:
        assert cgroup
        leaf, size = cgroup.child("qemu").create(), Size.of(stage.posture)
        async with self._open(stage, leaf, size, self.traits.mode == KVM, restores=True) as qemu:
            await qemu.load(self._snapshots[size])
            async with supervise(stage, qemu.supervisor) as supervision:
                yield started(qemu.guest, leaf, supervision, stage.posture)

    def _open(
        self, stage: Stage, leaf: Cgroup, size: Size, uses_kvm: bool, *, restores: bool = False
    ) -> AbstractAsyncContextManager[QemuProcess]:
        assert self._kit
        hardware = Hardware(self.machine_type, self.bus, size, uses_kvm)
        return open_qemu(self._spawner, str(self._kit.root), hardware, stage, leaf, restores=restores)

    @asynccontextmanager
    async def _blank(self, machine: Machine, size: Size, uses_kvm: bool, wait_s: float) -> AsyncIterator[QemuProcess]:
        async with self._blank_stage(machine) as (stage, leaf), self._open(stage, leaf, size, uses_kvm) as qemu:
            await until_ready(qemu.supervisor, wait_s)
            yield qemu

    async def _has_working_kvm(self, machine: Machine) -> bool:
        """The answer is kept until the next boot, since a trial that fails takes its whole wait."""

        async def try_it(folder: Path) -> None:
            if await self._boots_with_kvm(machine):
                (folder / KVM).touch()

        assert self._kit
        inputs = [BOOT_ID.read_text(), self._kit.folder.name, str(os.path.exists(KVM_DEVICE))]
        return (await cached(machine.layout, f"kvm_{self.traits.name}", inputs, try_it) / KVM).exists()

    async def _boots_with_kvm(self, machine: Machine) -> bool:
        """Inside another virtual machine, the device may open and the guest still never run."""
        if not os.path.exists(KVM_DEVICE):
            return False
        machine.progress(f"Trying whether KVM works here (up to {KVM_TRIAL_WAIT_S} s, once for each boot)")
        try:
            async with self._blank(machine, Size.of(DEFENSIVE), True, KVM_TRIAL_WAIT_S):
                return True
        except LabError as error:
            machine.progress(f"KVM does not work here, so the processor will be emulated. {error}")
            return False


class MicroVm(Qemu):
    traits = vm_traits(
        name="microvm",
        title="MicroVM",
        summary=(
            "QEMU's smallest machine: a kernel of its own, with a disk, a network card, a serial line and little else."
        ),
        boundary="Its own kernel, few devices",
    )
    machine_type = "microvm,rtc=on"
    bus = "device"


class FullVm(Qemu):
    traits = vm_traits(
        name="vm",
        title="Full VM",
        summary="A whole PC in QEMU, with firmware and a PCI bus. The same boundary as a microVM, with more to start.",
        boundary="Its own kernel, a whole PC",
    )
    machine_type = "q35"
    bus = "pci"
