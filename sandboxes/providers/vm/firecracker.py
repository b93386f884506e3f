"""Firecracker, under its jailer. It boots the same kernel, disk and guest as QEMU's machines, and only with KVM."""

import itertools
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.locks import try_lock
from sandboxes.machine.machine import Machine
from sandboxes.machine.namespaces import configure_network, new_network
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import DEFENSIVE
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
from sandboxes.providers.vm.firecracker_api import MEMORY, SNAPSHOT, STATE
from sandboxes.providers.vm.firecracker_process import ENTRY, FirecrackerProcess, Folder, jail_uid, open_firecracker
from sandboxes.providers.vm.firecracker_programs import find_programs, release_of
from sandboxes.providers.vm.kit import KERNEL, why_no_kit
from sandboxes.providers.vm.supervision import supervise
from sandboxes.stage.gateway import SANDBOX_LINK_INDEX
from sandboxes.stage.stage import Stage

_KVM_FIX = "Use a machine with virtualisation switched on in its firmware, or a virtual one with nested virtualisation."
_KIT_FOLDER = Path(KERNEL).parent.name


class Firecracker(VirtualMachine):
    traits = vm_traits(
        name="firecracker",
        title="Firecracker",
        summary="A microVM from a small monitor written for nothing else, which is itself jailed. It needs KVM.",
        boundary="Its own kernel, few devices, a jailed monitor",
        caveat="Tested only against a stand-in that translates its API to QEMU, never against Firecracker itself.",
    )
    entry = ENTRY

    def __init__(self) -> None:
        super().__init__()
        self._release = ""
        self._networks: dict[str, str] = {}  # By the stage's slot.
        self._snapshots: dict[Size, Path] = {}

    def why_unavailable(self) -> str | None:
        reasons = [] if os.path.exists(KVM_DEVICE) else [f"It needs KVM, and there is no {KVM_DEVICE}. {_KVM_FIX}"]
        try:
            find_programs()
        except LabError as error:
            reasons.append(str(error))
        return why_no_kit() or " ".join(reasons) or super().why_unavailable()

    async def version(self) -> str:
        return f"Firecracker {self._release}, guest {self._kit.versions[1]}" if self._kit and self.traits.mode else ""

    async def prepare(self, machine: Machine) -> None:
        if not self.traits.mode:
            self._programs = find_programs()
            self._release = await release_of(self._programs)
            if not re.match(r"v\d+\.\d+", self._release):
                self.traits = replace(self.traits, is_stand_in=True, slowdown=EMULATION_SLOWDOWN)
        await super().prepare(machine)
        if not self.traits.mode:
            await self._prove_kvm(machine)
            self.traits = replace(self.traits, mode="stand-in" if self.traits.is_stand_in else KVM)

    @asynccontextmanager
    async def connect(self, stage: Stage) -> AsyncIterator[None]:
        """Firecracker opens its tap by name, so the tap is in the jail's network, bridged to the gateway.

        Nothing there has an address. A process that broke out of the machine has only the link that its guest had.
        """
        assert stage.gateway
        with new_network() as network:
            await configure_network(
                stage.gateway.network,
                f"link add {TAP} index {SANDBOX_LINK_INDEX} type veth peer name gateway netns {network}",
                f"address add {GATEWAY_END}/30 dev {TAP}",
                f"link set {TAP} address {GATEWAY_MAC} up",
            )
            await configure_network(
                network,
                "link add wire type bridge mcast_snooping 0",
                f"tuntap add {TAP} mode tap user {jail_uid(stage)}",
                *(f"link set {port} master wire up" for port in (TAP, "gateway")),
                "link set wire up",
            )
            self._networks[stage.slot.name] = network
            try:
                yield
            finally:
                del self._networks[stage.slot.name]

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert cgroup
        leaf = cgroup.child("firecracker").create()
        async with self._open(stage, leaf) as process:
            await (await process.api()).boot(Size.of(stage.posture))
            async with supervise(stage, await process.supervisor()) as supervision:
                yield started(await process.guest(), leaf, supervision, stage.posture)

    async def prepare_snapshot(self, machine: Machine, posture: Posture) -> None:
        """It lasts as long as the runner, so it can never be of another Firecracker, kernel or processor."""
        size = Size.of(posture)
        async with self._snapshotting:
            if size not in self._snapshots:
                machine.progress(f"Booting {self.traits.title} once, to take its snapshot")
                with ExitStack() as unfinished:
                    folder = unfinished.enter_context(_snapshot_folder(machine))
                    await self._save(machine, size, folder)
                    machine.resources.enter_context(unfinished.pop_all())
                self._snapshots[size] = folder

    @asynccontextmanager
    async def restore(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None
    ) -> AsyncIterator[Started]:
        assert cgroup
        leaf = cgroup.child("firecracker").create()
        async with self._open(stage, leaf, Folder(self._snapshots[Size.of(stage.posture)], SNAPSHOT)) as process:
            await (await process.api()).load()
            async with supervise(stage, await process.supervisor()) as supervision:
                yield started(await process.guest(), leaf, supervision, stage.posture)

    def _open(self, stage: Stage, leaf: Cgroup, *folders: Folder) -> AbstractAsyncContextManager[FirecrackerProcess]:
        assert self._kit
        kit, network = Folder(self._kit.root / _KIT_FOLDER, _KIT_FOLDER), self._networks[stage.slot.name]
        return open_firecracker(self._spawner, self._programs, stage, leaf, network, [kit, *folders])

    async def _prove_kvm(self, machine: Machine) -> None:
        """Inside another virtual machine, the device may open and the guest still never run."""
        try:
            async with self._blank_stage(machine) as (stage, leaf), self._open(stage, leaf) as process:
                await (await process.api()).boot(Size.of(DEFENSIVE))
                await process.supervisor(KVM_TRIAL_WAIT_S * self.traits.slowdown)
        except LabError as error:
            raise LabError(f"It needs a KVM that works. {_KVM_FIX} A trial boot failed: {error}") from error

    async def _save(self, machine: Machine, size: Size, folder: Path) -> None:
        """Only this machine, which runs no task, may write the two files. Its uid is a later stage's too."""
        files = [folder / STATE, folder / MEMORY]
        async with self._blank_stage(machine) as (stage, leaf):
            for file in files:
                file.touch()
                os.chown(file, jail_uid(stage), 0)
            async with self._open(stage, leaf, Folder(folder, SNAPSHOT, is_writable=True)) as process:
                api = await process.api()
                await api.boot(size)
                await process.supervisor()
                await api.save()
        for file in files:
            os.chown(file, 0, 0)
            file.chmod(0o444)


@contextmanager
def _snapshot_folder(machine: Machine) -> Iterator[Path]:
    """On disk, as it is the size of the machine's memory. One that a killed runner left is taken over."""
    locks = (try_lock(machine.layout.machine_dir / f"snapshot-{number}.lock") for number in itertools.count())
    with next(filter(None, locks)) as lock:
        folder = Path(lock.name).with_suffix("")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        folder.chmod(0o755)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
